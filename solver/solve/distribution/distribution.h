/* The distribution of agents under the policy, and what is computed from it. */
#ifndef BELLMAN_DISTRIBUTION_H
#define BELLMAN_DISTRIBUTION_H

#include "solver/solve/engine.h"

/* The stationary distribution, or each period's, and the aggregates. */
Status distribution_solve(Engine *engine);
/* Parts of that: the entrants, which go in `mass`; and the aggregates under the solution's mass. */
Status distribution_enter(Engine *engine, double *mass);
Status distribution_average(Engine *engine, Arena *scratch);
/* Finds the aggregates that a trial put off, now that it is no longer provisional. */
Status distribution_catch_up(Engine *engine);
/* Statistics of each state and definition, and warnings. */
Status distribution_describe(Engine *engine);

#endif
