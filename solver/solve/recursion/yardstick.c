#include "solver/solve/recursion/yardstick.h"

#include <float.h>

Status yardstick_open(Yardstick *yardstick, Recursion *recursion) {
    *yardstick = (Yardstick){.recursion = recursion};
    NEW(&recursion->arena, yardstick->weight, recursion->size, recursion->engine->log);
    return OK;
}

static bool counts(double x) { return !is_penalty(x) && x < INFINITY; }

/* Of one part of an iterate, whose numbers lie `step` apart. */
typedef struct {
    const double *x;
    double *weight;
    int64_t step;
    double lowest, unit, size; /* a number below the first has no weight */
    double greatest[MOST_STRETCHES];
} Weighing;

static void find_greatest(void *context, int64_t first, int64_t end, int stretch) {
    Weighing *job = context;
    double greatest = 0;
    for (const double *x = job->x + first; x < job->x + end; x++)
        greatest = isfinite(*x) ? larger(fabs(*x), greatest) : greatest;
    job->greatest[stretch] = greatest;
}

static void weigh_stretch(void *context, int64_t first, int64_t end, int stretch) {
    const Weighing *job = context;
    const double unit = job->unit, size = job->size, usual = unit / size, lowest = job->lowest;
    (void)stretch;
    for (int64_t i = first * job->step; i < end * job->step; i += job->step) {
        double x = job->x[i];
        job->weight[i] = fabs(x) <= size && x >= lowest ? usual : x >= lowest && x < INFINITY ? unit / fabs(x) : 0;
    }
}

void yardstick_set(Yardstick *yardstick, const double *iterate) {
    const Recursion *recursion = yardstick->recursion;
    const Instance *instance = &recursion->engine->instance;
    Pool *pool = recursion->engine->backend->pool;
    Snapshot values = {
        .mesh = recursion->searches ? recursion->search->mesh : NULL, recursion->states, .value = (double *)iterate};
    Measure measure = yardstick->measure = snapshot_measure(&values, (Rank){0, recursion->planes - 1}, instance, pool);
    Weighing job = {iterate, yardstick->weight, recursion->planes, LEAST_VALUE, measure.scale, .size = measure.scale};
    pool_stretches(pool, recursion->states, weigh_stretch, &job);
    for (int k = 0; k < recursion->forecasts->count; k++) {
        int64_t count = recursion->forecasts->forecast[k].chosen ? recursion->layers * recursion->states : 0;
        job = (Weighing){iterate + recursion->offset[k], yardstick->weight + recursion->offset[k], 1, -DBL_MAX,
                         .unit = measure.tol / instance->tol};
        for (int stretch = pool_stretches(pool, count, find_greatest, &job); stretch--;)
            yardstick->size[k] = larger(job.greatest[stretch], yardstick->size[k]);
        job.size = yardstick->size[k] > 1e-250 ? fmin(yardstick->size[k], 1) : 1;
        pool_stretches(pool, count, weigh_stretch, &job);
    }
}

typedef struct {
    const Yardstick *yardstick;
    const double *from, *to;
    Distance part[MOST_STRETCHES];
    double total[MOST_STRETCHES]; /* of the weights of V */
} Measuring;

/* Takes some states' V, and as large a share of the x. */
static void measure_stretch(void *context, int64_t first, int64_t end, int stretch) {
    Measuring *job = context;
    const Recursion *recursion = job->yardstick->recursion;
    const double *weight = job->yardstick->weight, *from = job->from, *to = job->to;
    const int64_t values = recursion->states * recursion->planes, each = (recursion->size - values) / recursion->states;
    Distance distance = {.low = INFINITY, .high = -INFINITY};
    double total = 0;
    for (int64_t i = first * recursion->planes; i < end * recursion->planes; i += recursion->planes) {
        double change = to[i] - from[i];
        distance.died |= counts(from[i]) != counts(to[i]);
        if (!counts(from[i]) || !counts(to[i]))
            continue;
        distance.value = larger(weight[i] * fabs(change), distance.value);
        distance.low = change < distance.low ? change : distance.low, distance.high = larger(change, distance.high);
        distance.mean += weight[i] * change, total += weight[i];
    }
    for (int64_t i = values + first * each; i < values + end * each; i++) {
        distance.died |= !isfinite(from[i]) != !isfinite(to[i]);
        distance.operands = larger(weight[i] * fabs(to[i] - from[i]), distance.operands);
    }
    job->part[stretch] = distance, job->total[stretch] = total;
}

Distance yardstick_distance(const Yardstick *yardstick, const double *from, const double *to) {
    const Recursion *recursion = yardstick->recursion;
    Measuring job;
    Distance all = {.low = INFINITY, .high = -INFINITY};
    double total = 0;
    job.yardstick = yardstick, job.from = from, job.to = to;
    for (int k = pool_stretches(recursion->engine->backend->pool, recursion->states, measure_stretch, &job); k--;) {
        Distance part = job.part[k];
        all.value = larger(part.value, all.value), all.operands = larger(part.operands, all.operands);
        all.low = fmin(part.low, all.low), all.high = larger(part.high, all.high);
        all.mean += part.mean, total += job.total[k], all.died |= part.died;
    }
    all.mean /= total > 0 ? total : 1;
    all.all = larger(all.value, all.operands);
    return all;
}
