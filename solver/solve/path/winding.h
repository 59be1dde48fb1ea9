/* Whether a linear model has one bounded path, from the winding number of its symbol (Onatski 2006). */
#ifndef BELLMAN_WINDING_H
#define BELLMAN_WINDING_H

#include "solver/base/arena.h"

/* `term` is [unknown][condition][k]: the derivative by the unknown k - `middle` periods before. Gives how many times
 * det(sum of term(k) z^(k - middle)) goes round 0 as z does, and NaN where that cannot be told. Below 0 there are many
 * paths. Above 0 there are so many more conditions than a bounded path can meet. */
Status winding_find(int unknowns, int terms, int middle, const double *term, Arena *scratch, Log *log, double *winding);

#endif
