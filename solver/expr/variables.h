/* Numbers a model's variables. Compiled as C and as CUDA. */
#ifndef BELLMAN_VARIABLES_H
#define BELLMAN_VARIABLES_H

#include "solver/base/portable.h"

/* Variable SHOCK + i is the i-th shock, and so on. NEXT + i is the next value of state i. */
enum {
    MAX_AXES = 8,
    SHOCK = 0,
    STATE = MAX_AXES,
    NEXT = 2 * MAX_AXES,
    CHOICE = 3 * MAX_AXES,
    VARIABLES = 4 * MAX_AXES
};

#endif
