/* A GPU's search of all actions passes over those that are shown to lose. The host bounds the reward once, over each
 * block of states and each box of actions. A search adds W to that bound, and scans only the boxes that may win. */
#ifndef BELLMAN_ROOF_H
#define BELLMAN_ROOF_H

#include "solver/plan/operation.h"

enum { STATES_A_ROOF = 512 };

/* The reward is at most level + slope u + tilt v, where u goes from -1 to 1 over the states, and v over the box. A
 * level of +inf says that it may be a fault. */
typedef struct {
    double level, slope, tilt;
    double ceiling; /* the search's own: the objective is at most this + slope u */
} Roof;

/* Each line of states is cut into blocks. A box is some points of one next state, with all other actions. */
typedef struct {
    Roof *roof; /* [block][box]; NULL if there are none */
    int32_t line, boxes;
    int32_t axis, width; /* that state, and its points in a box */
} Roofs;

/* Of one of n places in a row. */
SHARED double side_coordinate(int32_t i, int32_t n) { return n > 1 ? 2.0 * i / (n - 1) - 1 : 0; }

SHARED int64_t roof_block(const Roofs *roofs, int64_t state) {
    return state / roofs->line * tasks_for(roofs->line, STATES_A_ROOF) + state % roofs->line / STATES_A_ROOF;
}

SHARED int64_t block_start(const Roofs *roofs, int64_t block) {
    int64_t across = tasks_for(roofs->line, STATES_A_ROOF);
    return block / across * roofs->line + block % across * STATES_A_ROOF;
}

SHARED int32_t block_states(const Roofs *roofs, int64_t block) {
    return (int32_t)(block_start(roofs, block + 1) - block_start(roofs, block));
}

/* `highest` is the most that W, with the reward's slopes, adds over a box. */
SHARED double raised_by(double level, double highest) {
    return fabs(level) == INFINITY ? level
           : highest == -INFINITY  ? highest
                                   : level + highest + AFFINE_ROUNDING * fabs(highest);
}

SHARED bool may_reach(double level, double slope, double u, double best) {
    return !(level + slope * u < best) & (level != -INFINITY);
}

#endif
