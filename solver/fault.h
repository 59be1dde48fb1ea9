/* Says where, and why, an expression gave NaN or +inf. */
#ifndef BELLMAN_FAULT_H
#define BELLMAN_FAULT_H

#include "solver/kernel/job.h"
#include "solver/model/instance.h"

/* Each reports, and returns BAD_INPUT. `state` counts on the level's grids. */
Status explain_fault(const Instance *instance, const Level *level, int64_t state, Log *log);
Status explain_terminal(const Instance *instance, const Level *level, int64_t state, Log *log);

#endif
