#include "solver/solve/recursion/level.h"

enum { MOST_STRIDES = 60, HALVINGS = 4 };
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

/* The mean value after one step; NaN where the objective has none. The best choice hardly turns on the level. */
static Status step_from(Levelling *job, double level, double *mean) {
    Recursion *recursion = job->recursion;
    set_values(recursion, level, job->iterate);
    Status status = recursion_step(recursion, job->iterate, job->living ? RIGOUR_KEEP : RIGOUR_EXACT, job->image);
    int64_t living = 0;
    double sum = 0;
    for (int64_t i = 0; i < recursion->states * recursion->planes && status == OK; i += recursion->planes)
        if (isfinite(job->image[i]) && !is_penalty(job->image[i]))
            sum += job->image[i], living++;
    job->living = job->living ? job->living : living;
    *mean = living && living == job->living ? sum / (double)living : NAN;
    if (status != BAD_INPUT)
        return status == OK ? monitor_poll(&recursion->engine->monitor) : status;
    log_forget_errors(recursion->engine->log);
    return OK;
}

/* Values that run away at a steady pace come to a size at which rounding hides it. */
static bool leads_back(double from, double mean, double way) {
    return (mean - from) * way < 0 && fabs(mean - from) > LEAST_MOVE * fabs(from);
}

/* Steps lead from `near` toward `far`, and from there back or nowhere. */
static Status close_in(Levelling *job, double near, double far, bool bracketed, double *level) {
    for (int k = 0; k < HALVINGS; k++) {
        double middle = (near + far) / 2, mean;
        TRY(step_from(job, middle, &mean));
        bool onward = (mean - middle) * (far - near) > 0;
        bracketed |= leads_back(middle, mean, far - near);
        *(onward ? &near : &far) = middle;
    }
    *level = bracketed ? near : NAN;
    return OK;
}

Status level_find(Recursion *recursion, double *iterate, double *image, double *level) {
    Levelling job = {recursion, iterate, image, 0};
    double at = 1, mean;
    *level = NAN;
    TRY(recursion_start(recursion, iterate));
    TRY(step_from(&job, at, &mean));
    if (isnan(mean))
        TRY(step_from(&job, at = -1, &mean));
    for (int k = 0; k < MOST_STRIDES && !isnan(mean); k++) {
        double way = mean - at, next = way * at > 0 ? at * STRIDE : mean * at < 0 ? mean : at / STRIDE;
        TRY(step_from(&job, next, &mean));
        if (!((mean - next) * way > 0))
            return close_in(&job, at, next, leads_back(next, mean, way), level);
        at = next;
    }
    return OK;
}
