/* Goes through every point of a node's own variables, on the host's threads, and can be cancelled. */
#ifndef BELLMAN_SCAN_H
#define BELLMAN_SCAN_H

#include "solver/solve/period.h"

/* The first point at which a condition holds. The other variables in `at` are left as they are. */
Status scan_for(Period *period, int condition, int32_t *at, bool *found);
/* The least and the greatest of a node's values, or of their sums over its draws, leaving aside NaN. */
Status scan_range(Period *period, int node, bool summed, double *low, double *high);

#endif
