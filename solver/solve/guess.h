/* A value function to start from, on grids of its own. */
#ifndef BELLMAN_GUESS_H
#define BELLMAN_GUESS_H

#include "solver/model/instance.h"

/* Axes are the model's shocks, then its states. */
typedef struct {
    int64_t size[2 * MAX_AXES];
    const double *grid[2 * MAX_AXES];
    const double *value;
} Guess;

/* The guess on the instance's grids, all finite. */
Status guess_resample(const Guess *guess, const Instance *instance, Arena *arena, double **values);

#endif
