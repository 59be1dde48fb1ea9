#include "solver/engine.h"

#include "solver/base/host.h"
#include "solver/distribution/distribution.h"
#include "solver/equilibrium/equilibrium.h"
#include "solver/footprint.h"
#include "solver/iterate.h"
#include "solver/stage.h"

Status engine_poll(Engine *engine) {
    const Monitor *monitor = &engine->monitor;
    return !monitor->keep_going || monitor->keep_going(monitor->context, &engine->progress) ? OK : CANCELLED;
}

void engine_drop_solution(Engine *engine) {
    if (engine->backend)
        engine->backend->operations->let_go(engine->backend);
    arena_free(&engine->stage.arena);
    arena_free(&engine->solution.arena);
    engine->solution = (Solution){.mass_residual = NAN, .residual = {NAN, NAN, NAN, NAN}};
    instance_free(&engine->instance);
}

static bool uses_expectation(const Model *model) {
    for (int i = 0; i < model->graph.count; i++)
        if (model->graph.node[i].op == OP_EXPECT)
            return true;
    return false;
}

static Status admit(Engine *engine) {
    Footprint bytes = footprint(&engine->instance, &engine->options);
    if (bytes.backend + bytes.host > engine->admitted)
        TRY(engine->backend->operations->admit(engine->backend, bytes.backend, bytes.host));
    engine->admitted = fmax(engine->admitted, bytes.backend + bytes.host);
    return OK;
}

static Status make_instance(Engine *engine, const double *override) {
    double start = host_seconds();
    engine_drop_solution(engine);
    Status status = instance_check(&engine->instance, engine->model, override, engine->log);
    if (status == OK)
        status = admit(engine);
    engine->too_large = status == MACHINE_FAULT;
    TRY(status);
    TRY(instance_build(&engine->instance));
    engine->solution.periods = engine->instance.horizon ? engine->instance.horizon : 1;
    engine->setup_seconds += host_seconds() - start;
    return OK;
}

Status engine_trial(Engine *engine, const double *override) {
    const Model *model = engine->model;
    Solution *solution = &engine->solution;
    TRY(make_instance(engine, override));
    TRY(stage_allocate(engine));
    engine->progress = (Progress){engine->instance.horizon ? "period" : "value", 0, INFINITY, NAN, NULL};
    Status status = engine->instance.horizon ? solve_horizon(engine) : solve_infinite(engine);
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
    if (model->distribution || uses_expectation(model)) {
        Status kept = solution_keep_policy(engine);
        solution->exists = kept == OK;
        TRY(kept);
    }
    if (status == OK && model->distribution) {
        status = distribution_solve(engine);
        solution->converged = status == OK;
    }
    return status;
}

/* Whether it matters that `states` states choose an end point. A distribution says who is there. Without one, a state
 * or two that stay at an end, where the rest move away from it, only show the policy being rounded to the grid. */
static bool is_pressure(const Engine *engine, int x, int32_t point, int64_t states) {
    const Solution *solution = &engine->solution;
    int32_t n = engine->instance.size[STATE + x], step = axis_step(&engine->job.level, x);
    if (!solution->mass)
        return states >= engine->instance.count / n || states > 1 + n / 10000;
    double mass = 0;
    for (int64_t i = 0; i < solution->periods * engine->instance.count; i++)
        mass += solution->mass[i] > 0 && solution->next[i] / step % n == point ? solution->mass[i] : 0;
    return mass > NOTICEABLE_MASS;
}

/* A lowest point at or below zero is taken for a borrowing limit, which is meant to bind. */
static void warn_of_ends(const Engine *engine) {
    const Instance *instance = &engine->instance;
    for (int x = 0; x < engine->model->states; x++)
        for (int top = 0; top < 2 && instance->size[STATE + x] >= SMALLEST_TRUE_GRID; top++) {
            int32_t point = top ? instance->size[STATE + x] - 1 : 0;
            double end = instance->grid[STATE + x][point];
            int64_t states = engine->solution.at_end[x][top];
            if (states && (top || end > 0) && is_pressure(engine, x, point, states))
                log_warning(engine->log,
                            "the policy presses on the %s end of the grid of %s (%.6g) in %s state%s; widen the grid "
                            "unless that limit is meant",
                            top ? "top" : "bottom", engine->model->state[x].name, end, word_count((double)states).s,
                            states == 1 ? "" : "s");
        }
}

static void warn(const Engine *engine) {
    const Solution *solution = &engine->solution;
    if (solution->doomed)
        log_warning(engine->log,
                    "%s of %s states have value -inf: every policy from them risks a state with no feasible choice",
                    word_count((double)solution->doomed).s,
                    word_count((double)(solution->periods * engine->instance.count)).s);
    if (solution->converged && solution->error_bound > engine->instance.tol)
        log_warning(engine->log,
                    "rounding in %s precision puts tol %.3g out of reach: every state has settled at its own rounding "
                    "level, and the error bound is %.3g",
                    engine->job.single ? "single" : "double", engine->instance.tol, solution->error_bound);
    if (solution->converged)
        warn_of_ends(engine);
}

Status engine_solve(Engine *engine, const double *override) {
    engine_drop_solution(engine);
    engine->too_large = false;
    Status status = engine->model->unknowns ? equilibrium_solve(engine, override) : engine_trial(engine, override);
    if (status == BAD_INPUT || status == MACHINE_FAULT)
        engine->solution.exists = false;
    if (!engine->solution.exists)
        return status;
    warn(engine);
    Status described = engine->solution.mass && status != CANCELLED ? distribution_describe(engine) : OK;
    engine->solution.exists = described == OK;
    return described == OK ? status : described;
}

void engine_forget(Engine *engine) {
    engine->warm = false;
    engine->last_mass = NULL;
    arena_free(&engine->mass_arena);
}

void engine_free(Engine *engine) {
    engine_drop_solution(engine);
    engine_forget(engine);
}
