/* Looks for an index that misses its list, or a number out of range, where its value is needed. Each reports the first,
 * and returns BAD_INPUT. */
#ifndef BELLMAN_INDEX_CHECKS_H
#define BELLMAN_INDEX_CHECKS_H

#include "solver/solve/engine.h"

/* At the instance's present age: in the constraint and at feasible choices; in the terminal value. */
Status check_choice_indices(Period *period);
Status check_terminal_indices(Period *period);
/* Those of the motion, once the period is bound. */
Status check_demands(Period *period);
/* At the choices made: in definitions, and where there is mass in aggregates and statistics. */
Status check_outcome_indices(Engine *engine);
Status check_survival(Engine *engine, int t, const double *survival);

/* Those checks of a choice that controls keep from being made at every point are made under the policy. */
Status check_policy_demands(Engine *engine);

#endif
