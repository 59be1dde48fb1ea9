/* Carries W and the policy from a coarser grid to the next, for one state each. */
#ifndef BELLMAN_REFINE_H
#define BELLMAN_REFINE_H

#include "solver/kernel/search.h"

enum { STEEPEST_RISE = 4 }; /* of a policy from one point to the next, in points; more is a jump */

/* Where a point of the finer grid lies on the coarser, which differs from it along one axis. */
typedef struct {
    int32_t inner, coarse_nx;
    int32_t left, first; /* in a coarse row: the point below, and the first of the four that interpolate */
    double share;        /* of the way from the point below to the next */
    double fineness;     /* 1 over the finer stride, which is a power of 2 */
    double weight[4];    /* Lagrange's, if there are four points */
} Stencil;

SHARED int32_t coarse_position(const Workspace *work, int32_t i) {
    return full_index(i, work->coarser.size, work->coarser.stride, work->shape.full[work->coarser.axis]);
}

SHARED Stencil stencil_of(const Workspace *work, int32_t x) {
    const GridShape *shape = &work->shape;
    int32_t axis = work->coarser.axis, n = shape->size[STATE + axis], coarse = work->coarser.size;
    Stencil stencil = {axis_step(shape, axis),
                       ONE_AXIS ? coarse : shape->nx / n * coarse,
                       x,
                       x,
                       0,
                       1.0 / shape->stride[axis],
                       {0, 0, 0, 0}};
    if (coarse == n)
        return stencil;
    int32_t position = full_index(ONE_AXIS ? x : x / stencil.inner % n, n, shape->stride[axis], shape->full[axis]);
    int32_t cell = position / work->coarser.stride,
            origin = ONE_AXIS ? 0 : x / stencil.inner / n * coarse * stencil.inner + x % stencil.inner;
    cell = cell > coarse - 2 ? coarse - 2 : cell;
    int32_t first = cell < 1 ? 0 : cell > coarse - 3 ? coarse - 4 : cell - 1;
    stencil.left = origin + cell * stencil.inner;
    stencil.first = origin + first * stencil.inner;
    stencil.share = (double)(position - coarse_position(work, cell)) /
                    (coarse_position(work, cell + 1) - coarse_position(work, cell));
    double node[4];
    for (int k = 0; k < 4; k++)
        node[k] = coarse_position(work, first + k) - position;
    for (int k = 0; k < 4; k++) {
        double a = node[(k + 1) & 3], b = node[(k + 2) & 3], c = node[(k + 3) & 3];
        stencil.weight[k] = a * b * c / ((a - node[k]) * (b - node[k]) * (c - node[k]));
    }
    return stencil;
}

/* Cubic, but never outside its two neighbours: next to a huge negative value a cubic would invent a huge prize. */
SHARED double refined_value(const Workspace *work, const Stencil *stencil, int64_t row, bool single) {
    double left = load_real(work->w, row + stencil->left, single);
    if (stencil->share == 0)
        return left > -INFINITY ? left : work->coarser.floor;
    double right = load_real(work->w, row + stencil->left + stencil->inner, single), cubic = 0;
    double low = left < right ? left : right, high = larger(left, right);
    if (low == -INFINITY)
        return high > -INFINITY ? high : work->coarser.floor;
    for (int k = 0; k < 4; k++)
        cubic += stencil->weight[k] * (load_real(work->w, row + stencil->first + k * stencil->inner, single) - left);
    cubic += left;
    return cubic >= low && cubic <= high ? cubic : left + stencil->share * (right - left);
}

/* The nearer neighbour's action, moved along the axis as the policy moves, unless the policy jumps there. */
SHARED int32_t refined_action(const Workspace *work, const Stencil *stencil, int64_t row, int32_t x) {
    const GridShape *shape = &work->shape;
    int32_t axis = work->coarser.axis, n = shape->size[STATE + axis], coarse = work->coarser.size,
            inner = shape->laws ? next_step(shape, axis) : stencil->inner;
    bool upper = stencil->share > 0.5;
    int64_t near = row + stencil->left + (upper ? stencil->inner : 0),
            far = row + stencil->left + (upper || stencil->share == 0 ? 0 : stencil->inner);
    int32_t next = work->next[near], other = work->next[far];
    if (next < 0)
        return shape->laws ? 0 : x * shape->nh;
    int32_t choice = keeps_choices(work) ? work->choice[near] : 0, i = next, j = other < 0 ? next : other, rest = 0;
    if (coarse == n)
        return next * shape->nh + choice;
    if (!ONE_AXIS && shape->states > 1) {
        rest = next / inner / coarse * n * inner + next % inner;
        i = i / inner % coarse;
        j = j / inner % coarse;
    }
    double position = coarse_position(work, i),
           slope = j - i > STEEPEST_RISE || i - j > STEEPEST_RISE ? 0 : coarse_position(work, j) - position;
    position += slope * (upper ? 1 - stencil->share : stencil->share);
    int32_t fine = (int32_t)(position * stencil->fineness + 0.5);
    return (rest + (fine < n ? fine : n - 1) * inner) * shape->nh + choice;
}

/* Into W_NEXT and, since other states still read the coarse policy, the scratch array. */
SHARED void refine_state(const Workspace *work, const Stencil *stencil, int32_t z, int32_t x, void *w_next,
                         void *scratch, bool single) {
    int64_t row = (int64_t)z * stencil->coarse_nx, state = (int64_t)z * work->shape.nx + x;
    const double value = refined_value(work, stencil, row, single);
    ((int32_t *)scratch)[state] = refined_action(work, stencil, row, x);
    store_real(w_next, state, value, single);
}

#endif
