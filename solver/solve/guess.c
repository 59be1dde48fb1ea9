/* Carries a value function from one set of grids to another, an axis at a time. */
#include "solver/solve/guess.h"

/* Where point i falls among the old points. A state is matched by value; a shock, whose nodes need not be in order,
 * by rank. */
static double old_position(const Guess *guess, const Instance *instance, int axis, int variable, int64_t i,
                           int64_t *below) {
    int64_t old = guess->size[axis], n = instance->size[variable];
    if (variable < STATE)
        return n > 1 ? (double)(i * (old - 1)) / (double)(n - 1) : (double)(old - 1) / 2;
    const double *grid = guess->grid[axis], x = instance->grid[variable][i];
    while (*below + 2 < old && grid[*below + 1] <= x)
        ++*below;
    double share = old > 1 ? (x - grid[*below]) / (grid[*below + 1] - grid[*below]) : 0;
    return (double)*below + fmin(fmax(share, 0), 1);
}

Status guess_resample(const Guess *guess, const Instance *instance, Arena *arena, double **values) {
    const Model *model = instance->model;
    int64_t outer = 1, inner = 1;
    for (int axis = 0; axis < model->shocks + model->states; axis++)
        inner *= guess->size[axis];
    double *from, lowest = 0;
    NEW(arena, from, inner, instance->log);
    for (int64_t i = 0; i < inner; i++)
        lowest = isfinite(guess->value[i]) ? fmin(lowest, guess->value[i]) : lowest;
    for (int64_t i = 0; i < inner; i++)
        from[i] = isfinite(guess->value[i]) ? guess->value[i] : lowest;
    for (int axis = 0; axis < model->shocks + model->states; axis++) {
        int variable = axis < model->shocks ? SHOCK + axis : STATE + axis - model->shocks;
        int64_t old = guess->size[axis], n = instance->size[variable], cursor = 0;
        double *to;
        inner /= old;
        Arena next = {0};
        NEW(&next, to, outer * n * inner, instance->log);
        for (int64_t i = 0; i < n; i++) {
            double position = old_position(guess, instance, axis, variable, i, &cursor),
                   share = position - floor(position);
            int64_t left = (int64_t)position, right = share > 0 ? left + 1 : left;
            for (int64_t o = 0; o < outer; o++)
                for (int64_t k = 0; k < inner; k++)
                    to[(o * n + i) * inner + k] =
                        (1 - share) * from[(o * old + left) * inner + k] + share * from[(o * old + right) * inner + k];
        }
        arena_free(arena);
        *arena = next;
        from = to;
        outer *= n;
    }
    *values = from;
    return OK;
}
