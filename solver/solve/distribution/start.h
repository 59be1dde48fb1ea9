/* Where agents are before anyone has chosen. Each takes an instance that has been built. */
#ifndef BELLMAN_START_H
#define BELLMAN_START_H

#include "solver/model/instance.h"

/* The long-run mass of each joint shock node. */
Status shock_masses(Instance *instance, double *mass);
/* Entrants: shocks at their initial weights or else their long-run masses, and each state's `initial` value split
 * between its two neighbours on the grid. A state without one is spread evenly. */
Status initial_masses(Instance *instance, double *mass);
/* Warns of each shock whose entrants' masses depend on an arbitrary start. */
Status warn_of_long_runs(Instance *instance);

#endif
