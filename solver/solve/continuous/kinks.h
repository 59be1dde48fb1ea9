/* Where along a smooth state the model writes a kink or a jump, at any age and any value of its other variables. */
#ifndef BELLMAN_KINKS_H
#define BELLMAN_KINKS_H

#include "solver/solve/period.h"

enum { MOST_KINKS = 256, MOST_EXTRA_KNOTS = 3 * MOST_KINKS };

/* How far a side knot lies from its kink. */
static inline double kink_gap(const double *grid, int32_t n) { return 1e-13 * fmax(fabs(grid[0]), fabs(grid[n - 1])); }
/* Whether a cell of this width lies between a kink and a side knot. */
static inline bool is_kink_cell(const double *grid, int32_t n, double width) { return width < 2 * kink_gap(grid, n); }

/* On a path, a kink that has hardly moved by tomorrow is taken not to have, since a search cannot tell the two apart.
 */
typedef struct {
    double at, by;
} Drift;

enum { LONGEST_DRIFT = 1000 }; /* in gaps */

typedef struct {
    int32_t knots, drifts;
    double knot[MOST_EXTRA_KNOTS]; /* rising: one on each kink, and one just to each side of it */
    Drift drift[MOST_KINKS];
} Kinks;

/* What to add to the grid of smooth state d. */
Status kinks_find(Period *period, int d, Kinks *kinks);

#endif
