/* Cuts a period's search where the graph is narrowest. If tomorrow depends on today's smooth state and on the controls
 * in the reward only through one node, such as m - c, then what follows that node is a problem of its own, with the
 * node for its state. It holds the other controls, such as a portfolio share, and the draws. It may be cut again, after
 * some independent shocks, so that draws add up where they would have multiplied. */
#ifndef BELLMAN_CUTS_H
#define BELLMAN_CUTS_H

#include "solver/plan/objective.h"

/* Where a substage leads: to the next cut or, from the last, to the state. */
typedef struct {
    int node;
    int low, high; /* over its controls' ranges; +inf and -inf where nothing is feasible */
} Arrival;

typedef struct {
    int count;            /* there is one substage more */
    const char *obstacle; /* if there is no cut, although one would help */
    Optimisation first;
    Outputs objective; /* a section for each substage */
    Arrival arrival[MOST_SECTIONS];
} Cuts;

/* Adds nodes to the graph. The cuts must then stay where they are. */
Status cuts_find(Cuts *cuts, Model *model, const Optimisation *period, Log *log);

#endif
