/* The value function. Each fills the solution, and on CANCELLED leaves what it has. */
#ifndef BELLMAN_DRIVERS_H
#define BELLMAN_DRIVERS_H

#include "solver/solve/engine.h"

Status solve_fixed_point(Engine *engine);
Status solve_ages(Engine *engine);
/* The same for a model that has controls. */
Status solve_continuous_fixed_point(Engine *engine);
Status solve_continuous_ages(Engine *engine);
/* The same for an instance that recurses, with controls or without. */
Status solve_recursive_fixed_point(Engine *engine);
Status solve_recursive_ages(Engine *engine);
/* Part of solve_fixed_point, for a period that is bound and is no contraction. */
Status solve_unproved(Engine *engine);

/* V after the last period, on the grids. */
Status terminal_values(Period *period, double *values);

/* An interrupted solve must be saved within a moment, so it keeps at most this many states, over all periods. */
double most_interrupted_states(const Engine *engine);
/* Puts a fixed point that is larger than that on thinner grids. */
Status thin_fixed_point(Engine *engine);

#endif
