/* Evaluates expressions at the choices that a policy makes. */
#ifndef BELLMAN_POLICY_H
#define BELLMAN_POLICY_H

#include "solver/expr/environment.h"

/* Each array starts at the first state in question. */
typedef struct {
    const int32_t *next, *choice; /* flat indices; choice is NULL if there is only one */
    const double *control[MAX_CONTROLS];
    const double *const *expectation; /* as in Interpreter, if any are needed */
    int64_t period_start;             /* where the period starts in those */
    const int32_t *state;             /* unless it is NULL, the entries are a menu's options, and this says whose */
    const double *mass;               /* unless it is NULL, entries that have none may be passed over */
} Policy;

/* At `count` states from `first` on; NaN where there is no choice. */
Status policy_evaluate(Environment *environment, int node, const Policy *policy, int64_t first, int64_t count,
                       double *values);

#endif
