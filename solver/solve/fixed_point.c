/* The stationary problem: the iteration of kernel/iteration.h, on each rung of a ladder of grids. */
#include "solver/base/host.h"
#include "solver/kernel/rungs.h"
#include "solver/kernel/summary.h"
#include "solver/solve/discounting.h"
#include "solver/solve/drivers.h"
#include "solver/solve/index_checks.h"

#include <string.h>

enum { COARSEST = 64 };
static const double RESOLVED = 1e-6; /* of a row's spread */

typedef struct {
    Engine *engine;
    Period *period;
    const Stages *stages;
    int64_t states[MOST_RUNGS + 1]; /* by how many rungs are still to come */
    double row_scale;               /* where the scale of all the values has proved too coarse; otherwise 0 */
    bool again;                     /* it has just done so */
    Script script;
} Ladder;

/* Only a chosen state's grid is ever thinned: a law reads the whole of its own. */
static int longest_chosen(const GridShape *shape, int32_t *length) {
    int longest = 0;
    *length = 0;
    for (int x = 0; x < shape->states; x++)
        if (!(shape->laws >> x & 1) && shape->full[x] / shape->stride[x] > *length)
            longest = x, *length = shape->full[x] / shape->stride[x];
    return longest;
}

/* From the full grids down: each rung thins the axis that is then longest. */
static void plan_ladder(Ladder *ladder) {
    Iteration *it = &ladder->script.iteration;
    Workspace *work = &ladder->period->work;
    for (int32_t length; it->rungs < MOST_RUNGS;) {
        int longest = longest_chosen(&work->shape, &length);
        if (length < COARSEST * REFINEMENT)
            return;
        work->shape.stride[it->axis[it->rungs++] = (uint8_t)longest] *= REFINEMENT;
        follow_strides(work);
        ladder->states[it->rungs] = state_count(&work->shape);
    }
}

static void write_terms(Ladder *ladder) {
    const Engine *engine = ladder->engine;
    const Method *method = &ladder->period->method;
    ladder->script = (Script){.rule = RULE_BELLMAN};
    ladder->script.iteration =
        (Iteration){.most_tol = engine->instance.tol,
                    .most_scale = ladder->row_scale > 0 ? ladder->row_scale : 1,
                    .scaled = !engine->instance.tol_given,
                    .row_error = period_leak(ladder->period),
                    .max_steps = engine->options.max_iterations,
                    .exact = method->exact,
                    .textbook = engine->options.textbook,
                    .chained = method->exact == SEARCH_DIVIDE && ladder->period->work.shape.controls == 1 &&
                               method->proof.reward_share == 0,
                    .unattended = !period_grids_need_host(ladder->period)};
}

static void write_routines(Ladder *ladder, const Routine *opening) {
    const PolicyIteration *planned = &ladder->engine->plan->iteration;
    const Routine *routine[ROUTINES] = {[OPEN] = opening,
                                        [APPLY_BELLMAN] = &planned->apply_bellman,
                                        [IMPROVE_POLICY] = &planned->improve_policy,
                                        [MEASURE_STEP] = &planned->measure_step,
                                        [MARK_DOOM] = &planned->mark_doom,
                                        [RECENTRE] = &planned->recentre,
                                        [EVALUATE_POLICY] = &planned->evaluate_policy,
                                        [DAMP] = &planned->damp,
                                        [CARRY] = &planned->carry,
                                        [CLOSE] = &planned->close};
    for (int r = 0; r < ROUTINES; r++)
        script_add(&ladder->script, *routine[r], 1);
}

/* Takes the bounds of the last run's steps into the history, and the last of them into the progress. */
static void record(Ladder *ladder, double seconds) {
    Engine *engine = ladder->engine;
    Solution *solution = &engine->solution;
    Iteration *it = &ladder->script.iteration;
    int64_t states = state_count(&ladder->period->work.shape);
    if (!it->recorded)
        return;
    for (int step = 0; step < it->recorded; step++) {
        solution->milestones -= solution->milestones == LONGEST_HISTORY;
        solution->history[solution->milestones++] = (Milestone){it->bound[step], ladder->states[it->rungs_then[step]]};
    }
    it->recorded = 0;
    engine->warm.magnitude = it->steps ? it->magnitude : -ladder->period->work.coarser.floor;
    if (!it->steps) /* they were those of the rung before */
        return;
    double ahead = (double)engine->instance.count / (double)states - 1;
    double share =
        log(it->first_remaining / it->verdict.remaining) / log(it->first_remaining / fmax(it->enough, it->tol));
    double left = share > 0 ? seconds / fmin(share, 1) * (fmax(1 - share, 0) + ahead) : NAN;
    engine->monitor.progress = (Progress){"value", it->steps, it->verdict.bound, left, NULL};
}

/* While a rung opens there is no W to wind up, and closing is short. */
static bool may_stop(const Script *script) {
    return script->routine != OPEN && script->routine != CARRY && !ladder_is_closing(script);
}

/* The back end may go on through later rungs too. */
static Status solve_rung(Ladder *ladder) {
    Period *period = ladder->period;
    double start = host_seconds();
    for (;;) {
        TRY(script_resume(&ladder->script, &period->work, period->backend, period->monitor));
        TRY(period_check_rewards(period, &ladder->script));
        record(ladder, host_seconds() - start);
        if (ladder->script.iteration.rungs) /* not sooner, since a card's first launch wants a free core */
            TRY(roofs_begin(period));
        if (ladder->script.state == SCRIPT_DONE)
            return OK;
        if (may_stop(&ladder->script))
            TRY(monitor_poll(period->monitor));
    }
}

double most_interrupted_states(const Engine *engine) {
    const Model *model = engine->model;
    double datasets = 2 + model->states + model->choices + model->definitions, cost = engine->period.work.search.cost;
    return fmax(fmin(fmin(0x1p22, 4e7 / datasets), engine->backend->pace / 100 / cost), 1e4);
}

/* Takes the solution to the grids that the workspace has just been given. */
static Status carry_over(Ladder *ladder) {
    Script script;
    TRY(period_follow_grids(ladder->period));
    return period_run(ladder->period, ladder->engine->plan->iteration.carry, SEARCH_CLIMB, &script);
}

/* Thins the longest axis, and then the next, until the states are few enough or the grids can be no shorter. */
static Status thin(Ladder *ladder, double most) {
    const GridShape *shape = &ladder->period->work.shape;
    while ((double)state_count(shape) > most) {
        int32_t factor = 2, n;
        int longest = longest_chosen(shape, &n);
        if (n < 4 * REFINEMENT)
            break;
        while (shape->states == 1 && (double)state_count(shape) > most * factor && n / factor >= 4 * REFINEMENT)
            factor *= 2;
        change_stride(&ladder->period->work, longest, shape->stride[longest] * factor, ladder->engine->warm.magnitude);
        TRY(carry_over(ladder));
    }
    return OK;
}

/* Brings an interrupted iterate to the full grids, or to the finest that can be saved at once. It gets a bound if one
 * more exact step on the full grids is quick, but none while states that have died are still to be marked in W. */
static Status wind_up(Ladder *ladder) {
    Period *period = ladder->period;
    const GridShape *shape = &period->work.shape;
    Iteration *it = &ladder->script.iteration;
    double most = most_interrupted_states(ladder->engine);
    int64_t before = state_count(shape);
    bool dying = it->died || ladder->script.reduced[REDUCED_DIED] > 0;
    Script script;
    it->verdict = verdict_of(INFINITY, false);
    bool fits = (double)period->instance->count <= most;
    most /= fits ? 1 : REFINEMENT; /* the finest grid is lost anyway */
    TRY(thin(ladder, most));
    while (it->rungs && (fits || (double)state_count(shape) * REFINEMENT <= most)) {
        refine_axis(&period->work, it->axis[--it->rungs], ladder->engine->warm.magnitude);
        TRY(carry_over(ladder));
    }
    bool moved = state_count(shape) != before, whole = state_count(shape) == period->instance->count;
    if (!whole || search_work(&period->work, it->exact) >= period->backend->pace / 4)
        return moved ? period_run(period, stages_improve(ladder->stages), SEARCH_CLIMB, &script) : OK;
    TRY(period_run(period, stages_bellman(ladder->stages), it->method = it->exact, &script));
    if (moved || !dying)
        iteration_judge(it, &period->work, script.reduced);
    return OK;
}

/* From the engine's guess, or else from 0. */
static Status open_iteration(Engine *engine, Routine *opening) {
    Arena scratch = {0};
    double *values;
    engine->period.work.doomed = false;
    Status status = engine->guess ? guess_resample(engine->guess, &engine->instance, &scratch, &values) : OK;
    if (status == OK && engine->guess)
        status = period_put_values(&engine->period, values);
    arena_free(&scratch);
    *opening = engine->guess ? stages_continuation(&engine->plan->stages) : routine_of(DO_CLEAR, ARRAY_W, ARRAY_W);
    *opening = routine_join(*opening, routine_of(DO_FORGET, 0, 0));
    return status;
}

static Status start(Ladder *ladder) {
    Engine *engine = ladder->engine;
    Period *period = ladder->period;
    const bool plain = !engine->guess && !engine->options.textbook, warm = plain && engine->warm.values;
    Routine opening = engine->plan->iteration.carry;
    engine->warm.values = false;
    write_terms(ladder);
    if (warm)
        change_stride(&period->work, 0, 1, engine->warm.magnitude);
    else
        follow_strides(&period->work);
    if (plain && !warm)
        plan_ladder(ladder);
    TRY(period_follow_grids(period));
    if (!warm)
        TRY(open_iteration(engine, &opening));
    write_routines(ladder, &opening);
    ladder_start_rung(&ladder->script.iteration, &period->work, engine->warm.magnitude, true, warm);
    script_begin(&ladder->script, &period->work, period->backend);
    return OK;
}

static Status climb_ladder(Ladder *ladder) {
    TRY(start(ladder));
    for (;;) {
        TRY(solve_rung(ladder));
        if (ladder_is_closing(&ladder->script))
            return OK;
        ladder_go_on(&ladder->script, &ladder->period->work);
        if (!ladder_is_closing(&ladder->script))
            TRY(period_follow_grids(ladder->period));
    }
}

static Status finish(Ladder *ladder, bool cancelled) {
    Engine *engine = ladder->engine;
    Solution *solution = &engine->solution;
    const Iteration *it = &ladder->script.iteration;
    if (cancelled)
        TRY(wind_up(ladder));
    engine->warm.magnitude = fmax(engine->warm.magnitude, it->magnitude);
    TRY(period_check_magnitude(ladder->period, engine->warm.magnitude));
    Script closing;
    if (cancelled)
        TRY(period_run(ladder->period, engine->plan->iteration.close, SEARCH_ALL, &closing));
    const double *sums = cancelled ? closing.sum : ladder->script.sum;
    double row_scale = ladder->period->work.shape.nz / sums[SUM_FINENESS], scale = fmin(it->scale, row_scale);
    engine->warm.values = true;
    ladder->again = !cancelled && !ladder->again && it->scaled && it->verdict.done && row_scale < 1 &&
                    it->verdict.remaining > RESOLVED * row_scale;
    ladder->row_scale = row_scale;
    if (ladder->again)
        return OK;
    if (!cancelled)
        TRY(period_find_ties(ladder->period, it->verdict.bound, scale, &solution->tied));
    if (state_count(&ladder->period->work.shape) < engine->instance.count) {
        log_warning(engine->log,
                    "so that it can be saved at once, the interrupted result is on thinner grids, of %s states",
                    word_count((double)state_count(&ladder->period->work.shape)).s);
        TRY(period_keep_grids(ladder->period));
    }
    double sum = solution_add_summary(solution, &ladder->period->work.shape, sums);
    solution->exists = true;
    solution->iterations = it->final ? it->steps : 0;
    solution->error_bound = it->verdict.bound;
    bool stuck = is_stuck(it, &ladder->period->work), near = it->verdict.in_noise || it->verdict.bound <= it->most_tol;
    solution->converged = !cancelled && (it->verdict.done || (stuck && near));
    solution->tol = solution->converged ? fmax(it->tol, fmin(it->verdict.bound, it->most_tol))
                    : it->tol > 0       ? it->tol
                                        : it->most_tol;
    solution->unresolved = it->verdict.remaining / scale;
    solution->magnitude = it->magnitude;
    solution->shift = it->verdict.shift * (engine->plan->motion.varies ? ladder->period->work.modulus : 1);
    solution->value_mean = sum / (double)(engine->instance.count - solution->doomed) + solution->shift;
    return OK;
}

/* What is left is short, and must not be cut off. */
static Status finish_unwatched(Ladder *ladder, bool cancelled) {
    Monitor none = {0};
    ladder->period->monitor = &none;
    Status status = finish(ladder, cancelled);
    ladder->period->monitor = &ladder->engine->monitor;
    return status;
}

static Ladder full_grids(Engine *engine) {
    return (Ladder){engine, &engine->period, &engine->plan->stages, .states = {engine->instance.count}};
}

Status thin_fixed_point(Engine *engine) {
    Solution *solution = &engine->solution, whole = *solution;
    Ladder ladder = full_grids(engine);
    ladder.script.iteration = (Iteration){.most_tol = engine->instance.tol,
                                          .row_error = period_leak(&engine->period),
                                          .exact = engine->period.method.exact};
    *solution = (Solution){.arena = whole.arena,
                           .periods = 1,
                           .trials = whole.trials,
                           .exactness = whole.exactness,
                           .mass_residual = NAN,
                           .history = whole.history,
                           .milestones = whole.milestones};
    memcpy(solution->residual, whole.residual, sizeof whole.residual);
    return finish_unwatched(&ladder, true);
}

Status solve_fixed_point(Engine *engine) {
    Solution *solution = &engine->solution;
    Period *period = &engine->period;
    Ladder ladder = full_grids(engine);
    NEW_ROOM(&solution->arena, solution->history, LONGEST_HISTORY, engine->log);
    TRY(check_choice_indices(period));
    TRY(period_bind(period));
    exactness_note(&solution->exactness, &period->method);
    TRY(check_demands(period));
    TRY(period_discount(period));
    if (period->work.modulus + period_leak(period) >= 1 && engine->plan->motion.varies)
        return solve_unproved(engine);
    Status status;
    do { /* a constant that differs between rows, as for permanent types, widens the scale but decides no choice */
        status = climb_ladder(&ladder);
        roofs_drop(period);
        if (status != OK && status != CANCELLED)
            return status;
        TRY(finish_unwatched(&ladder, status == CANCELLED));
    } while (ladder.again);
    if (status == OK && !solution->converged)
        return FAIL(engine->log, UNCONVERGED,
                    "not converged after %lld iteration%s: the error bound is %.3g, and tol is %.3g",
                    (long long)solution->iterations, solution->iterations == 1 ? "" : "s", solution->error_bound,
                    solution->tol);
    return status;
}
