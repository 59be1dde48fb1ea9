/* Where forecasts are simple, the back end can take whole steps by itself, prices and all. Nothing in them is proved or
 * checked, so they only give the iterate from which checked steps go on. */
#ifndef BELLMAN_SPRINT_H
#define BELLMAN_SPRINT_H

#include "solver/solve/recursion/tables.h"

/* Leaves the iterate as it was unless it has `arrived`. */
Status sprint(Tables *tables, double *iterate, bool *arrived);

#endif
