#include "solver/solve/solution.h"

#include "solver/expr/lattice.h"
#include "solver/kernel/summary.h"
#include "solver/solve/engine.h"

#include <string.h>

double solution_add_summary(Solution *solution, const GridShape *shape, const double *sum) {
    solution->doomed += state_count(shape) - (int64_t)sum[SUM_FINITE];
    for (int k = 0; k < 2 * shape->states; k++)
        solution->at_end[k / 2][k % 2] += (int64_t)sum[SUM_AT_ENDS + k];
    return sum[SUM_VALUES];
}

Status solution_values(Engine *engine, int t, int64_t first, int64_t count, double *values) {
    const Solution *solution = &engine->solution;
    if (solution->value) {
        memcpy(values, solution->value + t * engine->instance.count + first, (size_t)count * sizeof *values);
        return OK;
    }
    bool single = engine->period.work.single;
    size_t size = single ? sizeof(float) : sizeof(double);
    const char *from = (const char *)workspace_array(&engine->period.work, ARRAY_VALUE) + (size_t)first * size;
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
    TRY(fetch_indices(engine, engine->solution.next, engine->period.work.next, t, first, count, next));
    if (choice)
        TRY(fetch_indices(engine, engine->solution.choice, engine->period.work.choice, t, first, count, choice));
    for (int64_t i = 0; i < count && choice; i++) /* no search writes the choice of a state that has no action */
        choice[i] = next[i] < 0 ? 0 : choice[i];
    return OK;
}

typedef struct {
    Lattice lattice;
    const Engine *engine;
    int64_t first, count, period_start;
    int32_t *next, *choice;
    double *values;
} Evaluation;

static void place_indices(Interpreter *interpreter, int variable, int variables, const int32_t *flat, int n) {
    for (int i = 0; i < n && variables; i++) {
        int32_t rest = flat[i] < 0 ? 0 : flat[i];
        for (int v = variable + variables - 1; v > variable; v--) {
            interpreter->at[v][i] = rest % interpreter->closure->size[v];
            rest /= interpreter->closure->size[v];
        }
        interpreter->at[variable][i] = rest;
    }
}

static void evaluate_task(void *context, int64_t task, int worker) {
    const Evaluation *job = context;
    const Model *model = job->engine->model;
    for (int64_t at = task * LATTICE_TASK; at < least((task + 1) * LATTICE_TASK, job->count); at += LANES) {
        int n = (int)least(LANES, job->count - at);
        Interpreter *interpreter = lattice_seek(&job->lattice, worker, job->first + at, n);
        place_indices(interpreter, NEXT, model->states, job->next + at, n);
        if (job->choice)
            place_indices(interpreter, CHOICE, model->choices, job->choice + at, n);
        interpreter->expectation = job->engine->solution.expectation;
        interpreter->first = job->period_start + job->first + at;
        const double *values = interpreter_run(interpreter, n);
        for (int i = 0; i < n; i++)
            job->values[at + i] = job->next[at + i] < 0 ? NAN : values[i];
    }
}

static Status evaluate(Engine *engine, Evaluation *job, int node, int t) {
    Pool *pool = engine->backend->pool;
    instance_set_period(&engine->instance, t);
    TRY(lattice_open(&job->lattice, &engine->period.environment, (Goal){node, NO_NODE, COMPILE_FAST, NULL}, USES_TODAY,
                     -1));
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

static Status add_draws(Engine *engine, int node, int t, int64_t first, int64_t count, double *term, double *values) {
    Uses ahead = engine->model->graph.node[node].uses & USES_AHEAD;
    for (int64_t draw = 0; draw < (int64_t)instance_points(&engine->instance, ahead); draw++) {
        place_variables(engine->instance.size, ahead, draw, engine->period.environment.draw);
        TRY(solution_evaluate(engine, node, t, first, count, draw ? term : values));
        for (int64_t i = 0; i < count && draw; i++)
            values[i] += term[i];
    }
    return OK;
}

Status solution_expect(Engine *engine, int node, int t, int64_t first, int64_t count, double *values) {
    Arena scratch = {0};
    double *term;
    NEW(&scratch, term, count, engine->log);
    Status status = add_draws(engine, node, t, first, count, term, values);
    arena_free(&scratch);
    return status;
}

Status solution_point(Engine *engine, int t, int64_t state, int32_t *at) {
    int32_t next, choice;
    TRY(solution_policy(engine, t, state, 1, &next, &choice));
    place_variables(engine->instance.size, USES_TODAY, state, at);
    place_variables(engine->instance.size, USES_AXES(NEXT), next, at);
    place_variables(engine->instance.size, USES_AXES(CHOICE), choice, at);
    return OK;
}

Status solution_keep_policy(Engine *engine) {
    Solution *solution = &engine->solution;
    int64_t count = engine->instance.count;
    int32_t *next, *choice = NULL;
    if (solution->next)
        return OK;
    NEW(&solution->arena, next, count, engine->log);
    if (engine->instance.nh > 1)
        NEW(&solution->arena, choice, count, engine->log);
    TRY(solution_policy(engine, 0, 0, count, next, choice));
    solution->next = next;
    solution->choice = choice;
    return OK;
}
