/* Moves mass on the back end. The scatter is turned into a gather once for each policy, so no two threads add to one
 * place and the order of additions is fixed. */
#ifndef BELLMAN_FLOW_H
#define BELLMAN_FLOW_H

#include "solver/engine.h"

typedef struct {
    Engine *engine;
    Job job;
    Tally tally;
    int vectors;
    int32_t *indices; /* the host's copy of start, source and next, end to end */
} Flow;

Status flow_open(Flow *flow, Engine *engine, Arena *scratch);
/* Mass at states with no action is dropped. */
Status flow_set_policy(Flow *flow, const int32_t *next);
Status flow_put(Flow *flow, int vector, const double *mass);
Status flow_get(Flow *flow, int vector, double *mass);
Status flow_run(Flow *flow, int operators);

/* Iterates vector 0 to its long-run average, and estimates the L1 error left. */
Status krylov_long_run(Flow *flow, double *error);

#endif
