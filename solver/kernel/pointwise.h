/* The operations that take one state at a time. */
#ifndef BELLMAN_POINTWISE_H
#define BELLMAN_POINTWISE_H

#include "solver/kernel/choose.h"
#include "solver/plan/jet.h"

/* What an operation gives at one state; DO_NOTHING gives `in` itself. `runs` is as for inflow. */
SHARED double pointwise(const Workspace *work, int code, const void *in, int32_t z, int32_t x, const double *runs,
                        bool single) {
    int64_t row = (int64_t)z * work->shape.nx, state = row + x;
    switch (code) {
    case DO_VALUE: return state_value(work, in, row, state, single);
    case DO_CLEAR: return 0;
    case DO_SHIFT: return load_real(in, state, single) + work->shift;
    default: break;
    }
    switch (has_links(work) ? code : DO_NOTHING) {
    case DO_FOLLOW: return follow(work, (const double *)in, row, state);
    case DO_INFLOW: return inflow(work, (const double *)in, z, x, runs);
    case DO_AVERAGE:
    case DO_GATHER: return sparse_row(&work->lottery, (const double *)in, state);
    case DO_ENTER: return load_real(in, state, single) + work->shift * work->entrants[state];
    default: return load_real(in, state, single);
    }
}

/* A product reads -inf as 0, and DO_DOOM then puts it back: so probability 0 times -inf is 0. */
SHARED double finite_part(double value) { return value == -INFINITY ? 0 : value; }

SHARED bool may_follow(const Workspace *work, int32_t z, int32_t z_next, bool single) {
    ROLLED
    for (int s = work->shape.shocks - 1; s >= 0; s--) {
        int32_t n = work->shape.size[SHOCK + s];
        double p = load_real(work->matrix[s], (int64_t)(z_next % n) * padded(n) + z % n, single);
        if (p == 0 && !signbit(p))
            return false;
        z /= n;
        z_next /= n;
    }
    return true;
}

SHARED bool risks_doom(const Workspace *work, int feed, const void *in, int32_t z, int32_t x, bool single) {
    ROLLED
    for (int32_t z_next = 0; z_next < work->shape.nz; z_next++) {
        bool doomed = feed == DO_VALUE ? work->next[(int64_t)z_next * work->shape.nx + x] == DOOMED
                                       : pointwise(work, feed, in, z_next, x, 0, single) == -INFINITY;
        if (doomed && may_follow(work, z, z_next, single))
            return true;
    }
    return false;
}

/* DO_DOOM with controls, at number x of a row. A mean of the distances from the feasible states would understate the
 * longest, which alone counts: see jet.h. */
SHARED void take_worst_doom(const Workspace *work, const double *in, double *out, int32_t z, int32_t x) {
    const int64_t nx = work->shape.nx;
    double worst = 0, slope = 0;
    if (x % 2 || !is_well_doomed(out[z * nx + x]))
        return;
    ROLLED
    for (int32_t z_next = 0; z_next < work->shape.nz; z_next++)
        if (in[z_next * nx + x] < worst && is_penalty(in[z_next * nx + x]) && may_follow(work, z, z_next, false))
            worst = in[z_next * nx + x], slope = in[z_next * nx + x + 1];
    out[z * nx + x] = worst, out[z * nx + x + 1] = slope;
}

/* Carries out, at one state, any operation up to DO_DOOM. */
SHARED void run_at_state(const Workspace *work, int code, int feed, const void *in, void *out, int32_t z, int32_t x,
                         const double *runs, bool single) {
    int64_t state = (int64_t)z * work->shape.nx + x;
    if (code == DO_FORGET)
        work->next[state] = UNSEARCHED;
    else if (code == DO_MEAN)
        store_real(out, state, (load_real(in, state, single) + load_real(out, state, single)) / 2, single);
    else if (code != DO_DOOM)
        store_real(out, state, pointwise(work, code, in, z, x, runs, single), single);
    else if (load_real(out, state, single) > -INFINITY && risks_doom(work, feed, in, z, x, single))
        store_real(out, state, -INFINITY, single);
}

/* Whether a product goes from W to W, and must keep the -inf that DO_DOOM has put there. */
SHARED bool keeps_doom(const Workspace *work, Operation operation) {
    return work->doomed && operation.feed == DO_VALUE;
}

#endif
