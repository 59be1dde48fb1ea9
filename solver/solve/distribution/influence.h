/* How an aggregate or a statistic moves with the mass on each point, under a fixed policy: its influence function. */
#ifndef BELLMAN_INFLUENCE_H
#define BELLMAN_INFLUENCE_H

#include "solver/solve/engine.h"

/* `output` is an OP_AGGREGATE or an OP_STATISTIC. With a horizon, a mass is a share of its cohort's first size. The
 * influence is 0 at a point where the output has no finite value. */
Status influence_find(Engine *engine, const Node *output, double *influence);

#endif
