/* How large an objective's values are. Steps from a start of the wrong size or sign crawl, or have no value. */
#ifndef BELLMAN_LEVEL_H
#define BELLMAN_LEVEL_H

#include "solver/solve/recursion/recursion.h"

/* Roughly the value, the same in every state, that a step leaves unchanged in the poorer states and that steps draw
 * near to. It is NaN if none is found. Both iterates are scratch. */
Status level_find(Recursion *recursion, double *iterate, double *image, double *level);
/* As recursion_start, but with that value in every state. */
Status level_start(Recursion *recursion, double level, double *iterate);

#endif
