/* Backward induction. Each period's search is exact, so the only error is rounding. */
#include "solver/base/host.h"
#include "solver/expr/lattice.h"
#include "solver/kernel/summary.h"
#include "solver/plan/interval.h"
#include "solver/solve/discounting.h"
#include "solver/solve/drivers.h"
#include "solver/solve/fault.h"
#include "solver/solve/index_checks.h"

typedef struct {
    double *value;
    int32_t *next, *choice;
    double error, magnitude; /* of the values of the period after this one */
    double huge;             /* as in Search, by those values */
    double scale;            /* of their differences */
    double sum;              /* of all finite values */
    int solved;              /* the earliest period done */
} Induction;

/* Of the values other than 0 and -inf; zeros if there are none. */
static Interval range_of(const double *values, int64_t count) {
    double top = -INFINITY, minus_bottom = -INFINITY;
    for (int64_t state = 0; state < count; state++) {
        bool counts = values[state] > -INFINITY && values[state] != 0;
        top = larger(top, counts ? values[state] : -INFINITY);
        minus_bottom = larger(minus_bottom, counts ? -values[state] : -INFINITY);
    }
    return top > -INFINITY ? (Interval){-minus_bottom, top, false} : (Interval){0, 0, false};
}

static double magnitude_of(Interval range) { return fmax(-range.low, range.high); }

Status terminal_values(Period *period, double *values) {
    Field terminal = period->plan->model->terminal;
    TRY(check_terminal_indices(period));
    if (field_given(terminal))
        TRY(lattice_tabulate(&period->environment, terminal.node, USES_TODAY, COMPILE_EXACT, values));
    for (int64_t state = 0; state < period->instance->count; state++) {
        values[state] = field_given(terminal) ? values[state] : 0;
        if (!(values[state] < INFINITY))
            return explain_terminal(period->instance, &period->work.shape, state);
    }
    return OK;
}

/* The first period's values are not yet in use, so the terminal ones pass through them. */
static Status put_terminal(Engine *engine, Induction *induction) {
    const Instance *instance = &engine->instance;
    Period *period = &engine->period;
    double *values = induction->value;
    TRY(terminal_values(period, values));
    TRY(period_put_values(period, values));
    induction->magnitude = magnitude_of(range_of(values, instance->count));
    return OK;
}

/* Only the values show which objectives are huge. If some were that had been trusted, the search is made again. */
static Status find_values(Engine *engine, Induction *induction, int t, Script *script) {
    Period *period = &engine->period;
    const Stages *stages = &engine->plan->stages;
    const int64_t before = t * engine->instance.count;
    double *value = induction->value + before;
    for (Routine routine = stages_backward(stages);; routine = stages_choices(stages)) {
        double assumed = period->work.search.huge = induction->huge;
        TRY(period_run(period, routine_join(routine, routine_of(DO_SUMMARISE, ARRAY_VALUE, 0)), period->method.exact,
                       script));
        TRY(solution_fetch(engine, value, induction->next + before,
                           induction->choice ? induction->choice + before : NULL));
        Interval range = range_of(value, engine->instance.count);
        induction->magnitude = magnitude_of(range);
        induction->scale = fmin(value_scale(range.low, range.high), period->work.shape.nz / script->sum[SUM_FINENESS]);
        induction->huge = huge_objective(range.low, range.high, engine->instance.tol);
        if (period->method.exact != SEARCH_DIVIDE || fmin(induction->magnitude, assumed) <= 16 * induction->huge)
            return OK;
    }
}

static Status step_back(Engine *engine, Induction *induction, int t) {
    Solution *solution = &engine->solution;
    Period *period = &engine->period;
    int64_t doomed_before = solution->doomed;
    TRY(period_age_matrices(period, period->backend, &period->work, false));
    double discount = period->work.modulus, tomorrow = induction->magnitude;
    Script script;
    TRY(find_values(engine, induction, t, &script));
    induction->sum += solution_add_summary(solution, &period->work.shape, script.sum);
    period->work.doomed = solution->doomed > doomed_before;
    double magnitude = fmax(discount * tomorrow, induction->magnitude);
    TRY(period_check_magnitude(period, fmax(magnitude, tomorrow)));
    induction->error = discount * (1 + period_leak(period)) * induction->error +
                       step_rounding(&period->work, period->method.exact, magnitude);
    induction->solved = t;
    solution->magnitude = fmax(solution->magnitude, magnitude);
    solution->error_bound = fmax(solution->error_bound, induction->error);
    return t ? OK : period_find_ties(period, induction->error, induction->scale, &solution->tied);
}

static Status induct(Engine *engine, Induction *induction) {
    int periods = engine->instance.horizon;
    double start = host_seconds();
    for (int t = periods - 1; t >= 0; t--) {
        instance_set_period(&engine->instance, t);
        bool changes = t == periods - 1 || engine->plan->reward_ages;
        if (changes) {
            TRY(check_choice_indices(&engine->period));
            TRY(period_bind(&engine->period));
            TRY(check_demands(&engine->period));
            TRY(period_set_grids(&engine->period, NULL));
            exactness_note(&engine->solution.exactness, &engine->period.method);
        }
        if (changes || !engine->plan->motion.varies)
            TRY(period_discount(&engine->period));
        if (t == periods - 1)
            TRY(put_terminal(engine, induction));
        TRY(step_back(engine, induction, t));
        double left = (host_seconds() - start) * t / (periods - t);
        engine->monitor.progress = (Progress){"period", periods - t, engine->solution.error_bound, left, NULL};
        if (t)
            TRY(monitor_poll(&engine->monitor));
    }
    return OK;
}

Status solve_ages(Engine *engine) {
    Solution *solution = &engine->solution;
    const Instance *instance = &engine->instance;
    int64_t total = instance->horizon * instance->count;
    Induction induction = {.huge = INFINITY, .solved = instance->horizon};
    NEW(&solution->arena, induction.value, total, engine->log);
    NEW(&solution->arena, induction.next, total, engine->log);
    if (instance->nh > 1)
        NEW(&solution->arena, induction.choice, total, engine->log);
    Status status = induct(engine, &induction);
    if (status != OK && (status != CANCELLED || (double)total > most_interrupted_states(engine)))
        return status;
    for (int64_t state = 0; state < induction.solved * instance->count; state++)
        induction.value[state] = NAN, induction.next[state] = UNSEARCHED;
    solution->value = induction.value;
    solution->next = induction.next;
    solution->choice = induction.choice;
    solution->exists = true;
    solution->converged = status == OK;
    solution->iterations = instance->horizon - induction.solved;
    solution->error_bound = status == OK ? solution->error_bound : INFINITY;
    solution->value_mean = induction.sum / (double)(solution->iterations * instance->count - solution->doomed);
    return status;
}
