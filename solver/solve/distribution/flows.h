/* Where the policy takes each state, as edges. The shocks that are not foreseen move it on from an edge's target. */
#ifndef BELLMAN_FLOWS_H
#define BELLMAN_FLOWS_H

#include "solver/solve/lottery.h"

typedef struct {
    const int32_t *next;
    const Lottery *lottery; /* NULL if each state has the one edge that `next` gives */
    const double *entrants; /* where agents start, and where those who leave come back; NULL for an even start */
} Flows;

/* Of a state that has an action. Its edges end where the next state's would begin. */
static inline int64_t first_edge(const Flows *flows, int64_t state) {
    return flows->lottery ? flows->lottery->rows.start[state] : state;
}

/* A shock node and a point of the states' grids. The point is LEAVES for those who do. */
typedef struct {
    int32_t z, x;
} Target;

/* Of an edge from row z. */
static inline Target edge_target(const Flows *flows, int32_t nx, int32_t z, int64_t edge) {
    if (!flows->lottery)
        return (Target){z, flows->next[edge]};
    int32_t state = flows->lottery->rows.column[edge];
    return state == LEAVES                             ? (Target){0, LEAVES}
           : (uint32_t)(state - z * nx) < (uint32_t)nx ? (Target){z, state - z * nx} /* which spares most a division */
                                                       : (Target){state / nx, state % nx};
}

#endif
