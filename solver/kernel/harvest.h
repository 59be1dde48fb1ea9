/* What is taken from a search for controls, one state at a time: the policy on the model's grids, and whether the next
 * search may count on V being concave. */
#ifndef BELLMAN_HARVEST_STATE_H
#define BELLMAN_HARVEST_STATE_H

#include "solver/expr/functions.h"
#include "solver/kernel/mixing.h"
#include "solver/kernel/outcomes.h"

/* Counts: of the grids' states that are doomed; of the mesh's cells that are not shown to be concave, and that fall. */
enum { SUM_DOOMED, SUM_BENT, SUM_FALLING, HARVEST_SUMS };

/* Gives an option's `next`, and its `choice` unless that is NULL. */
SHARED int32_t split_option(const Workspace *work, int32_t option, int32_t *choice) {
    if (option <= 0) { /* as most are, which spares the divisions */
        if (choice)
            *choice = 0;
        return option ? DOOMED : 0;
    }
    int32_t action = option / piece_count(&work->smooth);
    if (choice)
        *choice = action % work->shape.nh;
    return action / work->shape.nh;
}

SHARED int64_t harvest_source(const Cohort *cohort, int64_t state) {
    return cohort->source ? cohort->source[state] : state;
}

SHARED void harvest_state(const Workspace *work, int64_t state) {
    const Cohort *cohort = &work->cohort;
    const Smooth *smooth = &work->smooth;
    int64_t from = harvest_source(cohort, state);
    int32_t option = smooth->option[from];
    work->next[state] = split_option(work, option, work->choice ? work->choice + state : 0);
    for (int k = 0; k < cohort->controls; k++) /* adding 0 turns -0 into 0 */
        cohort->control[cohort->of_level[k] * cohort->pitch + state] =
            option < 0 ? INFINITY - INFINITY : smooth->control[k * smooth->pitch + from] + 0.0;
}

/* Positive if a slope rises by more than noise. Only that shows a convex kink whose knots are too close for their
 * values to differ. */
SHARED double slope_excess(double low, double high) { return high - low - 1e-5 * fabs(low); }

/* Of a cell along the only smooth state, from the value and the slope at each end. It is positive unless both ends live
 * and the chord lies between their slopes. */
SHARED double chord_excess(const double *low, const double *high, double width) {
    double rise = *high - *low, slack = 1e-12 * fabs(*low);
    double bend = larger(larger(rise - low[1] * width, high[1] * width - rise) - slack, slope_excess(low[1], high[1]));
    return larger(bend, LEAST_VALUE + larger(-*low, -*high));
}

/* Whether a state of the mesh, or the cell below it, counts in sum k. It is at knot i of the first smooth state, whose
 * neighbouring knots lie `step` states apart. */
SHARED bool harvest_counts(const Workspace *work, int k, int64_t state, int32_t i, int64_t step) {
    const Smooth *smooth = &work->smooth;
    if (k == SUM_DOOMED)
        return state < work->cohort.states && smooth->option[harvest_source(&work->cohort, state)] < 0;
    if (smooth->rank.axes != 1)
        return smooth->rank.axes > 1;
    const double *high = smooth->image + 2 * state, *knot = smooth->knots[0] + LIST_ENTRIES + i;
    return k == SUM_FALLING ? high[1] < 0 : i && chord_excess(high - 2 * step, high, *knot - knot[-1]) > 0;
}

#endif
