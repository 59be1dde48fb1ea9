#include "solver/solve/distribution/distribution.h"

#include "solver/model/markov.h"
#include "solver/solve/distribution/classes.h"
#include "solver/solve/distribution/krylov.h"
#include "solver/solve/distribution/start.h"
#include "solver/solve/footprint.h"

#include <string.h>

enum {
    SMALL = 400,
    LARGEST_DIRECT = 6000
}; /* states for which elimination is quicker, and for which it is affordable */
static const double PROMISED_ERROR = 1e-9, STICKY = 1e-4;

typedef struct {
    Engine *engine;
    Links links;
    Arena scratch;
    double *mass;
    bool *recurrent;
} DistributionSolve;

/* With one closed class any start will do, so take the last answer, with the shocks' marginal already right: the
 * slowest modes are often the shocks' own. A tilted start leans to the top of the grids instead. */
static Status choose_start(DistributionSolve *solve, bool tilted) {
    Engine *engine = solve->engine;
    Instance *instance = &engine->instance;
    double *mass = solve->mass, *marginal;
    if (engine->solution.classes > 1) {
        for (int64_t state = 0; state < instance->count; state++)
            mass[state] = engine->solution.next[state] >= 0;
        markov_normalise(instance->count, mass);
        return OK;
    }
    NEW(&solve->scratch, marginal, instance->nz, engine->log);
    TRY(shock_masses(instance, marginal));
    for (int64_t z = 0; z < instance->nz; z++) {
        double *row = mass + z * instance->nx;
        for (int64_t x = 0, state = z * instance->nx; x < instance->nx; x++, state++)
            row[x] = !solve->recurrent[state] ? 0
                     : tilted                 ? (double)(x + 1) * (double)(x + 1)
                                              : (engine->warm.mass ? engine->warm.mass[state] : 0) + 1e-200;
        markov_normalise(instance->nx, row);
        for (int64_t x = 0; x < instance->nx; x++)
            row[x] *= fmax(marginal[z], 1e-50);
    }
    markov_normalise(instance->count, mass);
    return OK;
}

static double joint_probability(const Instance *instance, int64_t z, int64_t z_next) {
    double p = 1;
    for (int s = instance->model->shocks - 1; s >= 0; s--) {
        int64_t n = instance->size[SHOCK + s];
        p *= instance->chain[s].transition[z % n * n + z_next % n];
        z /= n, z_next /= n;
    }
    return p;
}

/* Over the n states that hold mass, numbered along the grid so that the matrix is banded. */
static Status solve_directly(DistributionSolve *solve, const bool *held, int64_t n) {
    const Instance *instance = &solve->engine->instance;
    int64_t nx = instance->nx, *state_of;
    int32_t *number;
    double *matrix, *mass;
    NEW(&solve->scratch, state_of, n, instance->log);
    NEW(&solve->scratch, number, instance->count, instance->log);
    NEW(&solve->scratch, matrix, n * n, instance->log);
    NEW(&solve->scratch, mass, n, instance->log);
    for (int64_t x = 0, i = 0; x < nx; x++)
        for (int64_t state = x; state < instance->count; state += nx)
            if (held[state])
                state_of[i] = state, mass[i] = 1, number[state] = (int32_t)i++;
    for (int64_t i = 0; i < n; i++)
        for (int64_t z = 0, x = solve->engine->solution.next[state_of[i]]; z < instance->nz; z++)
            if (held[z * nx + x])
                matrix[i * n + number[z * nx + x]] = joint_probability(instance, state_of[i] / nx, z);
    TRY(markov_long_run(n, matrix, mass, instance->log));
    memset(solve->mass, 0, (size_t)instance->count * sizeof *mass);
    for (int64_t i = 0; i < n; i++)
        solve->mass[state_of[i]] = mass[i];
    return OK;
}

/* Transitions this rare can hide a mode from any iteration. */
static bool has_sticky_shock(const Instance *instance) {
    for (int s = 0; s < instance->model->shocks; s++)
        for (int64_t i = 0, n = instance->size[SHOCK + s]; i < n; i++) {
            double leave = 0;
            for (int64_t j = 0; j < n; j++)
                leave += j == i ? 0 : instance->chain[s].transition[i * n + j];
            if (leave > 0 && leave <= STICKY)
                return true;
        }
    return false;
}

static Status iterate_from(DistributionSolve *solve, bool tilted, double *error) {
    int64_t count = solve->engine->instance.count;
    TRY(choose_start(solve, tilted));
    TRY(links_put(&solve->links, 0, solve->mass));
    TRY(krylov_long_run(&solve->links, error));
    TRY(links_get(&solve->links, 0, solve->mass));
    for (int64_t state = 0; state < count; state++) {
        if (!solve->recurrent[state]) /* mass that drains too slowly to show in a residual has yet to pick a class */
            *error += fabs(solve->mass[state]);
        solve->mass[state] = solve->recurrent[state] && solve->mass[state] > 0 ? solve->mass[state] : 0;
    }
    markov_normalise(count, solve->mass);
    return OK;
}

/* Parts of one class may exchange mass too rarely for any residual to show it. Then the answer depends on the start,
 * which a second one reveals. */
static Status iterate(DistributionSolve *solve, double *error) {
    Engine *engine = solve->engine;
    double *answer = solve->mass, ignored, gap = 0;
    TRY(iterate_from(solve, false, error));
    if (engine->provisional || engine->solution.classes > 1 || !(*error <= PROMISED_ERROR))
        return OK;
    NEW(&solve->scratch, solve->mass, engine->instance.count, engine->log);
    TRY(iterate_from(solve, true, &ignored));
    for (int64_t state = 0; state < engine->instance.count; state++)
        gap += fabs(solve->mass[state] - answer[state]);
    solve->mass = answer;
    *error = gap / 2 <= *error ? *error : gap / 2;
    engine->solution.start_mattered = !(*error <= PROMISED_ERROR);
    return OK;
}

/* The L1 distance that one more period moves the answer. */
static Status measure_residual(DistributionSolve *solve) {
    Links *links = &solve->links;
    TRY(links_put(links, 0, solve->mass));
    links->work.combination = (Combination){2, {-1, 1}};
    links_push(links, 0, 1, 1);
    links_combine(links, 1, true);
    TRY(links_run(links));
    solve->engine->solution.mass_residual = links->script.sum[2];
    return OK;
}

static Status solve_stationary(DistributionSolve *solve, double *error) {
    Engine *engine = solve->engine;
    Solution *solution = &engine->solution;
    const Instance *instance = &engine->instance;
    bool *held;
    NEW(&solve->scratch, solve->recurrent, instance->count, engine->log);
    NEW(&solve->scratch, held, instance->count, engine->log);
    TRY(find_closed_classes(instance, solution->next, solve->recurrent, &solution->classes));
    TRY(links_set_policy(&solve->links, solution->next));
    int64_t n = 0;
    for (int64_t state = 0; state < instance->count; state++)
        n += held[state] = solution->classes > 1 ? solution->next[state] >= 0 : solve->recurrent[state];
    bool direct = n <= (has_sticky_shock(instance) ? LARGEST_DIRECT / 2 : SMALL);
    if (!direct)
        TRY(iterate(solve, error));
    if (direct || (!(*error <= PROMISED_ERROR) && n <= LARGEST_DIRECT)) {
        TRY(solve_directly(solve, held, n));
        *error = 0;
    }
    if (!engine->warm.mass)
        NEW(&engine->warm.arena, engine->warm.mass, instance->count, engine->log);
    memcpy(engine->warm.mass, solve->mass, (size_t)instance->count * sizeof(double));
    return measure_residual(solve);
}

static Status follow_cohort(DistributionSolve *solve) {
    Engine *engine = solve->engine;
    int64_t count = engine->instance.count;
    TRY(initial_masses(&engine->instance, solve->mass));
    for (int64_t state = 0; state < count; state++)
        if (solve->mass[state] > 0 && engine->solution.next[state] < 0)
            return FAIL(engine->log, BAD_INPUT, "%s: initial: some agents would start in a state of value -inf",
                        engine->model->source);
    TRY(links_put(&solve->links, 0, solve->mass));
    for (int t = 1; t < engine->instance.horizon; t++) {
        TRY(links_set_policy(&solve->links, engine->solution.next + (t - 1) * count));
        links_push(&solve->links, (t - 1) % 2, t % 2, 1);
        TRY(links_run(&solve->links));
        TRY(links_get(&solve->links, t % 2, solve->mass + t * count));
        TRY(monitor_poll(&engine->monitor));
    }
    engine->solution.mass_residual = 0;
    return OK;
}

static Status average_aggregates(DistributionSolve *solve) {
    Engine *engine = solve->engine;
    Solution *solution = &engine->solution;
    int64_t count = engine->instance.count;
    double *values, *means;
    NEW(&solve->scratch, values, count, engine->log);
    NEW(&solution->arena, means, (int64_t)engine->model->aggregates * solution->periods, engine->log);
    for (int t = 0; t < solution->periods; t++)
        for (int a = 0; a < engine->model->aggregates; a++) {
            const double *mass = solve->mass + t * count;
            Total total = {0, 0};
            double wild = 0; /* infinities and NaN, which would turn the compensation to NaN */
            TRY(solution_evaluate(engine, engine->model->aggregate[a].field.node, t, 0, count, values));
            for (int64_t state = 0; state < count; state++)
                if (mass[state] > 0 && isfinite(values[state]))
                    total_add(&total, mass[state] * values[state]);
                else if (mass[state] > 0)
                    wild += values[state];
            means[a * solution->periods + t] = total.sum + wild;
        }
    solution->aggregate = means;
    return OK;
}

static Status find_distribution(DistributionSolve *solve) {
    Engine *engine = solve->engine;
    Solution *solution = &engine->solution;
    double error = 0;
    NEW(&solution->arena, solve->mass, solution->periods * engine->instance.count, engine->log);
    TRY(links_open(&solve->links, &engine->period, distribution_vectors(&engine->instance), true, &solve->scratch));
    engine->monitor.progress = (Progress){"distribution", 0, 1, NAN, NULL};
    TRY(engine->instance.horizon ? follow_cohort(solve) : solve_stationary(solve, &error));
    solution->mass = solve->mass;
    TRY(average_aggregates(solve));
    if (!(error <= PROMISED_ERROR))
        return FAIL(engine->log, UNCONVERGED,
                    "the distribution mixes too slowly to converge: its total error may be %.2g", error);
    return OK;
}

Status distribution_solve(Engine *engine) {
    DistributionSolve solve = {.engine = engine};
    Status status = find_distribution(&solve);
    arena_free(&solve.scratch);
    return status;
}
