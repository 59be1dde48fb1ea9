/* The misses' derivatives by the places, from differences. */
#ifndef BELLMAN_MISS_SLOPES_H
#define BELLMAN_MISS_SLOPES_H

#include "solver/solve/estimate/tried.h"

/* The last two take the step over which the misses are most nearly straight; the last is for those that are ragged. */
typedef enum { DIFFERENCE_FORWARD, DIFFERENCE_CENTRAL, DIFFERENCE_WIDE } Difference;

/* Fills a column for each parameter, `pitch` apart. Gives false if it had to ask for points that are not yet solved. */
bool slopes_find(Calls *calls, int64_t centre, Difference kind, double *slope, int pitch);

#endif
