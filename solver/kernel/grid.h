/* The grids in use, which may be thinned copies of the model's own. */
#ifndef BELLMAN_GRID_H
#define BELLMAN_GRID_H

#include "solver/expr/variables.h"

/* Every stride-th point of each state's own grid, and always the last. State (z, x) lies at z * nx + x. */
typedef struct {
    int32_t shocks, states, choices;
    int32_t nz, nx, nh;
    int32_t nn;       /* combinations of the next states that are chosen; `next` counts them */
    int32_t draws;    /* combinations of tomorrow's variables */
    int32_t controls; /* chosen states and choices */
    uint32_t laws;    /* a bit for each state that has one */
    uint32_t ahead;   /* a bit for each of tomorrow's variables, from TOMORROW on */
    int32_t size[VARIABLES];
    int32_t full[MAX_AXES], stride[MAX_AXES];
} GridShape;

/* A GPU's kernel may know that there is one state, whose next point is all that is chosen. That spares it many
 * divisions, and a fifth of the time to compile. */
#ifndef ONE_AXIS
enum { ONE_AXIS = false };
#endif

SHARED int32_t action_axes(const GridShape *shape) { return ONE_AXIS ? 1 : shape->controls; }
/* Combinations of the choices within a period. */
SHARED int32_t choice_count(const GridShape *shape) { return ONE_AXIS ? 1 : shape->nh; }

SHARED int64_t state_count(const GridShape *shape) { return (int64_t)shape->nz * shape->nx; }

/* The index, on a state's own grid, of point i of `size` taken at `stride`. */
SHARED int32_t full_index(int32_t i, int32_t size, int32_t stride, int32_t full) {
    return i == size - 1 ? full - 1 : i * stride;
}

/* Rounded, so that the last interval is between a half and one and a half strides. */
SHARED int32_t strided_size(int32_t full, int32_t stride) { return (int32_t)((full - 1LL + stride / 2) / stride) + 1; }

/* How far apart neighbours along a state's axis lie within a row. */
SHARED int32_t axis_step(const GridShape *shape, int axis) {
    int32_t step = 1;
    ROLLED
    for (int x = shape->states - 1; x > axis && !ONE_AXIS; x--)
        step *= shape->size[STATE + x];
    return step;
}

/* How far apart the next values of a chosen state lie in `next`. */
SHARED int32_t next_step(const GridShape *shape, int axis) {
    int32_t step = 1;
    ROLLED
    for (int x = shape->states - 1; x > axis && !ONE_AXIS; x--)
        step *= shape->size[NEXT + x];
    return step;
}

SHARED int32_t action_count(const GridShape *shape) { return shape->nn * choice_count(shape); }

/* How many rows apart neighbouring nodes of a shock lie. */
SHARED int32_t shock_step(const GridShape *shape, int shock) {
    int32_t step = 1;
    ROLLED
    for (int s = shape->shocks - 1; s > shock; s--)
        step *= shape->size[SHOCK + s];
    return step;
}

/* Of all shocks together: the multiplications of a product at each state. */
SHARED int32_t shock_nodes(const GridShape *shape) {
    int32_t nodes = 0;
    ROLLED
    for (int s = 0; s < shape->shocks; s++)
        nodes += shape->size[SHOCK + s];
    return nodes;
}

#endif
