/* The value function. Each fills the solution, and on CANCELLED leaves what it has. */
#ifndef BELLMAN_ITERATE_H
#define BELLMAN_ITERATE_H

#include "solver/engine.h"

Status solve_infinite(Engine *engine);
Status solve_horizon(Engine *engine);

/* The guess on the instance's grids, all finite. */
Status guess_resample(const Guess *guess, const Instance *instance, Arena *arena, double **values);

#endif
