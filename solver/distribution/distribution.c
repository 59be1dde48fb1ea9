#include "solver/distribution/distribution.h"

#include "solver/distribution/classes.h"
#include "solver/distribution/flow.h"
#include "solver/kernel/transfer.h"
#include "solver/model/markov.h"

#include <string.h>

enum {
    SMALL = 400,
    LARGEST_DIRECT = 6000
}; /* states for which elimination is quicker, and for which it is affordable */
static const double PROMISED_ERROR = 1e-9, STICKY = 1e-4;

typedef struct {
    Engine *engine;
    Flow flow;
    Arena scratch;
    double *mass;
    bool *recurrent;
} Census;

/* The long-run mass of each joint shock node. */
static Status shock_masses(Census *census, double **mass) {
    Instance *instance = &census->engine->instance;
    NEW(&census->scratch, *mass, instance->nz, instance->log);
    (*mass)[0] = 1;
    for (int64_t s = 0, nodes = 1; s < instance->model->shocks; nodes *= instance->size[SHOCK + s++]) {
        const double *own;
        int64_t n = instance->size[SHOCK + s];
        TRY(instance_stationary(instance, (int)s, &own));
        for (int64_t z = nodes * n - 1; z >= 0; z--)
            (*mass)[z] = (*mass)[z / n] * own[z % n];
    }
    return OK;
}

/* With one closed class any start will do, so take the last answer, with the shocks' marginal already right: the
 * slowest modes are often the shocks' own. A tilted start leans to the top of the grids instead. */
static Status choose_start(Census *census, bool tilted) {
    Engine *engine = census->engine;
    const Instance *instance = &engine->instance;
    double *mass = census->mass, *marginal;
    if (engine->solution.classes > 1) {
        for (int64_t state = 0; state < instance->count; state++)
            mass[state] = engine->solution.next[state] >= 0;
        markov_normalise(instance->count, mass);
        return OK;
    }
    TRY(shock_masses(census, &marginal));
    for (int64_t z = 0; z < instance->nz; z++) {
        double *row = mass + z * instance->nx;
        for (int64_t x = 0, state = z * instance->nx; x < instance->nx; x++, state++)
            row[x] = !census->recurrent[state] ? 0
                     : tilted                  ? (double)(x + 1) * (double)(x + 1)
                                               : (engine->last_mass ? engine->last_mass[state] : 0) + 1e-200;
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
static Status solve_directly(Census *census, const bool *held, int64_t n) {
    const Instance *instance = &census->engine->instance;
    int64_t nx = instance->nx, *state_of;
    int32_t *number;
    double *matrix, *mass;
    NEW(&census->scratch, state_of, n, instance->log);
    NEW(&census->scratch, number, instance->count, instance->log);
    NEW(&census->scratch, matrix, n * n, instance->log);
    NEW(&census->scratch, mass, n, instance->log);
    for (int64_t x = 0, i = 0; x < nx; x++)
        for (int64_t state = x; state < instance->count; state += nx)
            if (held[state])
                state_of[i] = state, mass[i] = 1, number[state] = (int32_t)i++;
    for (int64_t i = 0; i < n; i++)
        for (int64_t z = 0, x = census->engine->solution.next[state_of[i]]; z < instance->nz; z++)
            if (held[z * nx + x])
                matrix[i * n + number[z * nx + x]] = joint_probability(instance, state_of[i] / nx, z);
    TRY(markov_long_run(n, matrix, mass, instance->log));
    memset(census->mass, 0, (size_t)instance->count * sizeof *mass);
    for (int64_t i = 0; i < n; i++)
        census->mass[state_of[i]] = mass[i];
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

static Status iterate_from(Census *census, bool tilted, double *error) {
    int64_t count = census->engine->instance.count;
    TRY(choose_start(census, tilted));
    TRY(flow_put(&census->flow, 0, census->mass));
    TRY(krylov_long_run(&census->flow, error));
    TRY(flow_get(&census->flow, 0, census->mass));
    for (int64_t state = 0; state < count; state++) {
        if (!census->recurrent[state]) /* mass that drains too slowly to show in a residual has yet to pick a class */
            *error += fabs(census->mass[state]);
        census->mass[state] = census->recurrent[state] && census->mass[state] > 0 ? census->mass[state] : 0;
    }
    markov_normalise(count, census->mass);
    return OK;
}

/* Parts of one class may exchange mass too rarely for any residual to show it. Then the answer depends on the start,
 * which a second one reveals. */
static Status iterate(Census *census, double *error) {
    Engine *engine = census->engine;
    double *answer = census->mass, ignored, gap = 0;
    TRY(iterate_from(census, false, error));
    if (engine->provisional || engine->solution.classes > 1 || !(*error <= PROMISED_ERROR))
        return OK;
    NEW(&census->scratch, census->mass, engine->instance.count, engine->log);
    TRY(iterate_from(census, true, &ignored));
    for (int64_t state = 0; state < engine->instance.count; state++)
        gap += fabs(census->mass[state] - answer[state]);
    census->mass = answer;
    *error = gap / 2 <= *error ? *error : gap / 2;
    engine->solution.start_mattered = !(*error <= PROMISED_ERROR);
    return OK;
}

/* The L1 distance that one more period moves the answer. */
static Status measure_residual(Census *census) {
    Flow *flow = &census->flow;
    Masses *masses = &flow->job.masses;
    TRY(flow_put(flow, 0, census->mass));
    masses->from = 0, masses->to = masses->pushes = 1, masses->terms = 2;
    masses->weight[0] = -1, masses->weight[1] = 1;
    TRY(flow_run(flow, DO_PUSH | DO_COMBINE | DO_DOTS));
    census->engine->solution.mass_residual = flow->tally.sum[2];
    return OK;
}

static Status solve_stationary(Census *census, double *error) {
    Engine *engine = census->engine;
    Solution *solution = &engine->solution;
    const Instance *instance = &engine->instance;
    bool *held;
    NEW(&census->scratch, census->recurrent, instance->count, engine->log);
    NEW(&census->scratch, held, instance->count, engine->log);
    TRY(find_closed_classes(instance, solution->next, census->recurrent, &solution->classes));
    TRY(flow_set_policy(&census->flow, solution->next));
    int64_t n = 0;
    for (int64_t state = 0; state < instance->count; state++)
        n += held[state] = solution->classes > 1 ? solution->next[state] >= 0 : census->recurrent[state];
    bool direct = n <= (has_sticky_shock(instance) ? LARGEST_DIRECT / 2 : SMALL);
    if (!direct)
        TRY(iterate(census, error));
    if (direct || (!(*error <= PROMISED_ERROR) && n <= LARGEST_DIRECT)) {
        TRY(solve_directly(census, held, n));
        *error = 0;
    }
    if (!engine->last_mass)
        NEW(&engine->mass_arena, engine->last_mass, instance->count, engine->log);
    memcpy(engine->last_mass, census->mass, (size_t)instance->count * sizeof(double));
    return measure_residual(census);
}

/* Each state's initial value is split between its two neighbours on the grid. */
static Status initial_masses(Census *census) {
    const Instance *instance = &census->engine->instance;
    const Model *model = instance->model;
    double *marginal;
    TRY(shock_masses(census, &marginal));
    for (int corner = 0; corner < 1 << model->states; corner++) {
        double weight = 1;
        int64_t point = 0;
        for (int x = 0; x < model->states && weight > 0; x++) {
            const double *grid = instance->grid[STATE + x],
                         start = instance_value(instance, model->state[x].initial, grid[0]);
            int32_t n = instance->size[STATE + x], below = 0, upper = corner >> x & 1;
            while (below + 2 < n && grid[below + 1] <= start)
                below++;
            double share = n > 1 ? fmin((start - grid[below]) / (grid[below + 1] - grid[below]), 1) : 0;
            weight *= upper ? share : 1 - share;
            point = point * n + below + upper;
        }
        for (int64_t z = 0; z < instance->nz && weight > 0; z++)
            census->mass[z * instance->nx + point] = weight * marginal[z];
    }
    for (int64_t state = 0; state < instance->count; state++)
        if (census->mass[state] > 0 && census->engine->solution.next[state] < 0)
            return FAIL(instance->log, BAD_INPUT, "%s: initial: some agents would start in a state of value -inf",
                        model->source);
    return OK;
}

static Status follow_cohort(Census *census) {
    Engine *engine = census->engine;
    Masses *masses = &census->flow.job.masses;
    int64_t count = engine->instance.count;
    TRY(initial_masses(census));
    TRY(flow_put(&census->flow, 0, census->mass));
    for (int t = 1; t < engine->instance.horizon; t++) {
        TRY(flow_set_policy(&census->flow, engine->solution.next + (t - 1) * count));
        masses->pushes = 1, masses->from = (t - 1) % 2, masses->to = t % 2;
        TRY(flow_run(&census->flow, DO_PUSH));
        TRY(flow_get(&census->flow, t % 2, census->mass + t * count));
        TRY(engine_poll(engine));
    }
    engine->solution.mass_residual = 0;
    return OK;
}

static Status average_aggregates(Census *census) {
    Engine *engine = census->engine;
    Solution *solution = &engine->solution;
    int64_t count = engine->instance.count;
    double *values, *means;
    NEW(&census->scratch, values, count, engine->log);
    NEW(&solution->arena, means, (int64_t)engine->model->aggregates * solution->periods, engine->log);
    for (int t = 0; t < solution->periods; t++)
        for (int a = 0; a < engine->model->aggregates; a++) {
            const double *mass = census->mass + t * count;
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

static Status take_census(Census *census) {
    Engine *engine = census->engine;
    Solution *solution = &engine->solution;
    double error = 0;
    NEW(&solution->arena, census->mass, solution->periods * engine->instance.count, engine->log);
    TRY(flow_open(&census->flow, engine, &census->scratch));
    engine->progress = (Progress){"distribution", 0, 1, NAN, NULL};
    TRY(engine->instance.horizon ? follow_cohort(census) : solve_stationary(census, &error));
    solution->mass = census->mass;
    TRY(average_aggregates(census));
    if (!(error <= PROMISED_ERROR))
        return FAIL(engine->log, UNCONVERGED,
                    "the distribution mixes too slowly to converge: its total error may be %.2g", error);
    return OK;
}

Status distribution_solve(Engine *engine) {
    Census census = {.engine = engine};
    Status status = take_census(&census);
    arena_free(&census.scratch);
    return status;
}
