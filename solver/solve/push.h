#ifndef BELLMAN_PUSH_H
#define BELLMAN_PUSH_H

#include "solver/solve/lottery.h"

/* Where the mass of each row goes, by state and without those who leave. For one push, no lottery is worth listing. */
Status push_mass(const LotterySource *source, const double *mass, double *moved);

#endif
