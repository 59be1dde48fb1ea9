/* The way in which a model's controls are found, in words. */
#ifndef BELLMAN_CONTINUOUS_DESCRIBE_H
#define BELLMAN_CONTINUOUS_DESCRIBE_H

#include "solver/solve/period.h"

/* With what find_obstacles gives. */
void controls_describe(const Period *period, const Hump *hump, Text *text);

#endif
