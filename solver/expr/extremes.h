#ifndef BELLMAN_EXTREMES_H
#define BELLMAN_EXTREMES_H

#include <stdbool.h>

/* The range of some values, and of the steps between neighbours. */
typedef struct {
    double low, high, least_step, greatest_step;
    bool nan;
} Extremes;

#endif
