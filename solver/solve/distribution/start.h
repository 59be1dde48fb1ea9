/* Where agents are before anyone has chosen. Each takes an instance that has been built. */
#ifndef BELLMAN_START_H
#define BELLMAN_START_H

#include "solver/model/instance.h"

/* The long-run mass of each joint shock node. */
Status shock_masses(Instance *instance, double *mass);
/* A cohort's first period: shocks at their long-run masses, and each state's `initial` value split between its two
 * neighbours on the grid. */
Status initial_masses(Instance *instance, double *mass);

#endif
