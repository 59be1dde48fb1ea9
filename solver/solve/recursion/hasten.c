#include "solver/solve/recursion/hasten.h"

#include <string.h>

enum { MOST_MIXES = 60, MIXES_WITHOUT_GAIN = 8, CHEAP_STEPS_A_MIX = 3, PROBING_STEPS = 12 };
static const double NUDGE = 1e-5;
/* A slope's change counts as the value's over this share of its grid. With no say, their error would grow in a mix. */
static const double SLOPE_WEIGHT = 0.15;
static const double LEEWAY = 0.01; /* of the least residual so far */

Status hasten_open(Haste *haste, Recursion *recursion, const Yardstick *yardstick) {
    const Engine *engine = recursion->engine;
    bool even = !engine->model->has_objective && !engine->plan->motion.varies;
    for (int k = 0; k < recursion->forecasts->count; k++)
        even &= !recursion->forecasts->forecast[k].valued;
    *haste = (Haste){recursion, yardstick,
                     .passed = even ? instance_value(&engine->instance, engine->model->discount, 0) : 0};
    double **array[] = {&haste->origin, &haste->best, &haste->trial[0], &haste->trial[1], &haste->from, &haste->to};
    for (size_t k = 0; k < sizeof array / sizeof *array; k++)
        NEW(&recursion->arena, *array[k], recursion->size, engine->log);
    return anderson_open(&haste->anderson, recursion->size, USUAL_DEPTH, &recursion->arena, engine->log);
}

static double weight_of(const Haste *haste, int64_t i) {
    const Recursion *recursion = haste->recursion;
    const double *weight = haste->yardstick->weight;
    int64_t plane = recursion->planes > 1 && i < recursion->states * recursion->planes ? i % recursion->planes : 0;
    if (!plane)
        return weight[i];
    const double *end = recursion->engine->instance.end[STATE + recursion->engine->plan->controls.axis[plane - 1]];
    double size = fabs(haste->origin[i]), scale = haste->yardstick->measure.scale, flat = scale / (end[1] - end[0]);
    return weight[i - plane] > 0 && size < 1e-20 * STEEP ? SLOPE_WEIGHT * scale / larger(size, flat) : 0;
}

/* The mix of an x is kept within the range of its last image, so that a chance stays a chance. */
static void hold_operands(const Recursion *recursion, const double *image, double *iterate) {
    for (int k = 0; k < recursion->forecasts->count; k++) {
        int64_t first = recursion->offset[k];
        int64_t end = first + (recursion->forecasts->forecast[k].chosen ? recursion->layers * recursion->states : 0);
        double low = INFINITY, high = -INFINITY;
        for (int64_t i = first; i < end; i++)
            low = image[i] < low ? image[i] : low, high = larger(image[i], high);
        for (int64_t i = first; i < end; i++)
            iterate[i] = iterate[i] < low ? low : iterate[i] > high ? high : iterate[i];
    }
}

/* An objective may have no value beyond 0, and a false fixed point at it. So values of one sign fall by half at most.
 */
static double safe_share(const Recursion *recursion, const double *image, const double *move) {
    double excess = 1, low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < recursion->states * recursion->planes; i += recursion->planes)
        if (!is_penalty(image[i])) {
            low = image[i] < low ? image[i] : low, high = larger(image[i], high);
            excess = larger(-2 * move[i] / image[i], excess);
        }
    return low > 0 || high < 0 ? 1 / excess : 1;
}

static void mix(Haste *haste, double *iterate, const double *image) {
    const Recursion *recursion = haste->recursion;
    for (int64_t i = 0; i < recursion->size; i++) {
        double weight = weight_of(haste, i);
        haste->from[i] = weight > 0 ? weight * (iterate[i] - haste->origin[i]) : 0;
        haste->to[i] = weight > 0 ? weight * (image[i] - haste->origin[i]) : 0;
    }
    anderson_step(&haste->anderson, haste->from, haste->to);
    for (int64_t i = 0; i < recursion->size; i++) {
        double weight = weight_of(haste, i);
        iterate[i] = weight > 0 ? (haste->from[i] - haste->to[i]) / weight : 0;
    }
    double share = recursion->engine->model->has_objective ? safe_share(recursion, image, iterate) : 1;
    for (int64_t i = 0; i < recursion->size; i++)
        iterate[i] = image[i] + share * iterate[i];
    hold_operands(recursion, image, iterate);
}

/* What all values gain alike they would go on gaining, so that is added at once. The residual is NaN if a step fails.
 */
static Status take_steps(Haste *haste, const double *iterate, const double **image, double *residual) {
    Recursion *recursion = haste->recursion;
    int steps = recursion->nests.levels || recursion->engine->model->controls ? 1 : CHEAP_STEPS_A_MIX;
    *image = iterate;
    for (int step = 0; step < steps; step++) {
        double *to = haste->trial[step % 2];
        TRY(recursion_step(recursion, *image, RIGOUR_KEEP, to));
        Distance distance = yardstick_distance(haste->yardstick, *image, to);
        *residual = recursion->broken || distance.died ? NAN : distance.all;
        if (isnan(*residual))
            return OK;
        for (int64_t i = 0; i < recursion->states * recursion->planes && haste->passed > 0; i += recursion->planes)
            to[i] += distance.mean * haste->passed / (1 - haste->passed);
        *image = to;
    }
    return monitor_poll(&recursion->engine->monitor);
}

Status hasten(Haste *haste, double *iterate, double goal) {
    size_t bytes = (size_t)haste->recursion->size * sizeof *iterate;
    double smallest = INFINITY, residual;
    memcpy(haste->origin, iterate, bytes);
    memcpy(haste->best, iterate, bytes);
    bool leaving = true;
    for (int mixes = 0, fruitless = 0; mixes < MOST_MIXES && fruitless < MIXES_WITHOUT_GAIN; mixes++) {
        const double *image;
        haste->recursion->leeway = mixes ? LEEWAY * smallest : 0;
        Status status = take_steps(haste, iterate, &image, &residual);
        haste->recursion->leeway = 0;
        TRY(status);
        if (isnan(residual))
            break;
        /* Steps that have only grown are leaving a false fixed point, such as values of 0; a mix would lead back. */
        leaving &= !mixes || residual > smallest;
        haste->anderson.steps = leaving ? 0 : haste->anderson.steps;
        fruitless = residual < smallest || leaving ? 0 : fruitless + 1;
        if (!fruitless)
            memcpy(haste->best, image, bytes), smallest = residual;
        if (residual <= goal)
            break;
        mix(haste, iterate, image);
    }
    memcpy(iterate, haste->best, bytes);
    return OK;
}

/* The power method, with each step's deviation cut back to the size of the first. A swing gives a negative factor: it
 * keeps plain steps from a solution, but does not make it a false one. */
Status hasten_probe(Haste *haste, const double *solution, double *rate) {
    Recursion *recursion = haste->recursion;
    double *nearby = haste->trial[0], *image = haste->trial[1], *base = haste->best, first = 0;
    memcpy(haste->origin, solution, (size_t)recursion->size * sizeof *solution);
    TRY(recursion_step(recursion, solution, RIGOUR_KEEP, base));
    for (int64_t i = 0; i < recursion->size; i++)
        nearby[i] = solution[i] * (weight_of(haste, i) > 0 ? 1 + NUDGE : 1);
    *rate = 0;
    for (int step = 0; step < PROBING_STEPS && !recursion->broken; step++) {
        double before = 0, across = 0, after = 0;
        TRY(recursion_step(recursion, nearby, RIGOUR_KEEP, image));
        for (int64_t i = 0; i < recursion->size && !recursion->broken; i++) {
            double weight = weight_of(haste, i);
            double from = weight > 0 ? weight * (nearby[i] - solution[i]) : 0,
                   to = weight > 0 ? weight * (image[i] - base[i]) : 0;
            before += from * from, across += from * to, after += to * to;
        }
        first = step ? first : before;
        *rate = before > 0 && after < INFINITY ? across / before : 0;
        if (!(after > 1e-6 * first && after < INFINITY))
            break;
        for (int64_t i = 0; i < recursion->size; i++)
            nearby[i] = solution[i] + (weight_of(haste, i) > 0 ? sqrt(first / after) * (image[i] - base[i]) : 0);
    }
    return monitor_poll(&recursion->engine->monitor);
}
