#include "solver/solve/recursion/splines.h"

#include "solver/kernel/optimise.h"

/* A search takes numbers below -1e100 for doom, so after scaling all must lie well within that. */
static const double WIDEST_RANGE = 1e90;

Status splines_open(Splines *splines, Recursion *recursion, Stepper *stepper) {
    const Forecasts *forecasts = recursion->forecasts;
    Backend *backend = recursion->engine->backend;
    int64_t pitch = stepper->work.smooth.pitch, states = stepper->full.states;
    int64_t numbers = pitch * forecasts->count * recursion->layers * recursion->planes;
    *splines =
        (Splines){recursion, stepper,
                  .outlook = {forecasts->count, recursion->layers, .fixed = (uint32_t)(forecasts->fixed >> TOMORROW)}};
    if (!forecasts->count)
        return OK;
    NEW(&recursion->arena, splines->layers, states * recursion->layers * recursion->planes, backend->log);
    NEW(&recursion->arena, splines->x, states, backend->log);
    NEW(&recursion->arena, splines->term, states, backend->log);
    /* A period that has forecasts is never cut, so that store is free. */
    TRY(backend->operations->hold(backend, STORE_CUTS,
                                  (size_t)(numbers + pitch * forecasts->count) * sizeof(double) + sizeof(Outlook),
                                  (void **)&splines->outlook.layer));
    splines->outlook.chosen = splines->outlook.layer + numbers;
    stepper->work.smooth.outlook = (const Outlook *)(splines->outlook.chosen + pitch * forecasts->count);
    return OK;
}

/* By the chain rule, from V's own slopes. */
static Status derive_slopes(Splines *splines, const Operand *operand, const double *iterate, double *layer) {
    Recursion *recursion = splines->recursion;
    TRY(recursion_at_states(recursion, operand->by_value, splines->term));
    for (int p = 1; p < recursion->planes; p++) {
        TRY(recursion_at_states(recursion, operand->by_state[p - 1], splines->x));
        for (int64_t state = 0, at = p; state < recursion->states; state++, at += recursion->planes)
            layer[at] = splines->x[state] + outcome_weight(splines->term[state], iterate[at]);
    }
    return OK;
}

/* The weighted harmonic mean of the chords on either side (Fritsch and Butland 1984), so that a step stays a step. */
static double slope_between(double below, double width_below, double above, double width_above) {
    if (!isfinite(below) || !isfinite(above))
        return isfinite(below) ? below : isfinite(above) ? above : 0;
    double near = 2 * width_above + width_below, far = width_above + 2 * width_below;
    return below * above > 0 ? (near + far) / (near / below + far / above) : 0;
}

/* An x that depends on the choice has no derivative in hand. */
static void estimate_slopes(const Splines *splines, double *layer) {
    const Mesh *mesh = &splines->stepper->full;
    int64_t planes = splines->recursion->planes;
    for (int d = 0; d + 1 < planes; d++) {
        int variable = STATE + splines->stepper->controls->axis[d];
        const double *knot = mesh->knots[d] + LIST_ENTRIES;
        int64_t n = mesh->size[variable], step = 1;
        for (int v = variable + 1; v < NEXT; v++)
            step *= mesh->size[v];
        for (int64_t state = 0; state < mesh->states; state++) {
            int64_t i = state / step % n;
            double *at = layer + state * planes, low = i ? knot[i] - knot[i - 1] : NAN,
                   high = i + 1 < n ? knot[i + 1] - knot[i] : NAN;
            at[1 + d] = slope_between(i ? (*at - at[-step * planes]) / low : NAN, low,
                                      i + 1 < n ? (at[step * planes] - *at) / high : NAN, high);
        }
    }
}

static Status find_layer(Splines *splines, const double *iterate, int k, int index, double *layer) {
    Recursion *recursion = splines->recursion;
    const Forecast *forecast = &recursion->forecasts->forecast[k];
    TRY(recursion_operand(recursion, iterate, k, index, splines->x));
    for (int64_t state = 0; state < recursion->states; state++)
        layer[state * recursion->planes] = splines->x[state];
    if (recursion->at_end || !forecast->chosen)
        return derive_slopes(splines, recursion->at_end ? &forecast->last : &forecast->now, iterate, layer);
    estimate_slopes(splines, layer);
    return OK;
}

/* A spline can only fall to a pole, so x is turned to do so: toward its own infinities, or else with V. It is also
 * scaled, by a power of 2, so that it is neither huge nor all tiny. */
static double find_factor(const Splines *splines, const double *iterate) {
    const Recursion *recursion = splines->recursion;
    double top = 0, agreement = 0, infinite = 0;
    for (int64_t i = 0; i < recursion->layers * recursion->states; i++) {
        const double *at = splines->layers + i * recursion->planes,
                     *value = iterate + i % recursion->states * recursion->planes;
        infinite = isinf(*at) ? *at : infinite;
        if (!isnormal(*at))
            continue;
        top = fmax(top, fabs(*at));
        for (int p = 1; p < recursion->planes; p++)
            agreement += (at[p] * value[p] > 0) - (at[p] * value[p] < 0);
    }
    double size = top > 0 ? fmax(fmin(top, 1), top / WIDEST_RANGE) : 1;
    return ldexp(infinite > 0 || (infinite == 0 && agreement < 0) ? -1 : 1, ilogb(size));
}

/* At a doomed knot, an x of `value` has a pole as V has. Any other is taken from the last live knot. */
static Status ready_layer(const Splines *splines, const double *iterate, const Forecast *forecast, double factor,
                          double *layer) {
    const Recursion *recursion = splines->recursion;
    const Mesh *mesh = &splines->stepper->full;
    int64_t planes = recursion->planes, step = 1, n = 1;
    for (int v = NEXT - 1; planes > 1 && v >= STATE + splines->stepper->controls->axis[0]; v--)
        step *= n, n = mesh->size[v];
    for (int64_t state = 0; state < mesh->states; state++) {
        double *at = layer + state * planes, x = *at / factor;
        if (recursion->alive[state] >= 0 && !(x < INFINITY))
            return FAIL(recursion->engine->log, BAD_INPUT,
                        "%s: E(...): what it takes the mean of is NaN, or infinite both ways, at a state that has a "
                        "feasible choice",
                        recursion->engine->model->source);
        for (int p = 0; p < planes; p++)
            at[p] = recursion->alive[state] < 0 ? (forecast->valued ? iterate[state * planes + p] : 0)
                    : x == -INFINITY            ? (p ? 0 : BARELY_DOOMED)
                    : p                         ? stored_slope(at[p] / factor)
                                                : x;
    }
    for (int64_t line = 0; line < mesh->states / n && !forecast->valued; line++)
        for (int way = -1; way <= 1; way += 2)
            for (int64_t k = 1, i = way > 0 ? 1 : n - 2; k < n; k++, i += way) {
                int64_t state = line_start(line, (int32_t)n, (int32_t)step) + i * step;
                if (recursion->alive[state] < 0 && recursion->alive[state - way * step] >= 0)
                    layer[state * planes] = layer[(state - way * step) * planes];
            }
    return OK;
}

Status splines_fill(Splines *splines, const double *iterate) {
    Recursion *recursion = splines->recursion;
    Backend *backend = recursion->engine->backend;
    Outlook *outlook = &splines->outlook;
    int64_t numbers = recursion->states * recursion->planes,
            pitch = splines->stepper->work.smooth.pitch * recursion->planes;
    for (int k = 0; k < outlook->count; k++) {
        for (int index = 0; index < outlook->layers; index++)
            TRY(find_layer(splines, iterate, k, index, splines->layers + index * numbers));
        if (recursion->engine->plan->reward_ages) /* a term that x shares with the reward may now be tomorrow's */
            splines->stepper->bound = NULL;
        outlook->factor[k] = find_factor(splines, iterate);
        for (int index = 0; index < outlook->layers; index++) {
            double *layer = splines->layers + index * numbers;
            TRY(ready_layer(splines, iterate, &recursion->forecasts->forecast[k], outlook->factor[k], layer));
            TRY(stepper_expect(splines->stepper, layer,
                               outlook->layer + ((int64_t)k * outlook->layers + index) * pitch));
        }
    }
    return outlook->count ? backend->operations->put(backend, (void *)splines->stepper->work.smooth.outlook, outlook,
                                                     sizeof *outlook)
                          : OK;
}

Status splines_fetch(const Splines *splines, double *forecasts) {
    const Recursion *recursion = splines->recursion;
    Backend *backend = recursion->engine->backend;
    for (int k = 0; k < splines->outlook.count; k++)
        TRY(backend_get(backend, forecasts + k * recursion->states,
                        splines->outlook.chosen + k * splines->stepper->work.smooth.pitch,
                        (size_t)recursion->states * sizeof *forecasts));
    return OK;
}
