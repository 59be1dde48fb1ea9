/* What definitions and aggregates may ask of the solution: value, slope(x, a), and E(x), which is the period's link
 * applied to x. */
#ifndef BELLMAN_EXPECTATION_H
#define BELLMAN_EXPECTATION_H

#include "solver/solve/engine.h"

/* Computes each one under the policy, which must be on the host. */
Status expectations_compute(Engine *engine);

#endif
