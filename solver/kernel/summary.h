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

SHARED double value_term(int k, double value) { return value == -INFINITY ? 0 : k == SUM_VALUES ? value : 1; }

/* The next states that lie at one end of a grid: of each `period` of them, `width` from `first` on. */
typedef struct {
    uint32_t first, width, period;
    bool first_axis;
} GridEnd;

SHARED GridEnd grid_end(const GridShape *shape, int k) {
    const int axis = (k - SUM_AT_ENDS) / 2;
    const uint32_t step = (uint32_t)next_step(shape, axis), period = step * (uint32_t)shape->size[NEXT + axis];
    GridEnd end = {(k - SUM_AT_ENDS) % 2 ? period - step : 0, shape->laws >> axis & 1 ? 0 : step, period, !axis};
    return end;
}

/* Along the first axis there is but one period, which spares a division. */
SHARED bool is_at_end(GridEnd end, int32_t next, bool first_axis) {
    return first_axis ? (uint32_t)next - end.first < end.width
                      : next >= 0 && (uint32_t)next % end.period - end.first < end.width;
}

#endif
