#include "solver/solve/recursion/level.h"

#include "solver/base/order.h"

#include <stdlib.h>

enum { MOST_STRIDES = 60, HALVINGS = 4, SAMPLES = 101 };
static const double STRIDE = 8, LEAST_MOVE = 1e-9;

typedef struct {
    Recursion *recursion;
    double *iterate, *image;
    int64_t living; /* the states that the first step gave a value; 0 before it */
} Levelling;

static void set_values(Recursion *recursion, double level, double *iterate) {
    recursion->at_end = false;
    for (int64_t i = 0; i < recursion->states * recursion->planes; i++)
        iterate[i] = i % recursion->planes ? 0 : level;
}

Status level_start(Recursion *recursion, double level, double *iterate) {
    TRY(recursion_start(recursion, iterate));
    set_values(recursion, level, iterate);
    return OK;
}

/* A low value after one step, since steps do best from below; NaN where the objective has none. The best choice hardly
 * turns on the level. */
static Status step_from(Levelling *job, double level, double *low) {
    Recursion *recursion = job->recursion;
    set_values(recursion, level, job->iterate);
    Status status = recursion_step(recursion, job->iterate, job->living ? RIGOUR_KEEP : RIGOUR_EXACT, job->image);
    int64_t living = 0;
    int samples = 0;
    double sample[SAMPLES];
    for (int64_t state = 0; state < recursion->states && status == OK; state++) {
        double value = job->image[state * recursion->planes];
        if (!isfinite(value) || is_penalty(value))
            continue;
        living++;
        if (state * SAMPLES >= samples * recursion->states)
            sample[samples++] = value;
    }
    qsort(sample, (size_t)samples, sizeof *sample, by_size);
    job->living = job->living ? job->living : living;
    *low = living && living == job->living ? sample[samples / 8] : NAN;
    if (status != BAD_INPUT)
        return status == OK ? monitor_poll(&recursion->engine->monitor) : status;
    log_forget_errors(recursion->engine->log);
    return OK;
}

/* Values that run away at a steady pace come to a size at which rounding hides it. */
static bool leads_back(double from, double low, double way) {
    return (low - from) * way < 0 && fabs(low - from) > LEAST_MOVE * fabs(from);
}

/* Steps lead from `near` toward `far`, and from there back or nowhere. */
static Status close_in(Levelling *job, double near, double far, bool bracketed, double *level) {
    for (int k = 0; k < HALVINGS; k++) {
        double middle = (near + far) / 2, low;
        TRY(step_from(job, middle, &low));
        bool onward = (low - middle) * (far - near) > 0;
        bracketed |= leads_back(middle, low, far - near);
        *(onward ? &near : &far) = middle;
    }
    *level = bracketed ? near : NAN;
    return OK;
}

Status level_find(Recursion *recursion, double *iterate, double *image, double *level) {
    Levelling job = {recursion, iterate, image, 0};
    double at = 1, low;
    *level = NAN;
    TRY(recursion_start(recursion, iterate));
    TRY(step_from(&job, at, &low));
    if (isnan(low))
        TRY(step_from(&job, at = -1, &low));
    for (int k = 0; k < MOST_STRIDES && !isnan(low); k++) {
        double way = low - at, next = way * at > 0 ? at * STRIDE : low * at < 0 ? low : at / STRIDE;
        TRY(step_from(&job, next, &low));
        if (!((low - next) * way > 0))
            return close_in(&job, at, next, leads_back(next, low, way), level);
        at = next;
    }
    return OK;
}
