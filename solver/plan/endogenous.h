/* Whether endogenous grids (Carroll 2006) apply: one control moves, each linearly, what the reward is a function of and
 * where the search leads. Call the first, in the control's units, spending. Then the first-order condition at a knot of
 * W gives a spending, whatever the state, and with it the one state that would choose that knot. A term of the reward
 * that turns on the arrival alone, such as a bequest, is known at the knot as W is. */
#ifndef BELLMAN_ENDOGENOUS_H
#define BELLMAN_ENDOGENOUS_H

#include "solver/plan/cuts.h"

/* The nodes hold no input but the control, if that. */
typedef struct {
    const char *obstacle; /* NULL if they apply, so long as the reward is concave */
    int control;
    int pieces, low[2 * MOST_STOPS + 1], high[2 * MOST_STOPS + 1]; /* of its range */
    int spending;                                                  /* where it is 0 */
    int start, speed;                                              /* arrival = start + speed * control */
    int discount;
    int reward;   /* -inf if the choice is infeasible */
    int slope;    /* of that, by the control */
    int marginal; /* the same but for the bequest's, with spending in the control's place */
    int bequest;  /* that slope, with the arrival in the control's place; or NO_NODE */
} Endogenous;

/* Of the period's first search. Adds nodes to the graph. */
void endogenous_find(Endogenous *endogenous, Model *model, const Optimisation *first, const Cuts *cuts);

#endif
