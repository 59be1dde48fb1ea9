/* A stationary problem is solved on ever finer grids, each from the one before. Whoever holds the script when a rung is
 * done takes it to the next: the driver, or else a back end that would spare it the wait. */
#ifndef BELLMAN_RUNGS_H
#define BELLMAN_RUNGS_H

#include "solver/kernel/script.h"

#ifndef __CUDACC__
#include <string.h>
#endif

enum { REFINEMENT = 4, MOST_BRANCHING = 2 };

/* Works out all that follows from the strides. Cutting a search's gaps into more parts takes fewer passes, each with
 * more rewards. On a card, quartering pays at any size. */
SHARED void follow_strides(Workspace *work) {
    GridShape *shape = &work->shape;
    Search *search = &work->search;
    shape->nx = shape->nn = 1;
    ROLLED
    for (int x = 0; x < shape->states; x++) {
        shape->nx *= shape->size[STATE + x] = strided_size(shape->full[x], shape->stride[x]);
        shape->nn *= shape->size[NEXT + x] = shape->laws >> x & 1 ? 1 : shape->size[STATE + x];
    }
    search->branching = search->breadth > 0;
    while (search->branching < MOST_BRANCHING && state_count(shape) * ((4 << search->branching) - 1) <= search->breadth)
        search->branching++;
}

/* Changes one axis's stride, for DO_REFINE from values of this magnitude. It is also used, with no change, on a warm
 * start: -inf sustains itself, so it is never inherited. */
SHARED void change_stride(Workspace *work, int axis, int32_t stride, double magnitude) {
    const Coarser coarser = {axis, work->shape.size[STATE + axis], work->shape.stride[axis], -magnitude};
    work->coarser = coarser;
    work->doomed = false;
    work->shape.stride[axis] = stride;
    follow_strides(work);
}

SHARED void refine_axis(Workspace *work, int axis, double magnitude) {
    change_stride(work, axis, work->shape.stride[axis] / REFINEMENT, magnitude);
}

/* The magnitude is that of the last values found. */
SHARED void ladder_start_rung(Iteration *it, const Workspace *work, double magnitude, bool first, bool has_policy) {
    memset(&it->guessing, 0, (size_t)((char *)&it->recorded - (char *)&it->guessing));
    it->guessing = work->search.guessed;
    it->verifiable = it->chained && work->search.reward_error <= 4 * magnitude;
    it->final = !it->rungs, it->first_rung = first, it->has_policy = has_policy;
}

SHARED bool ladder_is_closing(const Script *script) { return script->routine == CLOSE; }

SHARED bool ladder_rung_is_done(const Script *script) {
    return script->state == SCRIPT_DONE && !ladder_is_closing(script) &&
           script->reduced[REDUCED_MINUS_FAULT] == -INFINITY;
}

/* Once a rung is done, sets the script for the next, or for closing. */
SHARED void ladder_go_on(Script *script, Workspace *work) {
    Iteration *it = &script->iteration;
    script->routine = it->rungs ? CARRY : CLOSE;
    if (it->rungs) {
        if (!it->died) /* W_NEXT is one step further on */
            workspace_swap(work);
        refine_axis(work, it->axis[--it->rungs], it->magnitude);
        ladder_start_rung(it, work, it->magnitude, false, true);
    } else {
        script->rule = RULE_COUNT, work->search.method = SEARCH_ALL;
    }
    script->state = SCRIPT_RUNNING, script->at = script->start[script->routine];
    script_open(script, work);
}

#endif
