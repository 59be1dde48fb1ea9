#include "solver/solution.h"

#include "solver/engine.h"
#include "solver/expr/lattice.h"

#include <string.h>

const char *solution_search(const Solution *solution) {
    if (solution->proved)
        return solution->checked || solution->exhaustive ? "proved monotone in some periods, exhaustive in others"
                                                         : "proved monotone";
    return solution->checked ? "guessed, then checked against all choices" : "exhaustive";
}

Status solution_values(Engine *engine, int t, int64_t first, int64_t count, double *values) {
    const Solution *solution = &engine->solution;
    if (solution->value) {
        memcpy(values, solution->value + t * engine->instance.count + first, (size_t)count * sizeof *values);
        return OK;
    }
    bool single = engine->job.single;
    size_t size = single ? sizeof(float) : sizeof(double);
    const char *from = (const char *)engine->job.values.spare + (size_t)first * size;
    TRY(engine->backend->operations->get(engine->backend, values, from, (size_t)count * size));
    for (int64_t i = count - 1; i >= 0 && single; i--) { /* widened in place, from the end */
        float narrow;
        memcpy(&narrow, (const char *)values + (size_t)i * size, sizeof narrow);
        values[i] = (float)(narrow + solution->shift);
    }
    for (int64_t i = 0; i < count && !single; i++)
        values[i] += solution->shift;
    return OK;
}

static Status fetch_indices(Engine *engine, const int32_t *host, const int32_t *held, int t, int64_t first,
                            int64_t count, int32_t *out) {
    size_t bytes = (size_t)count * sizeof *out;
    if (host)
        memcpy(out, host + t * engine->instance.count + first, bytes);
    else if (held)
        return engine->backend->operations->get(engine->backend, out, held + first, bytes);
    else
        memset(out, 0, bytes);
    return OK;
}

Status solution_policy(Engine *engine, int t, int64_t first, int64_t count, int32_t *next, int32_t *choice) {
    TRY(fetch_indices(engine, engine->solution.next, engine->job.values.next, t, first, count, next));
    return choice ? fetch_indices(engine, engine->solution.choice, engine->job.values.choice, t, first, count, choice)
                  : OK;
}

typedef struct {
    Lattice lattice;
    const Engine *engine;
    int64_t first, count, period_start;
    int32_t *next, *choice;
    double *values;
} Evaluation;

static void place_indices(Machine *machine, int variable, int variables, const int32_t *flat, int n) {
    for (int i = 0; i < n && variables; i++) {
        int32_t rest = flat[i] < 0 ? 0 : flat[i];
        for (int v = variable + variables - 1; v > variable; v--) {
            machine->at[v][i] = rest % machine->program->size[v];
            rest /= machine->program->size[v];
        }
        machine->at[variable][i] = rest;
    }
}

static void evaluate_task(void *context, int64_t task, int worker) {
    const Evaluation *job = context;
    const Model *model = job->engine->model;
    for (int64_t at = task * LATTICE_TASK; at < least((task + 1) * LATTICE_TASK, job->count); at += LANES) {
        int n = (int)least(LANES, job->count - at);
        Machine *machine = lattice_seek(&job->lattice, worker, job->first + at, n);
        place_indices(machine, NEXT, model->states, job->next + at, n);
        if (job->choice)
            place_indices(machine, CHOICE, model->choices, job->choice + at, n);
        machine->expectation = job->engine->solution.expectation;
        machine->first = job->period_start + job->first + at;
        const double *values = machine_run(machine, n);
        for (int i = 0; i < n; i++)
            job->values[at + i] = job->next[at + i] < 0 ? NAN : values[i];
    }
}

static Status evaluate(Engine *engine, Evaluation *job, int node, int t) {
    Pool *pool = engine->backend->pool;
    instance_set_period(&engine->instance, t);
    TRY(lattice_open(&job->lattice, &engine->instance, pool, node, USES_TODAY, -1, COMPILE_FAST));
    NEW(&job->lattice.arena, job->next, job->count, engine->log);
    if (engine->instance.nh > 1)
        NEW(&job->lattice.arena, job->choice, job->count, engine->log);
    TRY(solution_policy(engine, t, job->first, job->count, job->next, job->choice));
    pool_for(pool, tasks_for(job->count, LATTICE_TASK), evaluate_task, job);
    return OK;
}

Status solution_evaluate(Engine *engine, int node, int t, int64_t first, int64_t count, double *values) {
    Evaluation job = {
        .engine = engine, .first = first, .count = count, .period_start = t * engine->instance.count, .values = values};
    Status status = evaluate(engine, &job, node, t);
    lattice_close(&job.lattice);
    return status;
}

/* values = P values, shock by shock, skipping what cannot happen: it may be NaN. */
static void expect_shocks(const Instance *instance, double *values, double *work) {
    int64_t width = instance->count;
    for (int s = 0; s < instance->model->shocks; s++) {
        int64_t n = instance->size[SHOCK + s];
        width /= n;
        memset(work, 0, (size_t)instance->count * sizeof *work);
        for (int64_t row = 0; row < instance->count / width; row++)
            for (int64_t k = 0; k < n; k++) {
                double p = instance->chain[s].transition[row % n * n + k];
                const double *from = values + (row - row % n + k) * width;
                for (int64_t i = 0; i < width && p != 0; i++)
                    work[row * width + i] += p * from[i];
            }
        memcpy(values, work, (size_t)instance->count * sizeof *work);
    }
}

/* After the last period there is no policy, so only an expression of states and shocks has a value there. */
static Status evaluate_tomorrow(Engine *engine, int node, int t, double *values) {
    const Instance *instance = &engine->instance;
    if (!instance->horizon || t + 1 < instance->horizon)
        return solution_evaluate(engine, node, instance->horizon ? t + 1 : 0, 0, instance->count, values);
    if (!(engine->model->graph.node[node].uses & ~USES_TODAY))
        return lattice_tabulate(instance, engine->backend->pool, node, USES_TODAY, COMPILE_FAST, values);
    for (int64_t state = 0; state < instance->count; state++)
        values[state] = NAN;
    return OK;
}

static Status compute_expectation(Engine *engine, int node, double *tomorrow, double *work) {
    const Instance *instance = &engine->instance;
    Solution *solution = &engine->solution;
    double *mean;
    NEW(&solution->arena, mean, solution->periods * instance->count, engine->log);
    for (int t = 0; t < solution->periods; t++) {
        TRY(evaluate_tomorrow(engine, engine->model->graph.node[node].operand[0], t, tomorrow));
        expect_shocks(instance, tomorrow, work);
        const int32_t *next = solution->next + t * instance->count;
        for (int64_t row = 0; row < instance->count; row += instance->nx)
            for (int64_t state = row; state < row + instance->nx; state++)
                mean[t * instance->count + state] = next[state] < 0 ? NAN : tomorrow[row + next[state]];
    }
    solution->expectation[node] = mean;
    return OK;
}

Status solution_keep_policy(Engine *engine) {
    Solution *solution = &engine->solution;
    const Graph *graph = &engine->model->graph;
    int64_t count = engine->instance.count;
    if (!solution->next) {
        int32_t *next, *choice = NULL;
        NEW(&solution->arena, next, count, engine->log);
        if (engine->instance.nh > 1)
            NEW(&solution->arena, choice, count, engine->log);
        TRY(solution_policy(engine, 0, 0, count, next, choice));
        solution->next = next;
        solution->choice = choice;
    }
    double *work = NULL;
    for (int node = 0; node < graph->count; node++) {
        if (graph->node[node].op != OP_EXPECT)
            continue;
        if (!work) {
            NEW(&solution->arena, work, 2 * count, engine->log);
            NEW(&solution->arena, solution->expectation, graph->count, engine->log);
        }
        TRY(compute_expectation(engine, node, work, work + count));
    }
    return OK;
}
