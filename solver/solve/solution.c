#include "solver/solve/solution.h"

#include "solver/kernel/choose.h"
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

static void leave_unsolved(void *context, int64_t first, int64_t end, int stretch) {
    const Solution *solution = context;
    (void)stretch;
    for (int64_t i = first; i < end; i++)
        solution->value[i] = NAN, solution->next[i] = UNSEARCHED;
}

Status solution_open(Engine *engine) {
    Solution *solution = &engine->solution;
    int64_t total = solution->periods * engine->instance.count;
    NEW_ROOM(&solution->arena, solution->value, total, engine->log);
    NEW_ROOM(&solution->arena, solution->next, total, engine->log);
    if (engine->instance.nh > 1)
        NEW(&solution->arena, solution->choice, total, engine->log);
    for (int k = 0; k < engine->model->controls; k++)
        NEW(&solution->arena, solution->control[k], total, engine->log);
    pool_stretches(engine->backend->pool, total, leave_unsolved, solution);
    return OK;
}

static Copy values_copy(const Workspace *work, int64_t first, int64_t count, double *values) {
    const size_t size = work->single ? sizeof(float) : sizeof(double);
    return (Copy){values, (const char *)workspace_array(work, ARRAY_VALUE) + (size_t)first * size,
                  (size_t)count * size};
}

/* Floats are widened in place, from the end. */
static void finish_values(const Engine *engine, int64_t count, double *values) {
    const bool single = engine->period.work.single;
    const double shift = engine->solution.shift;
    for (int64_t i = count - 1; i >= 0 && single; i--) {
        float narrow;
        memcpy(&narrow, (const char *)values + (size_t)i * sizeof narrow, sizeof narrow);
        values[i] = (float)(narrow + shift);
    }
    for (int64_t i = 0; i < count && !single; i++)
        values[i] += shift;
}

/* No search writes the choice of a state that has no action. */
static void finish_policy(int64_t count, const int32_t *next, int32_t *choice) {
    for (int64_t i = 0; i < count && choice; i++)
        choice[i] = next[i] < 0 ? 0 : choice[i];
}

Fetch solution_fetch(const Engine *engine, double *values, int32_t *next, int32_t *choice) {
    const Workspace *work = &engine->period.work;
    const int64_t count = engine->instance.count;
    const size_t bytes = (size_t)count * sizeof *next;
    return (Fetch){{values_copy(work, 0, count, values), {next, work->next, bytes}, {choice, work->choice, bytes}},
                   choice ? 3 : 2};
}

void solution_fetched(const Engine *engine, const Fetch *fetch) {
    finish_values(engine, engine->instance.count, fetch->copy[0].host);
    finish_policy(engine->instance.count, fetch->copy[1].host, fetch->copy[2].host);
}

Status solution_values(Engine *engine, int t, int64_t first, int64_t count, double *values) {
    const Solution *solution = &engine->solution;
    if (solution->value) {
        memcpy(values, solution->value + t * engine->instance.count + first, (size_t)count * sizeof *values);
        return OK;
    }
    const Copy copy = values_copy(&engine->period.work, first, count, values);
    TRY(engine->backend->operations->get(engine->backend, &copy, 1));
    finish_values(engine, count, values);
    return OK;
}

static Status fetch_indices(Engine *engine, const int32_t *host, const int32_t *held, int t, int64_t first,
                            int64_t count, int32_t *out) {
    size_t bytes = (size_t)count * sizeof *out;
    if (host)
        memcpy(out, host + t * engine->instance.count + first, bytes);
    else if (held)
        return backend_get(engine->backend, out, held + first, bytes);
    else
        memset(out, 0, bytes);
    return OK;
}

Status solution_policy(Engine *engine, int t, int64_t first, int64_t count, int32_t *next, int32_t *choice) {
    TRY(fetch_indices(engine, engine->solution.next, engine->period.work.next, t, first, count, next));
    if (choice)
        TRY(fetch_indices(engine, engine->solution.choice, engine->period.work.choice, t, first, count, choice));
    finish_policy(count, next, choice);
    return OK;
}

Menu solution_policy_menu(const Engine *engine, int t) {
    const Solution *solution = &engine->solution;
    int64_t before = t * engine->instance.count;
    Menu menu = {engine->instance.count, before, .next = solution->next + before,
                 .choice = solution->choice ? solution->choice + before : NULL};
    for (int k = 0; k < engine->model->controls; k++)
        menu.control[k] = solution->control[k] + before;
    return menu;
}

Menu solution_menu(const Engine *engine, int t) {
    return engine->solution.menu ? engine->solution.menu[t] : solution_policy_menu(engine, t);
}

int64_t solution_options(const Engine *engine) {
    Menu last = solution_menu(engine, engine->solution.periods - 1);
    return last.before + last.count;
}

int64_t solution_longest_menu(const Engine *engine) {
    int64_t longest = engine->instance.count;
    for (int t = 0; t < engine->solution.periods && engine->solution.menu; t++)
        longest = engine->solution.menu[t].count > longest ? engine->solution.menu[t].count : longest;
    return longest;
}

static Status average(Engine *engine, int node, int t, int64_t first, int64_t count, double *values, Arena *scratch) {
    const Menu *menu = &engine->solution.menu[t];
    int64_t options = menu->start[first + count] - menu->start[first];
    double *each;
    NEW(scratch, each, options, engine->log);
    TRY(menu_evaluate(menu, &engine->period.environment, node, engine->solution.expectation, menu->start[first],
                      options, each));
    menu_average(menu, first, count, each, values);
    return OK;
}

static Status evaluate(Engine *engine, int node, int t, int64_t first, int64_t count, const double *mass,
                       double *values, Arena *scratch) {
    const Solution *solution = &engine->solution;
    Policy policy = {.expectation = solution->expectation, .period_start = t * engine->instance.count, .mass = mass};
    int64_t at = policy.period_start + first;
    instance_set_period(&engine->instance, t);
    if (solution->menu && solution->menu[t].start &&
        engine->model->graph.node[node].uses & (USES_ACTION | USES_CONTROLS | USES_EXPECTATION))
        return average(engine, node, t, first, count, values, scratch);
    if (solution->next && !solution->choice) {
        policy.next = solution->next + at;
    } else {
        int32_t *next, *choice = NULL;
        NEW(scratch, next, count, engine->log);
        if (engine->instance.nh > 1)
            NEW(scratch, choice, count, engine->log);
        TRY(solution_policy(engine, t, first, count, next, choice));
        policy.next = next, policy.choice = choice;
    }
    for (int k = 0; k < engine->model->controls; k++)
        policy.control[k] = solution->control[k] + at;
    return policy_evaluate(&engine->period.environment, node, &policy, first, count, values);
}

Status solution_evaluate(Engine *engine, int node, int t, int64_t first, int64_t count, double *values) {
    Arena scratch = {0};
    Status status = evaluate(engine, node, t, first, count, NULL, values, &scratch);
    arena_free(&scratch);
    return status;
}

Status solution_evaluate_under(Engine *engine, int node, int t, const double *mass, double *values) {
    Arena scratch = {0};
    Status status = evaluate(engine, node, t, 0, engine->instance.count, mass, values, &scratch);
    arena_free(&scratch);
    return status;
}

/* In a form that vectorises. */
static int64_t count_equal(const double *x, int64_t count, double point) {
    enum { CHAINS = 8 };
    double part[CHAINS] = {0}, sum = 0;
    int64_t at = 0;
    for (; at + CHAINS <= count; at += CHAINS)
        for (int k = 0; k < CHAINS; k++)
            part[k] += x[at + k] == point ? 1 : 0;
    for (; at < count; at++)
        sum += x[at] == point;
    for (int k = 0; k < CHAINS; k++)
        sum += part[k];
    return (int64_t)sum;
}

int64_t solution_at_end(const Engine *engine, int x, bool top, int64_t first, int64_t count) {
    const Solution *solution = &engine->solution;
    const Grid *state = &engine->model->state[x];
    int32_t n = engine->instance.size[STATE + x], end = top ? n - 1 : 0;
    int32_t step = next_step(&engine->period.work.shape, x);
    if (state->continuous)
        return count_equal(solution->control[state->control] + first, count, engine->instance.grid[STATE + x][end]);
    const int32_t *next = solution->next + first;
    int64_t found = 0;
    if (law_given(&state->law))
        return 0;
    if (n == engine->period.work.shape.nn)
        for (int64_t at = 0; at < count; at++)
            found += next[at] == end;
    else
        for (int64_t at = 0; at < count; at++)
            found += next[at] >= 0 && next[at] / step % n == end;
    return found;
}

/* Over states or, given their menu, over options. */
static Status add_draws(Engine *engine, int node, int t, const Menu *menu, int64_t first, int64_t count, double *values,
                        Arena *scratch) {
    Environment *environment = &engine->period.environment;
    Uses ahead = engine->model->graph.node[node].uses & USES_AHEAD;
    double *term;
    NEW(scratch, term, ahead ? count : 0, engine->log);
    instance_set_period(&engine->instance, t);
    for (int64_t draw = 0; draw < (int64_t)instance_points(&engine->instance, ahead); draw++) {
        double *out = draw ? term : values;
        place_variables(engine->instance.size, ahead, draw, environment->draw);
        TRY(menu ? menu_evaluate(menu, environment, node, engine->solution.expectation, first, count, out)
                 : solution_evaluate(engine, node, t, first, count, out));
        for (int64_t i = 0; i < count && draw; i++)
            values[i] += term[i];
    }
    return OK;
}

Status solution_expect(Engine *engine, int node, int t, int64_t first, int64_t count, double *values) {
    Arena scratch = {0};
    Status status = add_draws(engine, node, t, NULL, first, count, values, &scratch);
    arena_free(&scratch);
    return status;
}

Status solution_by_option(Engine *engine, int node, int t, double *values) {
    Arena scratch = {0};
    Menu menu = solution_menu(engine, t);
    Status status = add_draws(engine, node, t, &menu, 0, menu.count, values, &scratch);
    arena_free(&scratch);
    return status;
}

typedef struct {
    double sum, magnitude;
    int64_t doomed, at_end[MAX_AXES][2];
} Tally;

typedef struct {
    const Engine *engine;
    int64_t before;
    Tally part[MOST_STRETCHES];
} Tallying;

static void tally_stretch(void *context, int64_t first, int64_t end, int stretch) {
    enum { CHAINS = 4 }; /* of additions, which then overlap */
    Tallying *job = context;
    const Engine *engine = job->engine;
    const double *value = engine->solution.value + job->before;
    const int32_t *next = engine->solution.next + job->before;
    double sum[CHAINS] = {0}, size[CHAINS] = {0};
    Tally tally = {0};
    int64_t at = first;
    for (int64_t last = all_have_actions(next + first, end - first) ? end - CHAINS : -1; at <= last; at += CHAINS)
        for (int k = 0; k < CHAINS; k++)
            sum[k] += value[at + k], size[k] = larger(fabs(value[at + k]), size[k]);
    for (; at < end; at++) {
        double own = next[at] < 0 ? 0 : value[at];
        tally.doomed += next[at] < 0, *sum += own, *size = larger(fabs(own), *size);
    }
    for (int k = 0; k < CHAINS; k++)
        tally.sum += sum[k], tally.magnitude = larger(size[k], tally.magnitude);
    for (int x = 0; x < 2 * engine->model->states && !engine->moments_only; x++)
        tally.at_end[x / 2][x % 2] = solution_at_end(engine, x / 2, x % 2, job->before + first, end - first);
    job->part[stretch] = tally;
}

double solution_add_period(Engine *engine, int t) {
    Solution *solution = &engine->solution;
    Tallying job;
    double sum = 0;
    job.engine = engine, job.before = t * engine->instance.count;
    for (int k = pool_stretches(engine->backend->pool, engine->instance.count, tally_stretch, &job); k--;) {
        const Tally *part = &job.part[k];
        sum += part->sum, solution->doomed += part->doomed;
        solution->magnitude = larger(part->magnitude, solution->magnitude);
        for (int x = 0; x < 2 * engine->model->states; x++)
            solution->at_end[x / 2][x % 2] += part->at_end[x / 2][x % 2];
    }
    return sum;
}

void solution_point(Engine *engine, const Menu *menu, int64_t option, int32_t *at) {
    place_variables(engine->instance.size, USES_TODAY, menu_state(menu, option), at);
    place_variables(engine->instance.size, USES_AXES(NEXT), menu->next[option], at);
    place_variables(engine->instance.size, USES_AXES(CHOICE), menu->choice ? menu->choice[option] : 0, at);
    for (int k = 0; k < engine->model->controls; k++)
        engine->instance.control[k] = menu->control[k][option];
}

Status solution_keep_policy(Engine *engine) {
    Solution *solution = &engine->solution;
    const Cohort *cohort = &engine->period.work.cohort;
    int64_t count = solution->periods * engine->instance.count;
    int32_t *next, *choice = NULL;
    if (solution->next)
        return OK;
    for (int k = 0; k < cohort->controls && solution->held; k++) {
        NEW(&solution->arena, solution->control[k], count, engine->log);
        TRY(backend_get(engine->backend, solution->control[k], cohort->control + k * cohort->pitch,
                        (size_t)count * sizeof(double)));
    }
    NEW(&solution->arena, next, count, engine->log);
    if (engine->instance.nh > 1)
        NEW(&solution->arena, choice, count, engine->log);
    TRY(solution_policy(engine, 0, 0, count, next, choice));
    solution->next = next;
    solution->choice = choice;
    return OK;
}

Status solution_keep_all(Engine *engine) {
    double *value;
    TRY(solution_keep_policy(engine));
    if (engine->solution.value)
        return OK;
    NEW(&engine->solution.arena, value, engine->instance.count, engine->log);
    TRY(solution_values(engine, 0, 0, engine->instance.count, value));
    engine->solution.value = value;
    return OK;
}
