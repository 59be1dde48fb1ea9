/* Says where, and why, an expression gave NaN or +inf. */
#ifndef BELLMAN_FAULT_H
#define BELLMAN_FAULT_H

#include "solver/expr/program.h"
#include "solver/kernel/grid.h"
#include "solver/model/instance.h"

/* Each reports, and returns BAD_INPUT. `state` counts on the grids of `shape`. */
Status explain_fault(const Instance *instance, Environment *environment, Goal goal, const GridShape *shape,
                     int64_t state);
Status explain_terminal(const Instance *instance, const GridShape *shape, int64_t state);

#endif
