#include "solver/solve/engine.h"

#include "solver/base/host.h"
#include "solver/model/lineage.h"
#include "solver/solve/distribution/distribution.h"
#include "solver/solve/distribution/moments.h"
#include "solver/solve/drivers.h"
#include "solver/solve/equilibrium/equilibrium.h"
#include "solver/solve/expectation.h"
#include "solver/solve/footprint.h"
#include "solver/solve/index_checks.h"
#include "solver/solve/recursion/ladder.h"
#include "solver/solve/schedule.h"
#include "solver/solve/warnings.h"

#include <string.h>

void engine_drop_solution(Engine *engine) {
    period_close(&engine->period);
    arena_free(&engine->solution.arena);
    arena_free(&engine->solution.handed);
    engine->solution = (Solution){engine->room, .mass_residual = NAN};
    for (int u = 0; u < MAX_UNKNOWNS; u++)
        engine->solution.residual[u] = NAN;
    instance_free(&engine->instance);
}

Status engine_admit(Engine *engine, const Instance *instance) {
    Footprint bytes = footprint(instance, &engine->options);
    Status status = bytes.backend + bytes.host > engine->admitted
                        ? engine->backend->operations->admit(engine->backend, bytes.backend, bytes.host)
                        : OK;
    engine->too_large = status == MACHINE_FAULT;
    TRY(status);
    engine->admitted = fmax(engine->admitted, bytes.backend + bytes.host);
    return OK;
}

static double thinned_points(const Engine *engine, const Instance *instance, int d, int thinning) {
    int variable = STATE + engine->plan->controls.axis[d];
    double n = instance->points[variable], fewest = engine->plan->controls.rank.axes > 1 ? 16 : 40;
    return grid_approximates(instance, variable) ? fmax(ceil((n - 1) / thinning) + 1, fmin(n, fewest)) : n;
}

int engine_most_thinning(const Engine *engine, const Instance *instance) {
    for (int thinning = 1;; thinning *= THINNING) {
        double gain = 1;
        for (int d = 0; d < engine->plan->controls.rank.axes; d++)
            gain *= thinned_points(engine, instance, d, thinning) /
                    thinned_points(engine, instance, d, thinning * THINNING);
        if (!(gain > 0.9 * THINNING) || thinning > 1 << 20)
            return thinning;
    }
}

static Status make_instance(Engine *engine, const double *override) {
    double start = host_seconds();
    Status status = instance_check_dated(&engine->instance, engine->model, override, engine->dating, engine->log);
    if (status == OK && engine->tomorrow)
        status = lineage_check_sizes(&engine->instance, engine->instance.like = &engine->first->instance);
    if (engine->finesse > 0) {
        engine->instance.tol_given &= engine->instance.tol < USUAL_TOL;
        engine->instance.tol = fmin(engine->instance.tol, engine->finesse * USUAL_TOL);
    }
    for (int d = 0; d < engine->plan->controls.rank.axes && engine->thinning > 1 && status == OK; d++)
        engine->instance.points[STATE + engine->plan->controls.axis[d]] =
            thinned_points(engine, &engine->instance, d, engine->thinning);
    for (int x = 0; x < engine->model->states && engine->rung; x++)
        if (engine->rung[x])
            engine->instance.points[NEXT + x] = engine->instance.points[STATE + x] = engine->rung[x];
    if (status == OK)
        status = engine_admit(engine, &engine->instance);
    engine->too_large = status == MACHINE_FAULT;
    TRY(status);
    engine->instance.shelf = &engine->plan->programs.tables;
    TRY(instance_build(&engine->instance));
    engine->solution.tol = engine->instance.tol;
    engine->solution.periods = engine->instance.horizon ? engine->instance.horizon : 1;
    engine->setup_seconds += host_seconds() - start;
    return OK;
}

static void forget_distributions(WarmStart *warm) {
    arena_free(&warm->arena);
    warm->distribution[0] = warm->distribution[1] = (Remembered){0};
    warm->precedent = (Precedent){.crawled = warm->precedent.crawled};
}

static Status open_period(Engine *engine) {
    engine->period = (Period){engine->plan,
                              &engine->instance,
                              &engine->options,
                              engine->backend,
                              &engine->monitor,
                              .work = engine->period.work,
                              .tomorrow = engine->tomorrow ? &engine->tomorrow->instance : NULL};
    Status status = period_open(&engine->period, &engine->warm.values);
    if (status != OK || (!engine->warm.values && !engine->warm.knots[0]))
        engine_forget(engine);
    else if (!engine->warm.values) /* a thinner trial's V is still of use */
        forget_distributions(&engine->warm);
    return status;
}

static Status follow_policy(Engine *engine) {
    bool expects = model_followers(engine->model);
    Status status =
        (engine->model->distribution || expects) && !engine->solution.held ? solution_keep_policy(engine) : OK;
    if (status == OK && expects)
        status = expectations_compute(engine);
    engine->solution.exists = status == OK || status == UNCONVERGED;
    engine->solution.converged &= status == OK;
    return status;
}

/* No solve can start from a life cycle, so one that is too large is not worth keeping. */
static Status shrink_interrupted(Engine *engine) {
    Solution *solution = &engine->solution;
    if (!solution->exists || (double)(solution->periods * engine->instance.count) <= most_interrupted_states(engine))
        return CANCELLED;
    solution->exists = false;
    if (!engine->instance.horizon && !solution->menu) {
        TRY(thin_fixed_point(engine));
        TRY(follow_policy(engine));
    }
    return CANCELLED;
}

static Status solve_values(Engine *engine) {
    bool steps = engine->instance.horizon || engine->tomorrow;
    if (instance_recurses(&engine->instance) || (engine->tomorrow && !engine->model->controls))
        return steps ? solve_recursive_ages(engine) : solve_recursive_fixed_point(engine);
    if (engine->model->controls)
        return steps ? solve_continuous_ages(engine) : solve_continuous_fixed_point(engine);
    return steps ? solve_ages(engine) : solve_fixed_point(engine);
}

static Status find_policy(Engine *engine) {
    const Model *model = engine->model;
    Solution *solution = &engine->solution;
    TRY(ladder_find_start(engine));
    TRY(open_period(engine));
    engine->monitor.progress = (Progress){engine->instance.horizon ? "period" : "value", 0, INFINITY, NAN, NULL};
    Status status = solve_values(engine);
    engine->guess = NULL;
    if (!solution->exists)
        return status;
    if (solution->doomed == solution->periods * engine->instance.count) {
        solution->exists = false;
        return FAIL(
            engine->log, BAD_INPUT,
            "%s: every state has value -inf: whatever is chosen, a state with no feasible choice may be reached",
            model->source);
    }
    if (status == OK && model->controls && !model->forecasts)
        TRY(check_policy_demands(engine));
    TRY(follow_policy(engine));
    if (status == OK && model->controls && model->forecasts) /* what is feasible then turns on E(...) */
        TRY(check_policy_demands(engine));
    return status;
}

Status engine_find_policy(Engine *engine, const double *override) {
    engine_drop_solution(engine);
    TRY(make_instance(engine, override));
    return find_policy(engine);
}

Status engine_trial(Engine *engine, const double *override) {
    TRY(engine_find_policy(engine, override));
    if (engine->model->distribution) {
        Status status = distribution_solve(engine);
        engine->solution.converged = status == OK;
        TRY(status);
    }
    return check_outcome_indices(engine);
}

/* A shock's next value is among tomorrow's nodes. */
Status engine_renumber(Engine *engine, const double *override) {
    instance_free(&engine->instance);
    TRY(make_instance(engine, override));
    TRY(lineage_check_points(&engine->instance, &engine->first->instance));
    for (int s = 0; s < engine->model->shocks; s++)
        engine->instance.grid[TOMORROW + s] = engine->tomorrow->instance.grid[SHOCK + s];
    return OK;
}

Status engine_step_back(Engine *engine, const double *override) {
    engine_drop_solution(engine);
    TRY(engine_renumber(engine, override));
    return find_policy(engine);
}

Status engine_describe(Engine *engine) {
    for (int t = 0; t < engine->solution.periods && engine->solution.converged && !engine->model->forecasts; t++)
        TRY(schedule_keep(engine, t));
    return engine->solution.mass ? distribution_describe(engine) : OK;
}

Status engine_solve(Engine *engine, const double *override) {
    engine_drop_solution(engine);
    engine->too_large = false;
    engine->sharpening = 1, engine->momentum = 0;
    Status status = engine->model->unknowns ? equilibrium_solve(engine, override) : engine_trial(engine, override);
    if ((status == OK || status == UNCONVERGED) && engine->solution.exists && engine->solution.aggregate) {
        Status measured = moments_for_result(engine);
        status = measured == OK ? status : measured;
        engine->solution.converged &= status == OK;
    }
    if (status == CANCELLED && (engine->instance.horizon || engine->solution.error_bound < INFINITY))
        status = shrink_interrupted(engine);
    if (status == BAD_INPUT || status == MACHINE_FAULT)
        engine->solution.exists = false;
    if (!engine->solution.exists)
        return status;
    if (status == CANCELLED)
        log_warning(engine->log, "the solve was interrupted, so this result is unfinished");
    warn_of_solution(engine);
    bool describes = status != CANCELLED && !engine->moments_only;
    Status described = describes ? warn_of_laws(engine) : OK;
    if (described == OK && describes)
        described = warn_of_missed_points(engine);
    if (described == OK && describes)
        described = engine_describe(engine);
    engine->solution.exists = described == OK;
    return described == OK ? status : described;
}

void engine_forget(Engine *engine) {
    arena_free(&engine->warm.arena);
    arena_free(&engine->warm.snapshot.arena);
    engine->warm = (WarmStart){0};
}

void engine_free(Engine *engine) {
    engine_drop_solution(engine);
    engine_forget(engine);
}
