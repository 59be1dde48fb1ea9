/* From a snapshot on the full mesh to one period of the solution. */
#ifndef BELLMAN_HARVEST_H
#define BELLMAN_HARVEST_H

#include "solver/solve/continuous/stepper.h"
#include "solver/solve/engine.h"

/* Start from {0}. It must then stay where it is. */
typedef struct {
    Engine *engine;
    Stepper *stepper;
    Arena arena;
    int64_t *source; /* for each state of the grids, its place in the mesh; NULL if those are the same */
    Mesh midway;
    Snapshot response;
    bool responded;                /* that has its controls and options already */
    double sum, errors, midpoints; /* of the finite values; of the Euler errors, and their number */
    int periods;                   /* that have been kept */
} Harvest;

/* Makes the solution's arrays, with nothing solved: on the back end, if it is `held`. Call harvest_close whatever the
 * status. */
Status harvest_open(Harvest *harvest, Engine *engine, Stepper *stepper);
void harvest_close(Harvest *harvest);

Status harvest_period(Harvest *harvest, const Snapshot *snapshot, int t);
Status harvest_open_response(Harvest *harvest);
/* After the period. The snapshot must be the best response to `future`. */
Status harvest_euler_errors(Harvest *harvest, const Snapshot *future, const Snapshot *snapshot, int t);

#endif
