/* Newton's method on V = TV, with the step's linear map solved roughly. A correction removes the smooth errors, which
 * Bellman steps are slowest at, and leaves ragged ones, which they damp: so the two take turns. */
#ifndef BELLMAN_NEWTON_H
#define BELLMAN_NEWTON_H

#include "solver/solve/continuous/settling.h"

bool newton_suits(const Settling *job);
/* Rough steps and corrections, until the residual is down to the goal or they stop gaining. It may do nothing. */
Status newton_iterate(Settling *job);

#endif
