/* A block of states, and an action for each lane, as the interpreter takes them. */
#ifndef BELLMAN_LANES_H
#define BELLMAN_LANES_H

#include "solver/base/gather.h"
#include "solver/cpu/loops.h"

#include <string.h>

typedef struct {
    const Workspace *work;
    Interpreter *interpreter;
    double *reduced;
    int32_t z[LANES], x[LANES]; /* the states at hand */
    int64_t row[LANES];
    bool one_row;
    int32_t lane[LANES], action[LANES]; /* the actions at hand, and whose they are */
    const double *reward;
    double objective[LANES];
    double future[LANES], total[LANES]; /* of a model that looks ahead */
} Lanes;

/* Splits flat indices into `count` variables from `first` on. */
static inline void split_indices(Interpreter *interpreter, const GridShape *shape, int first, int count,
                                 const int32_t *flat, int n) {
    if (!count)
        return;
    int32_t *restrict rest = memcpy(interpreter->at[first], flat, (size_t)n * sizeof *flat);
    for (int v = first + count - 1; v > first; v--)
        split_index(rest, interpreter->at[v], shape->size[v], n);
    for (int axis = 0; axis < count && (first == STATE || first == NEXT); axis++) {
        int32_t size = shape->size[first + axis], stride = shape->stride[axis], full = shape->full[axis];
        int32_t *restrict at = interpreter->at[first + axis];
        for (int i = 0; i < n && stride > 1; i++)
            at[i] = full_index(at[i], size, stride, full);
    }
}

static inline void load_states(Lanes *lanes, int n) {
    const GridShape *shape = &lanes->work->shape;
    int32_t differs = 0;
    for (int i = 0; i < n; i++)
        lanes->row[i] = (int64_t)lanes->z[i] * shape->nx, differs |= lanes->z[i] - lanes->z[0];
    lanes->one_row = !differs;
    split_indices(lanes->interpreter, shape, SHOCK, shape->shocks, lanes->z, n);
    split_indices(lanes->interpreter, shape, STATE, shape->states, lanes->x, n);
    lanes->interpreter->one_action = false;
    interpreter_state(lanes->interpreter, n);
}

static inline void load_run(Lanes *lanes, int64_t first, int n) {
    int32_t nx = lanes->work->shape.nx, z = (int32_t)(first / nx), x = (int32_t)(first % nx);
    for (int done = 0; done < n; x = 0, z++)
        for (int end = nx - x < n - done ? done + nx - x : n, start = done; done < end; done++) {
            lanes->z[done] = z;
            lanes->x[done] = x + done - start;
        }
    load_states(lanes, n);
    interpreter_carry(lanes->interpreter, NULL, n);
}

/* The policy's actions from entry `at` on. A state that has none is given the first. */
static inline void load_policy_actions(Lanes *lanes, int64_t at, int n) {
    const Workspace work = {
        .shape.nh = lanes->work->shape.nh, .next = lanes->work->next, .choice = lanes->work->choice};
    int32_t *restrict action = lanes->action;
    for (int i = 0; i < n; i++) {
        int32_t own = action_at(&work, at + i);
        action[i] = work.next[at + i] < 0 ? 0 : own;
    }
}

static inline void load_list(Lanes *lanes, const int32_t *state, int n) {
    for (int32_t i = 0, nx = lanes->work->shape.nx; i < n; i++)
        lanes->z[i] = state[i] / nx, lanes->x[i] = state[i] % nx;
    load_states(lanes, n);
    interpreter_carry(lanes->interpreter, NULL, n);
}

/* The n states that are named, or else those from `first` on, each with that action. */
static inline void load_chosen(Lanes *lanes, int64_t first, const int32_t *state, int n, int64_t at) {
    load_policy_actions(lanes, at, n);
    if (state)
        load_list(lanes, state, n);
    else
        load_run(lanes, first, n);
}

/* Hands actions to the interpreter, and returns their next states. */
static inline const int32_t *load_actions(Lanes *lanes, const int32_t *action, int32_t *next, int n) {
    const GridShape *shape = &lanes->work->shape;
    if (shape->nh == 1) {
        for (int h = 0; h < shape->choices; h++) /* their grids have one point, which they may not have had before */
            memset(lanes->interpreter->at[CHOICE + h], 0, (size_t)n * sizeof(int32_t));
        split_indices(lanes->interpreter, shape, NEXT, shape->states, action, n);
        return action;
    }
    int32_t choice[LANES];
    split_index(memcpy(next, action, (size_t)n * sizeof *next), choice, shape->nh, n);
    split_indices(lanes->interpreter, shape, NEXT, shape->states, next, n);
    split_indices(lanes->interpreter, shape, CHOICE, shape->choices, choice, n);
    return next;
}

static inline void start_lanes(Lanes *lanes, const Workspace *work, Interpreter *interpreter, double *reduced) {
    lanes->work = work;
    lanes->interpreter = interpreter;
    lanes->reduced = reduced;
}

/* Where each action would lead if every law gave its lowest point, and every foreseen shock its first node. */
static inline void find_origins(const Lanes *lanes, const int32_t *lane, const int32_t *next, int n,
                                int32_t *restrict origin) {
    const GridShape *shape = &lanes->work->shape;
    int32_t step = chosen_offset(shape, 1);
    if (lanes->interpreter->one_action && n > 0)
        for (int32_t i = 0, offset = chosen_offset(shape, *next); i < n; i++)
            origin[i] = offset;
    else if (shape->controls - shape->choices <= 1 || !shape->laws)
        for (int i = 0; i < n; i++)
            origin[i] = next[i] * step;
    else
        for (int i = 0; i < n; i++)
            origin[i] = chosen_offset(shape, next[i]);
    for (int i = 0; i < n; i++)
        origin[i] += (int32_t)lanes->row[lane ? lane[i] : i];
    for (int s = 0; s < shape->shocks; s++) {
        const int32_t *at = lanes->interpreter->at[SHOCK + s];
        for (int32_t i = 0, apart = foreseen_step(shape, s); i < n && shape->ahead >> s & 1; i++)
            origin[i] -= at[lane ? lane[i] : i] * apart;
    }
}

/* Puts a draw in every lane, and gives how far its shocks move a state. */
static inline int32_t load_draw(Interpreter *interpreter, const GridShape *shape, int32_t draw, int n) {
    int32_t offset = 0;
    for (uint32_t left = shape->ahead; left;) {
        int bit = 31 - __builtin_clz(left), v = TOMORROW + bit;
        int32_t point = draw % shape->size[v];
        left ^= 1U << bit;
        draw /= shape->size[v];
        offset += v < DRAW ? point * foreseen_step(shape, bit) : 0;
        for (int i = 0; i < n; i++)
            interpreter->at[v][i] = point;
    }
    return offset;
}

void SIMD(optimise_states)(const Workspace *work, Interpreter *interpreter, Chooser *choosers, int64_t first, int n,
                           double *reduced);

#endif
