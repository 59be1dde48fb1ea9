#include "solver/solve/recursion/yardstick.h"

Status yardstick_open(Yardstick *yardstick, Recursion *recursion) {
    *yardstick = (Yardstick){.recursion = recursion};
    NEW(&recursion->arena, yardstick->weight, recursion->size, recursion->engine->log);
    return OK;
}

static bool counts(double x) { return !is_penalty(x) && x < INFINITY; }

void yardstick_set(Yardstick *yardstick, const double *iterate) {
    const Recursion *recursion = yardstick->recursion;
    const Instance *instance = &recursion->engine->instance;
    Snapshot values = {.states = recursion->states, .value = (double *)iterate};
    Measure measure = yardstick->measure = snapshot_measure(&values, (Rank){0, recursion->planes - 1}, instance);
    for (int64_t i = 0; i < recursion->states * recursion->planes; i += recursion->planes)
        yardstick->weight[i] = counts(iterate[i]) ? measure.scale / larger(fabs(iterate[i]), measure.scale) : 0;
    for (int k = 0; k < recursion->forecasts->count; k++) {
        const double *x = iterate + recursion->offset[k];
        int64_t count = recursion->forecasts->forecast[k].chosen ? recursion->layers * recursion->states : 0;
        double size = yardstick->size[k], unit = measure.tol / instance->tol;
        for (int64_t i = 0; i < count; i++)
            size = isfinite(x[i]) ? larger(fabs(x[i]), size) : size;
        yardstick->size[k] = size;
        size = size > 1e-250 ? fmin(size, 1) : 1;
        for (int64_t i = 0; i < count; i++)
            yardstick->weight[recursion->offset[k] + i] = isfinite(x[i]) ? unit / larger(fabs(x[i]), size) : 0;
    }
}

Distance yardstick_distance(const Yardstick *yardstick, const double *from, const double *to) {
    const Recursion *recursion = yardstick->recursion;
    const double *weight = yardstick->weight;
    int64_t values = recursion->states * recursion->planes;
    Distance distance = {.low = INFINITY, .high = -INFINITY};
    double total = 0;
    for (int64_t i = 0; i < values; i += recursion->planes) {
        double change = to[i] - from[i];
        distance.died |= counts(from[i]) != counts(to[i]);
        if (!counts(from[i]) || !counts(to[i]))
            continue;
        distance.value = larger(weight[i] * fabs(change), distance.value);
        distance.low = change < distance.low ? change : distance.low, distance.high = larger(change, distance.high);
        distance.mean += weight[i] * change, total += weight[i];
    }
    distance.mean /= total > 0 ? total : 1;
    distance.all = distance.value;
    for (int64_t i = values; i < recursion->size; i++) {
        distance.died |= !isfinite(from[i]) != !isfinite(to[i]);
        distance.all = larger(weight[i] * fabs(to[i] - from[i]), distance.all);
    }
    return distance;
}
