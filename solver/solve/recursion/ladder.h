/* A start for a recursion on a long grid, from the same model on a shorter one. Most steps go on moving a price
 * schedule across the grid, and there they cost less. */
#ifndef BELLMAN_LADDER_H
#define BELLMAN_LADDER_H

#include "solver/solve/engine.h"

/* Sets the solution's `start`, if the model suits and the shorter grid has a solution with no doom. It uses the back
 * end, so call it before the period is opened. */
Status ladder_find_start(Engine *engine);

#endif
