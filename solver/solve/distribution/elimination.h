/* The stationary distribution of a banded chain, by the elimination of Grassmann, Taksar and Heyman (1985). Nothing is
 * subtracted, so every mass is accurate beside itself, however slowly the chain mixes. */
#ifndef BELLMAN_ELIMINATION_H
#define BELLMAN_ELIMINATION_H

#include "solver/base/arena.h"
#include "solver/base/pool.h"
#include "solver/solve/distribution/wide.h"

enum { TILE = 8 };

/* A node leads to the nodes from `first` to before `end`, and to the hubs. A panel of TILE nodes leads so to panels. */
typedef struct {
    int32_t first, end;
} Stretch;

/* Set the first two members, and leave the rest zero. The hubs are the nodes from `body` on. */
typedef struct {
    int32_t nodes, body;
    int32_t padding; /* idle nodes that go first, so that the last node has a panel to itself */
    int32_t panels, first_hub;
    Stretch *lead, *panel; /* by node; by panel, once it is closed */
    int64_t ring;          /* room for the onward tiles that are needed at one time */
    double entries, cost;  /* numbers stored; work, in the units of Effort */
} Envelope;

Status envelope_open(Envelope *envelope, Arena *arena, Log *log);
/* Says that a node leads to those from `first` to before `end`, and perhaps to hubs. */
void envelope_widen(Envelope *envelope, int32_t node, int32_t first, int32_t end);
/* Finds where the panels lead, with what elimination will fill in, and counts the work. */
Status envelope_close(Envelope *envelope, Log *log);
/* The least that it would cost if all nodes led so far, either way. */
double band_cost(double nodes, double band);

typedef struct {
    const Envelope *envelope;
    /* Adds the node's chance of each node j to row[step * j]. */
    void (*fill)(const void *context, int32_t node, double *row, int64_t step);
    const void *context;
    const struct Monitor *monitor;
    Log *log;
    Pool *pool; /* two of whose threads may fill at once */
} BandedChain;

/* Each node must be reachable from all. The weights are in proportion to the masses. */
Status eliminate(const BandedChain *chain, Wide *weight);

/* ---- For elimination.inc ---- */

/* It is not `sound` if numbers left the type's range, and may have mattered. */
typedef Status Eliminate(const BandedChain *chain, Arena *scratch, Wide *weight, bool *sound);
struct Halves;
typedef struct {
    Eliminate *eliminate;
    Status (*meet)(const struct Halves *halves, Arena *scratch, Wide *weight, bool *sound);
} EliminationLoops;
const EliminationLoops *elimination_loops(void);

/* The tiles of the hubs follow those of the band. */
SHARED int32_t first_hub(const Envelope *envelope, Stretch panel) {
    return (int32_t)greatest(envelope->first_hub, panel.end);
}

/* Those of a panel that lead to later ones. */
SHARED int32_t onward_tiles(const Envelope *envelope, int32_t panel) {
    return envelope->panel[panel].end - panel - 1 + envelope->panels - first_hub(envelope, envelope->panel[panel]);
}

#endif
