/* Proves, for one set of parameter values, that the best next value of some state never falls along its grid. */
#ifndef BELLMAN_PROOF_H
#define BELLMAN_PROOF_H

#include "solver/expr/environment.h"
#include "solver/plan/form.h"

typedef struct {
    bool holds;
    const char *obstacle; /* why not */
    int axis;             /* the state that is searched */
    bool flipped;         /* its next value is read from the top down, as for a debt */
    bool nested;          /* a choice open to one state is open to all that follow it */
    bool by_dominance;    /* it relies on the environment's word that the future rises or falls */
    int32_t *order;       /* for each line along the axis, its points in the order to visit them; NULL for 0, 1, ... */
    /* Beyond the usual, rounding may move the reward by (reward_error + reward_share * |reward|) roundoffs. */
    double reward_error, reward_share;
} Proof;

/* There is a form for each state. */
Status prove_monotone(Environment *environment, const Form *form, int states, Arena *arena, Proof *proof);

#endif
