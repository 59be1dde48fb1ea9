/* The choose stage under a given policy, and its link, for one state each. search.h finds the policy. */
#ifndef BELLMAN_CHOOSE_H
#define BELLMAN_CHOOSE_H

#include "solver/kernel/outcomes.h"

SHARED bool all_have_actions(const int32_t *next, int64_t n) {
    int32_t signs = 0;
    for (int64_t i = 0; i < n; i++)
        signs |= next[i];
    return signs >= 0;
}

SHARED bool has_mass(const double *mass, int n) {
    while (n && !(mass[n - 1] > 0))
        n--;
    return n;
}

/* What the stage maximises, given W at the action's next state. */
SHARED double action_value(double reward, double continuation) { return reward + continuation; }

/* V of a state whose action leads to `target`. */
SHARED double policy_value(const void *reward, const void *w, int64_t state, int64_t target, bool single) {
    double value = action_value(load_real(reward, state, single), load_real(w, target, single));
    return single ? (float)value : value;
}

/* The same from what DO_RECORD has kept. */
SHARED double recorded_value(const Workspace *work, const void *w, int64_t state, bool single) {
    const Future *future = &work->future;
    double value = load_real(work->reward, state, single);
    for (int64_t slot = 0, at = state; slot < future->slots; slot++, at += state_count(&work->shape))
        value += kept_value(load_real(future->weight, at, single), load_real(w, future->target[at], single));
    return single ? (float)value : value;
}

/* What a search adds to an action's reward. */
SHARED double continuation(const Workspace *work, int64_t row, int32_t next, bool single) {
    return looks_ahead(work) ? 0 : load_real(work->w, row + next, single);
}

/* An interrupted search leaves some states with no action; their own W stands in. */
SHARED double state_value(const Workspace *work, const void *w, int64_t row, int64_t state, bool single) {
    int32_t next = work->next[state];
    if (next < 0)
        return next == DOOMED ? -INFINITY : load_real(w, state, single);
    return looks_ahead(work) ? recorded_value(work, w, state, single)
                             : policy_value(work->reward, w, state, row + next, single);
}

/* A state with no action is linked to nothing. */
SHARED double follow(const Workspace *work, const double *values, int64_t row, int64_t state) {
    return work->next[state] < 0 ? 0 : values[row + work->next[state]];
}

/* The transpose of `follow`, as a gather, so that no two threads add to one place and the order of additions is fixed.
 * `runs`, unless it is NULL, holds the sum over each CROWD consecutive sources. */
SHARED double inflow(const Workspace *work, const double *mass, int32_t z, int32_t x, const double *runs) {
    int64_t row = (int64_t)z * work->shape.nx;
    const int32_t *start = work->start + row + z + x, *source = work->source + row;
    Total total = {0, 0};
    int32_t entry = start[0], end = start[1];
    if (runs && end - entry > CROWD) {
        for (; (row + entry) % CROWD; entry++)
            total_add(&total, mass[row + source[entry]]);
        for (; end - entry >= CROWD; entry += CROWD)
            total_add(&total, runs[(row + entry) / CROWD]);
    }
    for (; entry < end; entry++)
        total_add(&total, mass[row + source[entry]]);
    return total.sum;
}

#endif
