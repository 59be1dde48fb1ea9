#include "solver/solve/distribution/distribution.h"

#include "solver/solve/distribution/start.h"
#include "solver/solve/distribution/stationary.h"
#include "solver/solve/footprint.h"

#include <string.h>

typedef struct {
    Engine *engine;
    Links links;
    Arena scratch;
    double *mass;
} DistributionSolve;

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

static Hash key_of_chain(const Instance *instance, const int32_t *next) {
    Hash key = hash_bytes((Hash){0}, next, (size_t)instance->count * sizeof *next);
    for (int s = 0; s < instance->model->shocks; s++) {
        size_t n = (size_t)instance->size[SHOCK + s];
        key = hash_bytes(key, instance->chain[s].transition, n * n * sizeof(double));
    }
    return key;
}

static Status solve_afresh(DistributionSolve *solve, const double *start, double *error) {
    Solution *solution = &solve->engine->solution;
    Stationary stationary = {&solve->links, solution->next, start, !solve->engine->provisional, .mass = solve->mass};
    Status status = stationary_solve(&stationary);
    solution->classes = stationary.classes.count;
    solution->start_mattered = stationary.start_mattered;
    *error = stationary.error;
    stationary_free(&stationary);
    return status;
}

static Status solve_stationary(DistributionSolve *solve, double *error) {
    Engine *engine = solve->engine;
    Solution *solution = &engine->solution;
    Remembered *known = engine->warm.distribution, latest = known[0];
    size_t bytes = (size_t)engine->instance.count * sizeof(double);
    Hash key = key_of_chain(&engine->instance, solution->next);
    if (!hash_equal(key, latest.key)) /* the older is the one to use, or else to replace */
        known[0] = known[1], known[1] = latest;
    bool same = known->mass && hash_equal(key, known->key);
    if (same && engine->provisional) {
        memcpy(solve->mass, known->mass, bytes);
        solution->classes = known->classes;
        return OK;
    }
    TRY(links_set_policy(&solve->links, solution->next));
    TRY(monitor_poll(&engine->monitor));
    TRY(solve_afresh(solve, same ? known->mass : latest.mass, error));
    if (!known->mass)
        NEW(&engine->warm.arena, known->mass, engine->instance.count, engine->log);
    memcpy(known->mass, solve->mass, bytes);
    known->key = *error <= PROMISED_ERROR ? key : (Hash){0};
    known->classes = solution->classes;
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
    TRY(links_open(&solve->links, &engine->period, LINK_VECTORS, true, &solve->scratch));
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
