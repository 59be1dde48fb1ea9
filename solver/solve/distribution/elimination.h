/* The stationary distribution of a banded chain, by the elimination of Grassmann, Taksar and Heyman (1985). Nothing is
 * subtracted, so every mass is accurate beside itself, however slowly the chain mixes. */
#ifndef BELLMAN_ELIMINATION_H
#define BELLMAN_ELIMINATION_H

#include "solver/base/arena.h"
#include "solver/solve/distribution/wide.h"

/* Node i leads to nodes from first[i] to before end[i], and to any of the hubs, which are the nodes from `body` on. */
typedef struct {
    int32_t nodes, body;
    int32_t *first, *end;
    double entries, cost; /* numbers stored; multiplications, roughly */
} Envelope;

/* Widens the rows by what elimination will fill in, and counts the work. */
Status envelope_close(Envelope *envelope, Log *log);

typedef struct {
    const Envelope *envelope;
    void (*fill)(const void *context, int32_t node, double *row); /* adds the node's probabilities to `row` */
    const void *context;
    const struct Monitor *monitor;
    Log *log;
} BandedChain;

/* The last node must be reachable from all. The weights are in proportion to the masses. */
Status eliminate(const BandedChain *chain, Wide *weight);

/* ---- For elimination.inc ---- */

enum { ROW_UNIT = 8 }; /* rows are padded to whole vectors */

/* `doubtful` says that numbers too small for the type were dropped, and may have mattered. */
typedef Status Eliminate(const BandedChain *chain, Arena *scratch, Wide *weight, bool *doubtful);
typedef struct {
    Eliminate *eliminate;
} EliminationLoops;

SHARED int32_t upper_from(int32_t node) { return (node + 1) / ROW_UNIT * ROW_UNIT; }

SHARED int32_t upper_length(const Envelope *envelope, int32_t node) {
    int32_t end = envelope->end[node];
    return end > node + 1 ? (int32_t)tasks_for(end - upper_from(node), ROW_UNIT) * ROW_UNIT : 0;
}

#endif
