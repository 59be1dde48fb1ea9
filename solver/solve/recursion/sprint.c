#include "solver/solve/recursion/sprint.h"

#include "solver/solve/recursion/hasten.h"
#include "solver/solve/recursion/pricing.h"

enum { MOST_STEPS = 200 };

typedef struct {
    Tables *tables;
    Recursion *recursion;
    Period *period;
    Prices prices; /* with the back end's addresses */
    bool derived;  /* the reward has tables that the host must make from the forecasts' */
} Sprint;

/* ---- The search and its reward ---- */

/* The search is that of a coarser grid, or else the one that is proved for the start. */
static Status choose_method(Sprint *job, const double *iterate) {
    const Method *coarse = &job->recursion->engine->solution.start_method;
    Period *period = job->period;
    if (coarse->exact == SEARCH_DIVIDE && !coarse->proof.order) {
        period->method = *coarse;
        return OK;
    }
    TRY(tables_fill_w(job->tables, iterate));
    TRY(tables_fill_forecasts(job->tables, iterate));
    tables_note_tilts(job->tables, true);
    return method_choose(&period->method, &period->bound, period->plan, &period->environment, period->options);
}

/* Has the reward read the back end's tables. */
static Status bind_reward(Sprint *job) {
    const Forecasts *forecasts = job->recursion->forecasts;
    Closure *reward = &job->period->reward;
    TRY(period_find_reward(job->period));
    for (int t = 0; t < reward->program->tables; t++) {
        const int node = reward->program->table[t].node;
        for (int k = 0; k < forecasts->count; k++)
            if (node == forecasts->forecast[k].leaf)
                reward->table[t] = job->prices.table[k], reward->edition[t] = HELD_TABLE;
        job->derived |= reward->edition[t] > 0 && node != forecasts->risk;
    }
    return period_send_reward(job->period);
}

static Status derive_tables(Sprint *job) {
    const int forecasts = job->recursion->forecasts->count;
    if (!job->derived)
        return OK;
    TRY(backend_get(job->period->backend, job->tables->table, job->prices.table[0],
                    (size_t)(forecasts * job->tables->points) * sizeof(double)));
    tables_note_change(job->tables, forecasts);
    return bind_reward(job);
}

/* ---- Steps ---- */

/* From an x where V lies. */
static Routine forecast_of(int k) {
    Routine forecast = routine_of(DO_FORECAST, ARRAY_VALUE, k);
    forecast.operation[0].measured = MEASURED;
    return routine_join(routine_of(DO_EXPECT, ARRAY_VALUE, ARRAY_VALUE), forecast);
}

static Status run(Sprint *job, Routine routine, Script *script) {
    *script = (Script){0};
    script_add(script, routine, 1);
    return script_run(script, &job->period->work, job->period->backend, job->period->monitor);
}

static Status send_iterate(Sprint *job, const double *iterate) {
    Recursion *recursion = job->recursion;
    Backend *backend = job->period->backend;
    const Copy values = recursion_values(job->recursion, NULL);
    Script script;
    for (int k = 0; k < recursion->forecasts->count; k++) {
        const bool chosen = recursion->forecasts->forecast[k].chosen;
        if (!chosen)
            TRY(recursion_operand(recursion, iterate, k, 0, job->tables->x));
        TRY(backend->operations->put(backend, (void *)values.memory,
                                     chosen ? iterate + recursion->offset[k] : job->tables->x, values.bytes));
        TRY(run(job, forecast_of(k), &script));
    }
    TRY(backend->operations->put(backend, (void *)values.memory, iterate, values.bytes));
    TRY(run(job, routine_of(DO_EXPECT, ARRAY_VALUE, ARRAY_W), &script));
    return derive_tables(job);
}

static Status fetch(Sprint *job, Routine routine, double *values) {
    Script script;
    TRY(run(job, routine, &script));
    const Copy copy = recursion_values(job->recursion, values);
    return job->period->backend->operations->get(job->period->backend, &copy, 1);
}

static Status fetch_iterate(Sprint *job, double *iterate) {
    const Recursion *recursion = job->recursion;
    TRY(fetch(job, period_settled_values(job->period), iterate));
    for (int k = 0; k < recursion->forecasts->count; k++)
        if (recursion->forecasts->forecast[k].chosen)
            TRY(fetch(job, routine_of(DO_OPERAND, k, ARRAY_VALUE), iterate + recursion->offset[k]));
    return OK;
}

/* A search, a measured step of W, and the prices that its choices give. */
static Status take_step(Sprint *job, Script *script) {
    const Forecasts *forecasts = job->recursion->forecasts;
    Period *period = job->period;
    *script = (Script){0};
    script_add(script, routine_join(routine_of(DO_SHIFT, ARRAY_W, ARRAY_W), routine_of(DO_FORGET, 0, 0)), 1);
    script_add(script, routine_join(stages_bellman(&period->plan->stages), routine_of(DO_SWAP, 0, 0)), 1);
    for (int k = 0; k < forecasts->count; k++)
        script_extend(script, routine_join(routine_of(DO_OPERAND, k, ARRAY_VALUE), forecast_of(k)));
    period->work.search.method = SEARCH_DIVIDE;
    TRY(script_run(script, &period->work, period->backend, period->monitor));
    period->work.shift = 0;
    return OK;
}

static bool has_fault(const Script *script) { return script->reduced[REDUCED_MINUS_FAULT] > -INFINITY; }

/* At new prices a climb finds the rewards again, unless some state can no longer afford anything near. */
static Status evaluate(Sprint *job, bool moved, double goal) {
    Script script;
    job->period->work.search.method = SEARCH_CLIMB;
    if (moved) {
        TRY(derive_tables(job));
        TRY(run(job, stages_improve(&job->period->plan->stages), &script));
        if (script.reduced[REDUCED_LOST] > 0 || has_fault(&script))
            return OK;
    }
    return period_evaluate(job->period, goal);
}

/* The change in a step that leaves the error well within the tolerance. */
static double enough_for(const Engine *engine, const double *reduced) {
    const bool scales = !engine->instance.tol_given && reduced[REDUCED_TOP] > -INFINITY;
    const double scale = scales ? value_scale(-reduced[REDUCED_MINUS_BOTTOM], reduced[REDUCED_TOP]) : 1;
    return engine->instance.tol * fmin(engine->sharpening, 1) * fmin(scale, 1) * (1 - engine->period.work.discount) / 2;
}

/* It gives up at doom, at a fault, and where it gains nothing. A coarser grid's ends once its prices stand still. The
 * last step that is allowed is left to the host. */
static Status take_steps(Sprint *job, bool *arrived) {
    Engine *engine = job->recursion->engine;
    double smallest = INFINITY;
    for (int step = 0, stalled = 0; step < MOST_STEPS && stalled <= ROUNDS_WITHOUT_GAIN; step++) {
        Script script;
        const double *reduced = script.reduced;
        TRY(take_step(job, &script));
        const double residual = larger(reduced[REDUCED_CLEAR_HIGH], reduced[REDUCED_MINUS_CLEAR_LOW]);
        const double enough = enough_for(engine, reduced);
        const bool moved = reduced[REDUCED_CHANGED] > 0;
        const bool spent = engine->solution.iterations + 2 == engine->options.max_iterations;
        if (reduced[REDUCED_DIED] > 0 || has_fault(&script) || !isfinite(residual))
            return OK;
        recursion_count_step(job->recursion, residual / (1 - job->period->work.discount));
        if ((*arrived = spent || (!moved && (engine->rung ? step > 1 : residual <= enough))))
            return OK;
        stalled = residual < 0.9 * smallest || step < 2 ? 0 : stalled + 1;
        smallest = stalled ? smallest : residual;
        TRY(monitor_poll(&engine->monitor));
        TRY(evaluate(job, moved, fmax(enough / 2, (moved ? KINKED_GAIN : UNMOVED_GAIN) * residual)));
    }
    return OK;
}

static Status sprint_from(Sprint *job, double *iterate, bool *arrived) {
    Period *period = job->period;
    bool usable;
    TRY(pricing_send(job->tables, &job->prices, &usable));
    if (usable)
        TRY(choose_method(job, iterate));
    if (!usable || period->method.exact != SEARCH_DIVIDE)
        return OK;
    TRY(bind_reward(job));
    period_take_method(period);
    TRY(period_set_grids(period, NULL));
    period->work.doomed = false, period->work.shift = 0;
    TRY(send_iterate(job, iterate));
    TRY(take_steps(job, arrived));
    return *arrived ? fetch_iterate(job, iterate) : OK;
}

Status sprint(Tables *tables, double *iterate, bool *arrived) {
    Sprint job = {tables, tables->recursion, &tables->recursion->engine->period, .derived = false};
    *arrived = false;
    return sprint_from(&job, iterate, arrived);
}
