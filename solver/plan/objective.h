/* What a search for controls evaluates: the jet of reward + the sum over draws of chance * discount * W, in the places
 * of the controls and in the smooth states. */
#ifndef BELLMAN_OBJECTIVE_H
#define BELLMAN_OBJECTIVE_H

#include "solver/plan/forecasts.h"

/* One search: a whole period's, or a substage's. */
typedef struct {
    Controls controls;
    Outputs search;             /* as in Motion */
    unsigned ahead;             /* its draws, as in GridShape */
    bool cut;                   /* its state is INPUT_CUT */
    bool discounts;             /* the period's discount is this one's */
    const Forecasts *forecasts; /* may be NULL */
} Optimisation;

/* Adds nodes to the graph, and a section, laid out as in JetOutputs, to the outputs. */
void objective_add(Outputs *outputs, Model *model, const Optimisation *problem);

/* The terminal value, and then its slopes. */
void objective_terminal(int *terminal, Model *model, const Controls *controls);

static inline Goal objective_goal(const Outputs *outputs) {
    return (Goal){outputs->node[0], NO_NODE, COMPILE_SEARCH, outputs};
}

/* Of piece p of a control's range. An odd one is a stop. */
void piece_ends(Graph *graph, const Control *level, int p, int *from, int *to);

#endif
