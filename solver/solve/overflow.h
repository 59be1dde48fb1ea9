/* A power inside E(...) may pass the range of doubles, and a certainty equivalent then comes out as 0 or inf. */
#ifndef BELLMAN_OVERFLOW_H
#define BELLMAN_OVERFLOW_H

#include "solver/plan/plan.h"

/* Given x at `count` states: whether the condition forecasts.lost[x] is worth evaluating. */
bool may_have_overflowed(const Plan *plan, int x, const double *values, int64_t count);
/* Given that as well, reports the first state at which it has, on the environment's grids. Unless it is `fatal` it only
 * warns. `reported` may be NULL. */
Status report_overflow(const Instance *instance, const Environment *environment, const double *values,
                       const double *lost, bool fatal, bool *reported);

#endif
