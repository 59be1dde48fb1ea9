/* Backward induction. Each period's search is exact, so the only error is rounding. */
#include "solver/base/host.h"
#include "solver/expr/lattice.h"
#include "solver/kernel/summary.h"
#include "solver/plan/interval.h"
#include "solver/solve/discounting.h"
#include "solver/solve/drivers.h"
#include "solver/solve/fault.h"
#include "solver/solve/index_checks.h"

enum { AGES_A_QUEUE = 32 };
static const double BRIEF_SECONDS = 1e-3;

/* One period's step, from when it is made ready until its values are kept. */
typedef struct {
    Workspace work;
    Script script;
    Fetch fetch;
    double leak;
    Interval range; /* of its values */
    double huge;    /* as in Search, by those */
} Age;

typedef struct {
    double *value;
    int32_t *next, *choice;
    double error, magnitude; /* of the values of the period after this one */
    double huge;             /* as in Search, by those values */
    double scale;            /* of their differences */
    double sum;              /* of all finite values */
    int solved;              /* the earliest period done */
    Age *queue;
    bool careful; /* no more ages are to be queued */
} Induction;

/* Of the values other than 0 and -inf; zeros if there are none. */
static Interval range_of(const double *values, int64_t count) {
    const Extremes all = count <= INT32_MAX ? step_loops()->extremes(values, NULL, (int)count) : (Extremes){0};
    if (all.low > -INFINITY && all.low != 0 && all.high != 0)
        return (Interval){all.low, all.high, false};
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

static Status prepare_age(Engine *engine, const Induction *induction, int t, Age *age) {
    Period *period = &engine->period;
    const int64_t before = t * engine->instance.count;
    const bool changes = t == engine->instance.horizon - 1 || engine->plan->reward_ages;
    instance_set_period(&engine->instance, t);
    if (changes) {
        TRY(check_choice_indices(period));
        TRY(period_bind(period));
        TRY(check_demands(period));
        TRY(period_set_grids(period, NULL));
        exactness_note(&engine->solution.exactness, &period->method);
    }
    if (changes || !engine->plan->motion.varies)
        TRY(period_discount(period));
    TRY(period_age_matrices(period, period->backend, &period->work, false));
    period->work.search.method = period->method.exact;
    period->work.search.huge = induction->huge;
    age->work = period->work;
    age->leak = period_leak(period);
    age->fetch = solution_fetch(engine, induction->value + before, induction->next + before,
                                induction->choice ? induction->choice + before : NULL);
    return OK;
}

static void read_values(const Engine *engine, Age *age) {
    solution_fetched(engine, &age->fetch);
    age->range = range_of(age->fetch.copy[0].host, engine->instance.count);
    age->huge = huge_objective(age->range.low, age->range.high, engine->instance.tol);
}

/* Only the values show which objectives are huge, and so should not have been trusted. */
static bool trusted_too_much(const Age *age) {
    const Search *search = &age->work.search;
    return search->method == SEARCH_DIVIDE && fmin(magnitude_of(age->range), search->huge) > 16 * age->huge;
}

static Status keep_age(Engine *engine, Induction *induction, const Age *age) {
    Solution *solution = &engine->solution;
    const int64_t doomed_before = solution->doomed;
    const double discount = age->work.modulus, tomorrow = induction->magnitude;
    induction->magnitude = magnitude_of(age->range);
    induction->scale =
        fmin(value_scale(age->range.low, age->range.high), age->work.shape.nz / age->script.sum[SUM_FINENESS]);
    induction->huge = age->huge;
    induction->sum += solution_add_summary(solution, &age->work.shape, age->script.sum);
    engine->period.work.doomed = solution->doomed > doomed_before;
    const double magnitude = fmax(discount * tomorrow, induction->magnitude);
    TRY(period_check_magnitude(&engine->period, fmax(magnitude, tomorrow)));
    induction->error =
        discount * (1 + age->leak) * induction->error + step_rounding(&age->work, age->work.search.method, magnitude);
    induction->solved--;
    solution->magnitude = fmax(solution->magnitude, magnitude);
    solution->error_bound = fmax(solution->error_bound, induction->error);
    return OK;
}

static Status step_back(Engine *engine, Induction *induction) {
    Period *period = &engine->period;
    const Stages *stages = &engine->plan->stages;
    Age age;
    TRY(prepare_age(engine, induction, induction->solved - 1, &age));
    if (induction->solved == engine->instance.horizon)
        TRY(put_terminal(engine, induction));
    for (Routine routine = stages_backward(stages);; routine = stages_choices(stages)) {
        TRY(period_run(period, routine_summarised(routine), period->method.exact, &age.script));
        TRY(period->backend->operations->get(period->backend, age.fetch.copy, age.fetch.copies));
        read_values(engine, &age);
        if (!trusted_too_much(&age))
            return keep_age(engine, induction, &age);
        age.work.search.huge = period->work.search.huge = age.huge;
    }
}

static bool is_brief(const Period *period) {
    return state_count(&period->work.shape) <= period->backend->queues && !period->work.blas &&
           whole_search_work(&period->work) < BRIEF_SECONDS * period->backend->pace;
}

/* Up to `count`, which becomes how many were. */
static Status queue_ages(Engine *engine, const Induction *induction, Age *ages, int *count) {
    Period *period = &engine->period;
    const Routine routine = routine_summarised(stages_backward(&engine->plan->stages));
    const int wanted = *count;
    for (*count = 0; *count < wanted && is_brief(period); ++*count) {
        Age *age = &ages[*count];
        TRY(prepare_age(engine, induction, induction->solved - 1 - *count, age));
        age->script = (Script){0};
        script_add(&age->script, routine, 1);
        script_begin(&age->script, &age->work, period->backend);
        TRY(period->backend->operations->queue(period->backend, &age->work, &age->script, age->fetch.copy,
                                               age->fetch.copies));
    }
    return OK;
}

/* Whether an age that was queued before the one after it was known has come out as step_back would have had it. */
static bool is_as_foreseen(Engine *engine, const Induction *induction, Age *age) {
    if (age->script.state != SCRIPT_DONE || age->script.reduced[REDUCED_MINUS_FAULT] > -INFINITY ||
        (engine->period.work.doomed && !age->work.doomed))
        return false;
    read_values(engine, age);
    return !trusted_too_much(age) && (age->work.search.method != SEARCH_DIVIDE ||
                                      magnitude_of(age->range) < fmin(age->work.search.huge, induction->huge));
}

/* A card takes less time over a small age than the host takes to hear of it. So several are queued, on the guess that
 * each is as untroubled as the last. From the first that is not, step_back takes over, and says what is wrong. */
static Status hurry_back(Engine *engine, Induction *induction) {
    Period *period = &engine->period;
    int count = (int)least(AGES_A_QUEUE, induction->solved), kept = 0;
    if (!induction->queue)
        NEW_ROOM(&engine->solution.arena, induction->queue, count, engine->log);
    const Status queued = queue_ages(engine, induction, induction->queue, &count);
    TRY(period->backend->operations->get(period->backend, NULL, 0));
    if (queued == BAD_INPUT)
        log_forget_errors(engine->log);
    else
        TRY(queued);
    while (kept < count && is_as_foreseen(engine, induction, &induction->queue[kept]))
        TRY(keep_age(engine, induction, &induction->queue[kept++]));
    induction->careful = kept < count || queued != OK;
    return kept < count ? period_put_values(period, induction->value + induction->solved * engine->instance.count) : OK;
}

static Status induct(Engine *engine, Induction *induction) {
    const int periods = engine->instance.horizon;
    const double start = host_seconds();
    for (;;) {
        const bool hurries = induction->solved < periods && !induction->careful && is_brief(&engine->period);
        TRY((hurries ? hurry_back : step_back)(engine, induction));
        const int t = induction->solved;
        const double left = (host_seconds() - start) * t / (periods - t);
        engine->monitor.progress = (Progress){"period", periods - t, engine->solution.error_bound, left, NULL};
        if (!t)
            return period_find_ties(&engine->period, induction->error, induction->scale, &engine->solution.tied);
        TRY(monitor_poll(&engine->monitor));
    }
}

Status solve_ages(Engine *engine) {
    Solution *solution = &engine->solution;
    const Instance *instance = &engine->instance;
    int64_t total = instance->horizon * instance->count;
    Induction induction = {.huge = INFINITY, .solved = instance->horizon, .careful = engine->log->error_count};
    NEW_ROOM(&solution->arena, induction.value, total, engine->log);
    NEW_ROOM(&solution->arena, induction.next, total, engine->log);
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
