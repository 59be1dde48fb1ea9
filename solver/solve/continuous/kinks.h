/* Where along a smooth state the model writes a kink or a jump, at any age and any value of its other variables. */
#ifndef BELLMAN_KINKS_H
#define BELLMAN_KINKS_H

#include "solver/solve/period.h"

enum { MOST_KINKS = 256, MOST_EXTRA_KNOTS = 3 * MOST_KINKS };

/* The rising knots to add to the grid of smooth state d: one on each kink, and one just to each side of it. */
Status kinks_find(Period *period, int d, double *knot, int32_t *count);

#endif
