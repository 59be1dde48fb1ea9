/* The operators that need neither the reward nor a product, for one state each. */
#ifndef BELLMAN_TRANSFER_H
#define BELLMAN_TRANSFER_H

#include "solver/kernel/search.h"

/* Where a point of the finer grid lies on the coarser, which differs from it along one axis. */
typedef struct {
    int32_t inner, coarse_nx;
    int32_t left, first; /* in a coarse row: the point below, and the first of the four that interpolate */
    double share;        /* of the way from the point below to the next */
    double weight[4];    /* Lagrange's, if there are four points */
} Stencil;

SHARED int32_t coarse_position(const Job *job, int32_t i) {
    const Values *values = &job->values;
    return full_index(i, values->coarse_size, values->coarse_stride, job->level.full[values->refined_axis]);
}

SHARED Stencil stencil_of(const Job *job, int32_t x) {
    const Level *level = &job->level;
    int32_t axis = job->values.refined_axis, n = level->size[STATE + axis], coarse = job->values.coarse_size;
    Stencil stencil = {axis_step(level, axis), level->nx / n * coarse, x, x, 0, {0, 0, 0, 0}};
    if (coarse == n)
        return stencil;
    int32_t position = full_index(x / stencil.inner % n, n, level->stride[axis], level->full[axis]);
    int32_t cell = position / job->values.coarse_stride,
            origin = x / stencil.inner / n * coarse * stencil.inner + x % stencil.inner;
    cell = cell > coarse - 2 ? coarse - 2 : cell;
    int32_t first = cell < 1 ? 0 : cell > coarse - 3 ? coarse - 4 : cell - 1;
    stencil.left = origin + cell * stencil.inner;
    stencil.first = origin + first * stencil.inner;
    stencil.share =
        (double)(position - coarse_position(job, cell)) / (coarse_position(job, cell + 1) - coarse_position(job, cell));
    double node[4];
    for (int k = 0; k < 4; k++)
        node[k] = coarse_position(job, first + k) - position;
    for (int k = 0; k < 4; k++) {
        double a = node[(k + 1) & 3], b = node[(k + 2) & 3], c = node[(k + 3) & 3];
        stencil.weight[k] = a * b * c / ((a - node[k]) * (b - node[k]) * (c - node[k]));
    }
    return stencil;
}

/* Cubic, but never outside its two neighbours: next to a huge negative value a cubic would invent a huge prize. */
SHARED double refined_value(const Job *job, const Stencil *stencil, int64_t row, bool single) {
    const Values *values = &job->values;
    double left = load_real(values->w, row + stencil->left, single);
    if (stencil->share == 0)
        return left > -INFINITY ? left : values->floor;
    double right = load_real(values->w, row + stencil->left + stencil->inner, single), cubic = 0;
    double low = left < right ? left : right, high = larger(left, right);
    if (low == -INFINITY)
        return high > -INFINITY ? high : values->floor;
    for (int k = 0; k < 4; k++)
        cubic += stencil->weight[k] * (load_real(values->w, row + stencil->first + k * stencil->inner, single) - left);
    cubic += left;
    return cubic >= low && cubic <= high ? cubic : left + stencil->share * (right - left);
}

/* The nearer neighbour's action, moved along the axis as the policy moves, unless the policy jumps there. */
SHARED int32_t refined_action(const Job *job, const Stencil *stencil, int64_t row, int32_t x) {
    const Level *level = &job->level;
    const Values *values = &job->values;
    int32_t axis = values->refined_axis, n = level->size[STATE + axis], coarse = values->coarse_size,
            inner = stencil->inner;
    bool upper = stencil->share > 0.5;
    int64_t near = row + stencil->left + (upper ? inner : 0),
            far = row + stencil->left + (upper || stencil->share == 0 ? 0 : inner);
    int32_t next = values->next[near], other = values->next[far];
    if (next < 0)
        return x * level->nh;
    int32_t choice = values->choice ? values->choice[near] : 0, i = next, j = other < 0 ? next : other, rest = 0;
    if (coarse == n)
        return next * level->nh + choice;
    if (level->states > 1) {
        rest = next / inner / coarse * n * inner + next % inner;
        i = i / inner % coarse;
        j = j / inner % coarse;
    }
    double position = coarse_position(job, i), slope = j - i > 4 || i - j > 4 ? 0 : coarse_position(job, j) - position;
    position += slope * (upper ? 1 - stencil->share : stencil->share);
    int32_t fine = (int32_t)(position / level->stride[axis] + 0.5);
    return (rest + (fine < n ? fine : n - 1) * inner) * level->nh + choice;
}

/* Leaves the action in the scratch array, since other states still read the coarse policy. */
SHARED void refine_state(const Job *job, const Stencil *stencil, int32_t z, int32_t x, bool single) {
    int64_t row = (int64_t)z * stencil->coarse_nx, state = (int64_t)z * job->level.nx + x;
    store_real(job->values.spare, state, refined_value(job, stencil, row, single), single);
    ((int32_t *)job->values.scratch)[state] = refined_action(job, stencil, row, x);
}

SHARED bool may_follow(const Job *job, int32_t z, int32_t z_next) {
    for (int s = job->level.shocks - 1; s >= 0; s--) {
        int32_t n = job->level.size[SHOCK + s];
        if (job->transition[s][(int64_t)(z % n) * n + z_next % n] == 0)
            return false;
        z /= n;
        z_next /= n;
    }
    return true;
}

/* Products take a doomed state's value as 0, and this puts the -inf back: so probability 0 times -inf is 0. */
SHARED void doom_state(const Job *job, int32_t z, int32_t x, bool single) {
    int64_t nx = job->level.nx, state = z * nx + x;
    if (load_real(job->values.spare, state, single) == -INFINITY)
        return;
    for (int32_t z_next = 0; z_next < job->level.nz; z_next++)
        if (job->values.next[z_next * nx + x] == DOOMED && may_follow(job, z, z_next)) {
            store_real(job->values.spare, state, -INFINITY, single);
            return;
        }
}

/* An interrupted search leaves some states with no action; their own w stands in. */
SHARED double state_value(const Job *job, int64_t row, int64_t state, bool single) {
    const Values *values = &job->values;
    int32_t next = values->next[state];
    if (next < 0)
        return next == DOOMED ? -INFINITY : load_real(values->w, state, single);
    double value = load_real(values->reward, state, single) + load_real(values->w, row + next, single);
    return single ? (float)value : value;
}

SHARED int value_sums(const Level *level) { return SUM_AT_ENDS + 2 * level->states; }

/* One state's term in sum k, once spare holds V. */
SHARED double value_term(const Job *job, int k, int64_t state, bool single) {
    if (k < SUM_AT_ENDS) {
        double value = load_real(job->values.spare, state, single);
        return value == -INFINITY ? 0 : k == SUM_VALUES ? value : 1;
    }
    int32_t axis = (k - SUM_AT_ENDS) / 2, n = job->level.size[STATE + axis], next = job->values.next[state];
    if (job->level.states > 1 && next >= 0)
        next = next / axis_step(&job->level, axis) % n;
    return next == ((k - SUM_AT_ENDS) % 2 ? n - 1 : 0);
}

SHARED void shift_state(const Job *job, int64_t state, bool single) {
    double old = job->operators & DO_FORGET ? 0 : load_real(job->values.w, state, single);
    store_real(job->values.w, state, old + job->values.shift, single);
}

/* Kahan's compensated sum. */
typedef struct {
    double sum, lost;
} Total;

SHARED void total_add(Total *total, double x) {
    double term = x - total->lost, sum = total->sum + term;
    total->lost = (sum - total->sum) - term;
    total->sum = sum;
}

#endif
