/* Numbers a model's variables. Compiled as C and as CUDA. */
#ifndef BELLMAN_VARIABLES_H
#define BELLMAN_VARIABLES_H

#include "solver/base/portable.h"

/* Variable SHOCK + i is the i-th shock, and so on. NEXT + i is the next value of state i, where that is chosen.
 * TOMORROW + i is the next value of shock i, and DRAW + i counts the values among which state i is drawn. */
enum {
    MAX_AXES = 8,
    SHOCK = 0,
    STATE = MAX_AXES,
    NEXT = 2 * MAX_AXES,
    CHOICE = 3 * MAX_AXES,
    TOMORROW = 4 * MAX_AXES,
    DRAW = 5 * MAX_AXES,
    VARIABLES = 6 * MAX_AXES
};

#endif
