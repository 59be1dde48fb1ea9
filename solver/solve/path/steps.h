/* Says where a derivative means little. */
#ifndef BELLMAN_PATH_STEPS_H
#define BELLMAN_PATH_STEPS_H

#include "solver/solve/engine.h"

/* For a Jacobian by these parameters or, if there are none, for a path's first-order deviation. */
Status warn_of_steps(Engine *engine, const int *input, int inputs);

#endif
