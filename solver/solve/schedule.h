/* The numbers of plan/schedules.h. */
#ifndef BELLMAN_SCHEDULE_H
#define BELLMAN_SCHEDULE_H

#include "solver/solve/engine.h"

/* Gives the solution period t of each, unless they would be too large. Any forecasts must be that period's. */
Status schedule_keep(Engine *engine, int t);

#endif
