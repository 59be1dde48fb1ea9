/* Says where, and why, an expression gave NaN or +inf. */
#ifndef BELLMAN_FAULT_H
#define BELLMAN_FAULT_H

#include "solver/expr/program.h"
#include "solver/kernel/grid.h"
#include "solver/model/instance.h"
#include "solver/plan/plan.h"

/* Writes "a = 1, b' = 2" for those of the listed variables that the model has. */
void list_variables(const Instance *instance, const int32_t *at, Uses listed, Text *text);

/* Each reports, and returns BAD_INPUT. `state` counts on the grids of `shape`. */
Status explain_fault(const Plan *plan, const Instance *instance, Environment *environment, const GridShape *shape,
                     int64_t state);
/* Of whatever is wrong with the choice in `at`, with the instance's controls. */
Status explain_choice(const Plan *plan, const Instance *instance, int32_t *at);
Status explain_terminal(const Instance *instance, const GridShape *shape, int64_t state);
/* Of a condition that is NaN under the policy. Unless it is `fatal` it only warns, and returns OK. */
Status explain_condition(const Instance *instance, Field field, const int32_t *at, bool fatal);
Status explain_demand(const Instance *instance, const Demand *demand, const int32_t *at);
/* Of a number that breaks a rule under the policy. */
Status explain_number(const Instance *instance, Field field, const char *rule, double number, const int32_t *at,
                      Uses known);
/* Of an index that the field needs, at a point of the full grids. */
Status explain_index(const Instance *instance, const IndexChecks *checks, Field field, const int32_t *at, Uses known);

#endif
