/* Where a choice leads, when that is not simply to the chosen point: laws of motion, draws, tomorrow's shocks and a
 * discount that varies, as nodes of the graph. Each combination of tomorrow's variables is a draw. It has a chance and
 * a discount, and puts each state that has a law between two points of its grid. */
#ifndef BELLMAN_MOTION_H
#define BELLMAN_MOTION_H

#include "solver/expr/program.h"
#include "solver/model/model.h"

/* Something that must hold at every feasible choice. */
typedef struct {
    Field field;
    const char *rule;
    int shown;   /* the number that a message gives */
    int broken;  /* the condition that it does not hold */
    int when;    /* the draws in which it has to, or NO_NODE for all */
    bool sensed; /* a search that tries the choice would notice */
} Demand;

enum { MOST_DEMANDS = 1 + 3 * MAX_AXES };

/* The nodes from `discount` on hold their draw's chance, so that their sum over their own draws is an expectation. */
typedef struct {
    bool exists;
    bool moves;     /* some state has a law, or some shock is foreseen */
    bool varies;    /* the discount differs from point to point */
    Uses uses;      /* what the future depends on */
    Outputs search; /* in the order of OUTPUT_CHANCE and its kin */
    Goal link;      /* the same with no reward and no discount */
    Outputs undiscounted;
    int open;   /* the condition that a choice is not ruled out today, or NO_NODE */
    int reward; /* the model's, but 0 in a draw that cannot happen */
    int discount;
    int next[MAX_AXES];      /* of each law; these alone do not hold the chance */
    int arrival[MAX_AXES];   /* of each law: the next value, held within the grid */
    int beyond[MAX_AXES][2]; /* it was below the grid, or above */
    int between[MAX_AXES];   /* it is between two points */
    int demands;
    Demand demand[MOST_DEMANDS];
} Motion;

static inline Uses uses_of(const Graph *graph, int node) {
    return node == NO_NODE || graph->failed ? 0 : graph->node[node].uses;
}

/* Adds nodes to the graph. The motion must then stay where it is. */
void motion_find(Motion *motion, Model *model);

#endif
