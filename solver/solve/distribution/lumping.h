/* The chain on a set of states, with neighbouring points of the grids lumped into cells, in a form for elimination.
 *
 * A group is the states of one shock node in one cell, and a move is the part of a group that goes to one cell and
 * kind. Shock nodes with the same row of probabilities are of one kind. The chain's nodes are pairs of a kind and a
 * chosen cell, so shocks that are drawn afresh add none. With cells of one point it is the model's own chain. */
#ifndef BELLMAN_LUMPING_H
#define BELLMAN_LUMPING_H

#include "solver/kernel/grid.h"
#include "solver/solve/distribution/elimination.h"
#include "solver/solve/distribution/flows.h"

/* What all the lumpings of one policy share. */
typedef struct {
    const Instance *instance;
    const Monitor *monitor;
    Flows flows;
    Arena arena;
    int32_t kinds, *kind, *example; /* by node; a node of each kind */
    double *joint;                  /* [kind][node] */
    int32_t *cell_of, *latest;      /* scratch, by a cell's key and by kind; all -1 between uses */
} LumpedPolicy;

/* Free the arena whatever the status. */
Status policy_open(LumpedPolicy *policy, const Instance *instance, const Flows *flows, const Monitor *monitor);
/* Makes `joint`, unless it is there. */
Status policy_join_shocks(LumpedPolicy *policy);

/* Cells are 2^halvings points long. They are numbered with the axis `outer` varying slowest. */
typedef struct {
    int halvings[MAX_AXES], outer;
    bool reversed;
    bool by_distance; /* or else by how many moves lie between them and a far cell */
} CellLayout;

/* Halves the axis with the most cells; false if there is only one cell. */
bool layout_coarsen(CellLayout *layout, const Instance *instance);

typedef struct {
    int32_t z, cell, target, kind, group, node; /* the target may be LEAVES */
} Move;

typedef struct {
    int32_t kind, cell;
} ChainNode;

/* Set the first four members, and leave the rest zero. */
typedef struct {
    LumpedPolicy *policy;
    const int64_t *state; /* in rising order */
    int64_t states;
    bool open; /* mass leaves the set. It comes back as the flows' entrants do, through one more node */
    Arena arena;
    int32_t cells, groups, moves;
    int32_t *move_of;   /* by place in `state`: that of its first edge */
    int32_t *edge_move; /* that of each edge of each state in turn */
    double *entry;      /* of an open set: each group's share of the mass that comes back */
    Move *move;
    int32_t *by_cell, *cell_start; /* the moves from cell c are by_cell[cell_start[c]..cell_start[c + 1]) */
    ChainNode *node;
    int32_t *first_node; /* likewise its nodes */
    int32_t *shock;      /* the z of each of by_cell */
    Front front;         /* whose steps are the cells */
    double bytes;        /* that solving takes */
    double *share;       /* of each move in its group; NULL while each is all of it */
    Wide *weight;        /* of each node, once solved */
} Lumping;

/* Replaces what the lumping held. */
Status lumping_build(Lumping *lumping, const CellLayout *layout);
/* The same with cells of one point, in the best order of all if `thorough`. Otherwise it takes the likeliest, and
 * leaves only a guess at the cost if that is well over `budget`. `dearer` is as in Precedent, or NULL. */
Status lumping_build_exact(Lumping *lumping, double budget, double *dearer, bool thorough, CellLayout *layout);
/* Whether solving it costs no more than `budget`, and there is memory for that. */
bool lumping_fits(const Lumping *lumping, double budget);
Status lumping_solve(Lumping *lumping);
/* Gives each move the mass that takes it, where a state has at least `floor`, or has 1 if `mass` is NULL. */
void lumping_flows(const Lumping *lumping, const double *mass, double floor, double *flow);
/* The mass of each group, in a set that only entrants keep full, or that none leave. They sum to 1. */
void lumping_masses(const Lumping *lumping, double *mass);

/* Of each shock node, after one of the chain's. */
static inline const double *lumping_chances(const Lumping *lumping, int32_t node) {
    const LumpedPolicy *policy = lumping->policy;
    return policy->joint + lumping->node[node].kind * policy->instance->nz;
}

#endif
