/* Gives a back end what it needs to make the tables of simple forecasts. */
#ifndef BELLMAN_PRICING_H
#define BELLMAN_PRICING_H

#include "solver/solve/recursion/tables.h"

/* Sets the workspace's `prices`, and gives a copy of them, unless some x is too large to be `usable`. */
Status pricing_send(const Tables *tables, Prices *prices, bool *usable);

#endif
