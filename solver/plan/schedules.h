/* A schedule is a definition of the shocks and the next states, such as a bond's price. It is worth seeing at every
 * next state, and not only at the one that is chosen. */
#ifndef BELLMAN_SCHEDULES_H
#define BELLMAN_SCHEDULES_H

#include "solver/plan/forecasts.h"

enum { MOST_SCHEDULES = 8 };

typedef struct {
    int count;
    int definition[MOST_SCHEDULES], node[MOST_SCHEDULES]; /* the latter reads the forecasts' tables */
} Schedules;

Status schedules_find(Schedules *schedules, Model *model, const Forecasts *forecasts, Log *log);

#endif
