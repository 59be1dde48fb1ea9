#include "solver/solve/distribution/start.h"

#include <string.h>

/* Spreads each of the first `count` masses over an axis of n points, in place. */
static void spread_over(double *mass, int64_t count, const double *share, int64_t n) {
    for (int64_t i = count * n - 1; i >= 0; i--)
        mass[i] = mass[i / n] * share[i % n];
}

Status shock_masses(Instance *instance, double *mass) {
    mass[0] = 1;
    for (int64_t s = 0, nodes = 1; s < instance->model->shocks; nodes *= instance->size[SHOCK + s++]) {
        const double *own;
        TRY(instance_stationary(instance, (int)s, &own));
        spread_over(mass, nodes, own, instance->size[SHOCK + s]);
    }
    return OK;
}

Status initial_masses(Instance *instance, double *mass) {
    TRY(shock_masses(instance, mass));
    for (int64_t x = 0, count = instance->nz; x < instance->model->states; count *= instance->size[STATE + x++]) {
        const double *grid = instance->grid[STATE + x];
        double start = instance_value(instance, instance->model->state[x].initial, grid[0]), *share;
        int32_t n = instance->size[STATE + x], below = 0;
        Arena scratch = {0};
        NEW(&scratch, share, n + 1, instance->log);
        while (below + 2 < n && grid[below + 1] <= start)
            below++;
        share[below + 1] = n > 1 ? fmin((start - grid[below]) / (grid[below + 1] - grid[below]), 1) : 0;
        share[below] = 1 - share[below + 1];
        spread_over(mass, count, share, n);
        arena_free(&scratch);
    }
    return OK;
}
