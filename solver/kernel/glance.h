/* The quick way to a state's peak, where it has one option. From a good start most states need a few steps of Newton's
 * method and none of a Chooser's safeguards. Nothing here branches, so the CPU takes states in vectors, and a GPU keeps
 * them in registers. A state that it does not close goes to a Chooser. */
#ifndef BELLMAN_GLANCE_H
#define BELLMAN_GLANCE_H

#include "solver/kernel/optimise.h"

enum { MOST_APPROACHES = 4 };

/* Where there is one peak any start will do, so an exact search first takes a few steps. */
SHARED bool approaches_peak(const Workspace *work, Rank rank) {
    return rank.controls && work->smooth.leeway == 0 && !work->smooth.unproved && !has_forecasts(work);
}

SHARED bool takes_glance(const Workspace *work, Rank rank) {
    bool rough = work->search.method == SEARCH_NEAR && work->smooth.leeway > 0;
    return (rough || approaches_peak(work, rank) || !rank.controls) && option_count(work) == 1;
}

SHARED double within_margins(double place, Rank rank, int k) {
    return clamped(place, margin_of(rank, k), 1 - margin_of(rank, k));
}

/* As for close_level, after one more cell. */
SHARED double nearer_knot(double clearance, const Cell *cell) {
    return -larger(-(0.5 - fabs(cell->share - 0.5)), -clearance);
}

SHARED bool is_plain(const Reading *at, int32_t option) {
    return (option >= 0) & !is_penalty(at->jet[0]) & (at->jet[0] < INFINITY);
}

/* Newton's step, unguarded. Gives true if it is so long that another will be needed: the places are then those to try.
 */
SHARED bool approach_peak(Reading *at, Rank rank, int32_t option) {
    bool sound = is_plain(at, option), far = false;
    UNROLLED
    for (int k = rank.controls - 1; k >= 0; k--) {
        double place = at->place[k], step = step_to_peak(at, rank, k);
        bool bounded = fabs(step) < LONGEST_STRIDE;
        step = within_margins(place + step, rank, k) - place;
        far |= bounded & (fabs(step) > (rank.axes == 1 ? SMOOTH_STEP : EXACT_STEP) * (0.5 - fabs(place - 0.5)) + HAIR);
        eliminate(at, rank, k, bounded & (step != 0), bounded ? step : 0, true);
    }
    for (int k = 0; k < rank.controls; k++) {
        sound &= fabs(at->place[k]) <= 1;
        at->place[k] = within_margins(at->place[k], rank, k);
    }
    return sound & far;
}

/* Gives true if the reading is as good as the state's peak, and makes it that. */
SHARED bool close_peak(Reading *at, Rank rank, int32_t option, double leeway, double clearance) {
    bool closed = is_plain(at, option);
    UNROLLED
    for (int k = rank.controls - 1; k >= 0; k--)
        closed &= close_level(at, rank, k, leeway, clearance);
    for (int k = 0; k + 1 < rank.controls; k++) /* a Chooser must put it on its end */
        closed &= (leeway > 0) | ((at->place[k] > MARGIN) & (at->place[k] < 1 - MARGIN));
    return closed;
}

#endif
