#include "solver/solve/solution.h"

#include "solver/kernel/summary.h"
#include "solver/solve/engine.h"
#include "solver/solve/policy.h"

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

static Status evaluate(Engine *engine, int node, int t, int64_t first, int64_t count, double *values, Arena *scratch) {
    int32_t *next, *choice = NULL;
    instance_set_period(&engine->instance, t);
    NEW(scratch, next, count, engine->log);
    if (engine->instance.nh > 1)
        NEW(scratch, choice, count, engine->log);
    TRY(solution_policy(engine, t, first, count, next, choice));
    Policy policy = {next, choice, .expectation = engine->solution.expectation, t * engine->instance.count};
    for (int k = 0; k < engine->model->controls; k++)
        policy.control[k] = engine->solution.control[k] + policy.period_start + first;
    return policy_evaluate(&engine->period.environment, node, &policy, first, count, values);
}

Status solution_evaluate(Engine *engine, int node, int t, int64_t first, int64_t count, double *values) {
    Arena scratch = {0};
    Status status = evaluate(engine, node, t, first, count, values, &scratch);
    arena_free(&scratch);
    return status;
}

bool solution_chooses_end(const Engine *engine, int x, bool top, int64_t point) {
    const Solution *solution = &engine->solution;
    const Grid *state = &engine->model->state[x];
    int32_t n = engine->instance.size[STATE + x], end = top ? n - 1 : 0;
    if (state->continuous)
        return solution->control[state->control][point] == engine->instance.grid[STATE + x][end];
    return !law_given(&state->law) && solution->next[point] / next_step(&engine->period.work.shape, x) % n == end;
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
    for (int k = 0; k < engine->model->controls; k++)
        engine->instance.control[k] = engine->solution.control[k][t * engine->instance.count + state];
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
