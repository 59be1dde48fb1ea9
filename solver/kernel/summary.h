/* What DO_SUMMARISE adds up. */
#ifndef BELLMAN_SUMMARY_H
#define BELLMAN_SUMMARY_H

#include "solver/kernel/workspace.h"

/* The finite values, their number, and for each state how many choose its lowest and its highest point. */
enum { SUM_VALUES, SUM_FINITE, SUM_AT_ENDS };

SHARED int summary_sums(const GridShape *shape) { return SUM_AT_ENDS + 2 * shape->states; }

/* One state's term in sum k. */
SHARED double summary_term(const Workspace *work, const void *values, int k, int64_t state, bool single) {
    if (k < SUM_AT_ENDS) {
        double value = load_real(values, state, single);
        return value == -INFINITY ? 0 : k == SUM_VALUES ? value : 1;
    }
    int32_t axis = (k - SUM_AT_ENDS) / 2, n = work->shape.size[STATE + axis], next = work->next[state];
    if (work->shape.states > 1 && next >= 0)
        next = next / axis_step(&work->shape, axis) % n;
    return next == ((k - SUM_AT_ENDS) % 2 ? n - 1 : 0);
}

#endif
