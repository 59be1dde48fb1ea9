/* The value function. Each fills the solution, and on CANCELLED leaves what it has. */
#ifndef BELLMAN_DRIVERS_H
#define BELLMAN_DRIVERS_H

#include "solver/solve/engine.h"

Status solve_fixed_point(Engine *engine);
Status solve_ages(Engine *engine);

#endif
