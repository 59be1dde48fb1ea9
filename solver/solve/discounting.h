/* How much of a constant a period passes on, which the error bound rests on. */
#ifndef BELLMAN_DISCOUNTING_H
#define BELLMAN_DISCOUNTING_H

#include "solver/solve/period.h"

/* Sets the workspace's discount and modulus for the instance's present age. */
Status period_discount(Period *period);

#endif
