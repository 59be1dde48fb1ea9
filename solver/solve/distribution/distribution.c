#include "solver/solve/distribution/distribution.h"

#include "solver/expr/lattice.h"
#include "solver/model/markov.h"
#include "solver/solve/distribution/cohort.h"
#include "solver/solve/distribution/moments.h"
#include "solver/solve/distribution/start.h"
#include "solver/solve/distribution/stationary.h"
#include "solver/solve/following.h"
#include "solver/solve/footprint.h"

#include <string.h>

typedef struct {
    Engine *engine;
    Links links;
    Lottery lottery;
    Arena scratch;
    double *mass;
} DistributionSolve;

/* The L1 distance that one more period moves the answer. */
static Status measure_residual(DistributionSolve *solve, Stationary *stationary) {
    Links *links = &solve->links;
    TRY(stationary_link(stationary));
    TRY(links_put(links, 0, solve->mass));
    links->work.shift = lottery_leavers(&solve->lottery, solve->mass);
    links->work.combination = (Combination){2, {-1, 1}};
    links_push(links, 0, 1, 1);
    links_combine(links, 1, true);
    TRY(links_run(links));
    solve->engine->solution.mass_residual = links->script.sum[2];
    return OK;
}

static Hash key_of_chain(const DistributionSolve *solve) {
    const Instance *instance = &solve->engine->instance;
    const Solution *solution = &solve->engine->solution;
    const Text *parts[] = {&solve->lottery.start, &solve->lottery.target, &solve->lottery.chance};
    Hash key = hash_bytes((Hash){0}, solution->next, (size_t)instance->count * sizeof *solution->next);
    for (int k = 0; k < 3 && solve->lottery.states; k++)
        key = hash_bytes(key, parts[k]->data, parts[k]->length);
    if (solution->entrants)
        key = hash_bytes(key, solution->entrants, (size_t)instance->count * sizeof(double));
    for (int s = 0; s < instance->model->shocks; s++) {
        size_t n = (size_t)instance->size[SHOCK + s];
        key = hash_bytes(key, instance_unforeseen(instance, s), n * n * sizeof(double));
    }
    return key;
}

/* A trial that only steers needs no margin for the error of its estimate. */
static double slack_of_trial(const Engine *engine) {
    return fmax(fmax(engine->sharpening, engine->laxity), 1) *
           (engine->provisional && engine->steers ? ESTIMATE_MARGIN : 1);
}

/* A trial that can start warm is never the answer: see engine_wants_details. */
static Status solve_afresh(DistributionSolve *solve, const double *start, double *error) {
    Engine *engine = solve->engine;
    Solution *solution = &engine->solution;
    Stationary stationary = {
        .links = &solve->links,
        .flows = {solution->next, solve->lottery.states ? &solve->lottery : NULL, solution->entrants},
        .start = start,
        .confirm = !engine->provisional,
        .precedent = &engine->warm.precedent,
        .slack = slack_of_trial(engine),
        .mass = solve->mass};
    Status status = stationary_solve(&stationary);
    solution->classes = stationary.classes.count;
    solution->start_mattered = stationary.start_mattered;
    *error = stationary.error;
    if (status == OK && !(engine->provisional && engine->warm.values))
        status = measure_residual(solve, &stationary);
    stationary_free(&stationary);
    return status;
}

/* The last distribution, moved on by as much of its last change as the search expects again. */
static Status predict(DistributionSolve *solve, const double *last, const double *before, const double **start) {
    const Engine *engine = solve->engine;
    double *mass;
    *start = last;
    if (!last || !before || engine->momentum == 0)
        return OK;
    NEW_ROOM(&solve->scratch, mass, engine->instance.count, engine->log);
    for (int64_t state = 0; state < engine->instance.count; state++)
        mass[state] = larger(last[state] + engine->momentum * (last[state] - before[state]), last[state] / 4);
    *start = mass;
    return OK;
}

static Status solve_stationary(DistributionSolve *solve, double *error) {
    Engine *engine = solve->engine;
    Solution *solution = &engine->solution;
    Remembered *known = engine->warm.distribution, latest = known[0];
    size_t bytes = (size_t)engine->instance.count * sizeof(double);
    TRY(following_find(engine, 0, true, 0, &solve->lottery));
    Hash key = key_of_chain(solve);
    if (!hash_equal(key, latest.key)) /* the older is the one to use, or else to replace */
        known[0] = known[1], known[1] = latest;
    bool same = known->mass && hash_equal(key, known->key);
    if (same && engine->provisional && known->error <= slack_of_trial(engine) * PROMISED_ERROR) {
        memcpy(solve->mass, known->mass, bytes);
        solution->classes = known->classes, *error = known->error;
        return OK;
    }
    TRY(monitor_poll(&engine->monitor));
    const double *start = known->mass;
    if (!same)
        TRY(predict(solve, latest.mass, known->mass, &start));
    TRY(solve_afresh(solve, start, error));
    if (!known->mass)
        NEW(&engine->warm.arena, known->mass, engine->instance.count, engine->log);
    memcpy(known->mass, solve->mass, bytes);
    known->key = key, known->error = *error;
    known->classes = solution->classes;
    return OK;
}

/* Where a state has no `initial` value, its even spread is over the points whose value is finite. */
Status distribution_enter(Engine *engine, double *mass) {
    const Instance *instance = &engine->instance;
    bool spread = false;
    for (int x = 0; x < engine->model->states; x++)
        spread |= !field_given(engine->model->state[x].initial);
    TRY(initial_masses(&engine->instance, mass));
    engine->solution.entrants = mass;
    for (const int32_t *next = engine->solution.next; next < engine->solution.next + instance->count;
         next += instance->nx, mass += instance->nx) {
        double kept = 0, lost = 0;
        for (int64_t x = 0; x < instance->nx; x++)
            *(next[x] < 0 ? &lost : &kept) += mass[x];
        if (lost > 0 && (!spread || kept == 0))
            return FAIL(engine->log, BAD_INPUT, "%s: initial: some agents would start in a state of value -inf",
                        engine->model->source);
        for (int64_t x = 0; x < instance->nx && lost > 0; x++)
            mass[x] *= next[x] < 0 ? 0 : (kept + lost) / kept;
    }
    return OK;
}

/* Makes period t's mass that of the survivors. If there are none, it is NaN from then on. */
static void count_survivors(DistributionSolve *solve, int t) {
    Engine *engine = solve->engine;
    int64_t count = engine->instance.count;
    double *alive = engine->solution.alive, *mass = solve->mass + t * count;
    alive[t] = alive[t - 1] * markov_normalise(count, mass);
    for (int64_t state = 0; state < (engine->instance.horizon - t) * count && !(alive[t] > 0); state++)
        mass[state] = NAN;
}

static Status follow_cohort(DistributionSolve *solve) {
    Engine *engine = solve->engine;
    Solution *solution = &engine->solution;
    int64_t count = engine->instance.count;
    if (field_given(engine->model->survival)) {
        NEW(&solution->arena, solution->alive, solution->periods, engine->log);
        solution->alive[0] = 1;
    }
    TRY(distribution_enter(engine, solve->mass));
    for (int t = 1; t < engine->instance.horizon && (!solution->alive || solution->alive[t - 1] > 0); t++) {
        TRY(following_push(engine, &solve->links, t - 1, solve->mass + (t - 1) * count, solve->mass + t * count));
        if (solution->alive)
            count_survivors(solve, t);
        TRY(monitor_poll(&engine->monitor));
    }
    solution->mass_residual = 0;
    return OK;
}

/* Points without mass do not count, whatever their value. */
static double mean_under(const double *mass, const double *values, int64_t count) {
    enum { CHAINS = 4, BLOCK = 8 * CHAINS };
    Total total = {0, 0};
    double wild = isnan(mass[0]) ? NAN : 0; /* infinities and NaN, which would turn the compensation to NaN */
    for (int64_t first = 0; first < count; first += BLOCK) {
        double part[CHAINS] = {0};
        for (int i = 0; i < BLOCK && first + BLOCK <= count; i += CHAINS)
            for (int k = 0; k < CHAINS; k++)
                part[k] += mass[first + i + k] * values[first + i + k];
        double sum = (part[0] + part[2]) + (part[1] + part[3]);
        if (first + BLOCK > count || !isfinite(sum)) {
            sum = 0;
            for (int64_t state = first; state < least(first + BLOCK, count); state++)
                sum += mass[state] > 0 ? mass[state] * values[state] : 0;
        }
        if (isfinite(sum))
            total_add(&total, sum);
        else
            wild += sum;
    }
    return total.sum + wild;
}

Status distribution_average(Engine *engine, Arena *scratch) {
    Solution *solution = &engine->solution;
    int64_t count = engine->instance.count;
    const bool puts_off = engine->provisional && engine->instance.horizon && !engine->moments_only;
    double *values, *means;
    solution->put_off = false;
    NEW(scratch, values, count, engine->log);
    NEW(&solution->arena, means, (int64_t)engine->model->aggregates * solution->periods, engine->log);
    for (int a = 0; a < engine->model->aggregates; a++) {
        bool wanted = !(engine->moments_only || puts_off) || model_reads_aggregate(engine->model, a);
        solution->put_off |= puts_off && !wanted;
        const int node = engine->model->aggregate[a].field.node;
        const bool ageless = solution->periods > 1 && !(engine->model->graph.node[node].uses & ~USES_TODAY);
        if (wanted && ageless)
            TRY(lattice_tabulate(&engine->period.environment, node, USES_TODAY, COMPILE_FAST, values));
        for (int t = 0; t < solution->periods; t++) {
            const double *mass = solution->mass + t * count;
            if (wanted && !ageless)
                TRY(solution_evaluate_under(engine, node, t, mass, values));
            means[a * solution->periods + t] = wanted ? mean_under(mass, values, count) : NAN;
        }
    }
    solution->aggregate = means;
    return OK;
}

Status distribution_catch_up(Engine *engine) {
    if (!engine->solution.exists || !engine->solution.put_off)
        return OK;
    Arena scratch = {0};
    Status status = distribution_average(engine, &scratch);
    arena_free(&scratch);
    engine->solution.exists = status == OK;
    return status == OK ? moments_for_conditions(engine) : status;
}

static Status find_distribution(DistributionSolve *solve) {
    Engine *engine = solve->engine;
    Solution *solution = &engine->solution;
    double error = 0;
    if (solution->balanced) {
        solution->mass = solution->balanced, solution->classes = 1;
        return distribution_average(engine, &solve->scratch);
    }
    NEW(&solution->arena, solve->mass, solution->periods * engine->instance.count, engine->log);
    TRY(engine->instance.horizon ? links_open_near(&solve->links, &engine->period, true, &solve->scratch)
                                 : links_open(&solve->links, &engine->period, LINK_VECTORS, true, &solve->scratch));
    engine->monitor.progress = (Progress){"distribution", 0, 1, NAN, NULL};
    if (engine->model->has_initial && !engine->instance.horizon) {
        NEW(&solution->arena, solution->entrants, engine->instance.count, engine->log);
        TRY(distribution_enter(engine, solution->entrants));
    }
    TRY(engine->instance.horizon ? follow_cohort(solve) : solve_stationary(solve, &error));
    solution->mass = solve->mass, solution->mass_error = error;
    TRY(distribution_average(engine, &solve->scratch));
    if (!(error <= slack_of_trial(engine) * PROMISED_ERROR))
        return FAIL(engine->log, UNCONVERGED,
                    "the distribution mixes too slowly to converge: its total error may be %.2g", error);
    return OK;
}

Status distribution_solve(Engine *engine) {
    if (cohort_stays(engine))
        return cohort_average(engine);
    TRY(solution_keep_policy(engine));
    DistributionSolve solve = {.engine = engine};
    Status status = find_distribution(&solve);
    lottery_free(&solve.lottery);
    arena_free(&solve.scratch);
    return status;
}
