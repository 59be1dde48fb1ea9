/* Backward induction. Each period's search is exact, so the only error is rounding. */
#include "solver/base/host.h"
#include "solver/expr/lattice.h"
#include "solver/fault.h"
#include "solver/iterate.h"
#include "solver/stage.h"

/* The back end takes the last period's value from `work`. */
static Status put_terminal(Engine *engine, double *work, bool *doomed) {
    const Instance *instance = &engine->instance;
    if (field_given(engine->model->terminal))
        TRY(lattice_tabulate(instance, engine->backend->pool, engine->model->terminal.node, USES_TODAY, COMPILE_EXACT,
                             work));
    for (int64_t state = 0; state < instance->count; state++) {
        if (!(work[state] < INFINITY))
            return explain_terminal(instance, &engine->job.level, state, engine->log);
        *doomed |= work[state] == -INFINITY;
    }
    return stage_put_values(engine, work);
}

typedef struct {
    double *value;
    int32_t *next, *choice;
    double error, sum; /* of the period after this one; of all finite values */
    bool doomed;       /* some state of the period after this one is */
    int solved;        /* the earliest period done */
} Induction;

static Status solve_period(Engine *engine, Induction *induction, int t) {
    Solution *solution = &engine->solution;
    int64_t count = engine->instance.count, doomed_before = solution->doomed;
    double discount = engine->job.values.discount = instance_value(&engine->instance, engine->model->discount, 0), sum;
    TRY(stage_run(engine, DO_MEASURE));
    double tomorrow = fmax(engine->tally.of[TALLY_MAGNITUDE], 0);
    if (induction->doomed)
        TRY(stage_run(engine, DO_DOOM));
    stage_swap(engine);
    TRY(stage_search(engine, engine->stage.exact, 0, DO_FORGET, 0));
    TRY(stage_finish(engine, &sum));
    double *value = induction->value + t * count, magnitude = discount * tomorrow;
    TRY(solution_values(engine, t, 0, count, value));
    TRY(solution_policy(engine, t, 0, count, induction->next + t * count,
                        induction->choice ? induction->choice + t * count : NULL));
    for (int64_t state = 0; state < count; state++)
        magnitude = larger(magnitude, value[state] > -INFINITY ? fabs(value[state]) : 0);
    TRY(stage_check_magnitude(engine, fmax(magnitude, tomorrow)));
    induction->error = discount * (1 + engine->stage.row_error) * induction->error +
                       stage_rounding(engine, engine->stage.exact, magnitude);
    induction->sum += sum;
    induction->doomed = solution->doomed > doomed_before;
    induction->solved = t;
    solution->error_bound = fmax(solution->error_bound, induction->error);
    return OK;
}

static Status induct(Engine *engine, Induction *induction) {
    int periods = engine->instance.horizon;
    double start = host_seconds();
    for (int t = periods - 1; t >= 0; t--) {
        instance_set_period(&engine->instance, t);
        TRY(stage_prepare(engine));
        TRY(stage_set_level(engine, NULL));
        if (t == periods - 1)
            TRY(put_terminal(engine, induction->value, &induction->doomed));
        TRY(solve_period(engine, induction, t));
        double left = (host_seconds() - start) * t / (periods - t);
        engine->progress = (Progress){"period", periods - t, engine->solution.error_bound, left, NULL};
        if (t)
            TRY(engine_poll(engine));
    }
    return OK;
}

Status solve_horizon(Engine *engine) {
    Solution *solution = &engine->solution;
    const Instance *instance = &engine->instance;
    int64_t total = instance->horizon * instance->count;
    Induction induction = {.solved = instance->horizon};
    NEW(&solution->arena, induction.value, total, engine->log);
    NEW(&solution->arena, induction.next, total, engine->log);
    if (instance->nh > 1)
        NEW(&solution->arena, induction.choice, total, engine->log);
    Status status = induct(engine, &induction);
    if (status != OK && status != CANCELLED)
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
