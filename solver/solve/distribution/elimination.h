/* The stationary distribution of a chain, by the elimination of Grassmann, Taksar and Heyman (1985). Nothing is
 * subtracted, so every mass is accurate beside itself, however slowly the chain mixes. */
#ifndef BELLMAN_ELIMINATION_H
#define BELLMAN_ELIMINATION_H

#include "solver/solve/distribution/front.h"
#include "solver/solve/distribution/wide.h"

static const double LEAST_CHANCE = 0x1p-1060; /* to which a product that is not 0 is raised */

/* A node draws a shock, and then takes each of its step's edges that has that shock with the edge's share. */
typedef struct {
    const Front *front;
    const double *const *chance; /* by node: of each shock */
    const int32_t *shock;        /* by edge */
    const double *share;         /* likewise */
    const double *exit,
        *entry; /* of an open front, by node: its chance of the last node besides, and that one's of it */
    const struct Monitor *monitor;
    Log *log;
} FrontalChain;

/* Each node must be reachable from all. The weights are in proportion to the masses. */
Status eliminate(const FrontalChain *chain, Wide *weight);

/* For elimination.inc. It is not `sound` if numbers left the type's range, and may have mattered. */
typedef struct {
    Status (*eliminate)(const FrontalChain *chain, Arena *scratch, Wide *weight, bool *sound);
} EliminationLoops;

#endif
