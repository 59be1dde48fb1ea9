/* Aggregates and statistics over the whole population, with ages pooled by `population`. */
#ifndef BELLMAN_POPULATION_MOMENTS_H
#define BELLMAN_POPULATION_MOMENTS_H

#include "solver/solve/engine.h"

/* Each leaves the instance at period 0, with its scalars up to date. */
Status moments_for_conditions(Engine *engine); /* only what the equilibrium needs */
Status moments_for_all(Engine *engine);
Status moments_for_result(Engine *engine); /* that and the next, if there are moments or targets */

/* Gives the solution the instance's moments. */
Status moments_keep(Engine *engine);
/* After moments_for_result: what the model makes of a target, or NaN. */
double moments_target(const Engine *engine, const Datum *target);

#endif
