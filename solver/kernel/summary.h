/* What DO_SUMMARISE adds up. */
#ifndef BELLMAN_SUMMARY_H
#define BELLMAN_SUMMARY_H

#include "solver/kernel/workspace.h"

/* The finite values and their number; the reciprocals of the rows' spreads; and for each state how many choose its
 * lowest and its highest point. */
enum { SUM_VALUES, SUM_FINITE, SUM_FINENESS, SUM_AT_ENDS };

SHARED int summary_sums(const GridShape *shape) { return SUM_AT_ENDS + 2 * shape->states; }

/* Among the first, middle and last values of a row, which are all that one choice compares. */
SHARED double row_fineness(const Workspace *work, const void *values, int64_t z, bool single) {
    double top = -INFINITY, bottom = INFINITY;
    ROLLED
    for (int64_t k = 0; k < 3; k++) {
        double value = load_real(values, z * work->shape.nx + k * (work->shape.nx - 1) / 2, single);
        top = larger(top, value);
        bottom = value > -INFINITY && value < bottom ? value : bottom;
    }
    return top - bottom > 1e-290 ? 1 / (top - bottom) : 0;
}

/* One state's term in sum k. */
SHARED double summary_term(const Workspace *work, const void *values, int k, int64_t state, bool single) {
    if (k == SUM_FINENESS)
        return state < work->shape.nz ? row_fineness(work, values, state, single) : 0;
    if (k < SUM_AT_ENDS) {
        double value = load_real(values, state, single);
        return value == -INFINITY ? 0 : k == SUM_VALUES ? value : 1;
    }
    int32_t axis = (k - SUM_AT_ENDS) / 2, n = work->shape.size[NEXT + axis], next = work->next[state];
    if (work->shape.states > 1 && next >= 0)
        next = next / next_step(&work->shape, axis) % n;
    return !(work->shape.laws >> axis & 1) && next == ((k - SUM_AT_ENDS) % 2 ? n - 1 : 0);
}

#endif
