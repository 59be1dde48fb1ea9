#include "solver/solve/expectation.h"

#include "solver/expr/lattice.h"
#include "solver/solve/following.h"
#include "solver/solve/footprint.h"

typedef struct {
    Engine *engine;
    Links links;
    Arena scratch;
    Lottery lottery;
    double *tomorrow, *part, *term;
} Expectations;

/* After the last period there is no policy, so only an expression of states and shocks has a value there. */
static Status evaluate_tomorrow(Engine *engine, int node, int t, double *values) {
    const Instance *instance = &engine->instance;
    if (!instance->horizon || t + 1 < instance->horizon)
        return solution_evaluate(engine, node, instance->horizon ? t + 1 : 0, 0, instance->count, values);
    if (!(engine->model->graph.node[node].uses & ~(USES_TODAY | USES_AHEAD)))
        return lattice_tabulate(&engine->period.environment, node, USES_TODAY, COMPILE_FAST, values);
    for (int64_t state = 0; state < instance->count; state++)
        values[state] = NAN;
    return OK;
}

/* The link of sign * x, with NaN taken for -inf and +inf for 0: a link carries -inf just where it may follow. */
static Status apply_signed(Expectations *job, double sign, double *mean) {
    Links *links = &job->links;
    links->work.doomed = false;
    for (int64_t state = 0; state < job->engine->instance.count; state++) {
        double x = sign * job->tomorrow[state];
        job->part[state] = x == INFINITY ? 0 : isnan(x) ? -INFINITY : x;
        links->work.doomed |= job->part[state] == -INFINITY;
    }
    TRY(links_put(links, 0, job->part));
    links_apply(links, 0, 1);
    TRY(links_run(links));
    return links_get(links, 1, mean);
}

static Status expect_draw(Expectations *job, int node, int t, Uses fixed, double *mean) {
    Engine *engine = job->engine;
    int64_t count = engine->instance.count;
    const int32_t *next = engine->solution.next + t * count;
    bool wild = false;
    TRY(evaluate_tomorrow(engine, node, t, job->tomorrow));
    for (int64_t state = 0; state < count; state++)
        wild |= !(job->tomorrow[state] < INFINITY);
    TRY(following_find(engine, &job->links, t, fixed, &job->lottery));
    TRY(following_load(engine, &job->links, t, &job->lottery));
    TRY(apply_signed(job, 1, mean));
    if (wild)
        TRY(apply_signed(job, -1, job->part));
    for (int64_t state = 0; state < count; state++) {
        mean[state] += wild && job->part[state] == -INFINITY ? INFINITY : 0; /* NaN, if -inf may follow as well */
        mean[state] = next[state] < 0 ? NAN : mean[state];
    }
    return OK;
}

/* A shock that is integrated out is no part of tomorrow's state, so each of its nodes takes its own share of the link.
 */
static Status expect_period(Expectations *job, int node, int t, double *mean) {
    Engine *engine = job->engine;
    const Instance *instance = &engine->instance;
    Uses fixed = engine->model->graph.node[node].uses & USES_AHEAD;
    if (fixed && !job->term)
        NEW(&job->scratch, job->term, instance->count, engine->log);
    for (int64_t draw = 0; draw < (int64_t)instance_points(instance, fixed); draw++) {
        place_variables(instance->size, fixed, draw, engine->period.environment.draw);
        TRY(expect_draw(job, node, t, fixed, draw ? job->term : mean));
        for (int64_t state = 0; state < instance->count && draw; state++)
            mean[state] += job->term[state];
    }
    return OK;
}

/* To the next point of the state's grid; at the top, from the one before. */
static Status slope_period(Expectations *job, const Node *node, int t, double *slope) {
    const Instance *instance = &job->engine->instance;
    const double *grid = instance->grid[STATE + node->index], *x = job->part;
    int64_t n = instance->size[STATE + node->index], step = axis_step(&job->links.work.shape, node->index);
    TRY(solution_evaluate(job->engine, node->operand[0], t, 0, instance->count, job->part));
    for (int64_t state = 0; state < instance->count; state++) {
        int64_t i = state / step % n, from = i + 1 < n ? state : state - step;
        i = least(i, n - 2);
        slope[state] = n > 1 ? (x[from + step] - x[from]) / (grid[i + 1] - grid[i]) : NAN;
    }
    return OK;
}

static Status tabulate_period(Expectations *job, const Node *node, int t, double *values) {
    if (node->op == OP_VALUE)
        return solution_values(job->engine, t, 0, job->engine->instance.count, values);
    return node->op == OP_SLOPE ? slope_period(job, node, t, values) : expect_period(job, node->operand[0], t, values);
}

static Status expect_all(Expectations *job) {
    Engine *engine = job->engine;
    Solution *solution = &engine->solution;
    const Graph *graph = &engine->model->graph;
    int64_t count = engine->instance.count;
    NEW(&job->scratch, job->tomorrow, count, engine->log);
    NEW(&job->scratch, job->part, count, engine->log);
    NEW(&solution->arena, solution->expectation, graph->count, engine->log);
    TRY(links_open(&job->links, &engine->period, LINK_VECTORS, false, &job->scratch));
    for (int node = 0; node < graph->count; node++) {
        double *mean;
        if (!op_follows_policy(graph->node[node].op))
            continue;
        NEW(&solution->arena, mean, solution->periods * count, engine->log);
        for (int t = 0; t < solution->periods; t++)
            TRY(tabulate_period(job, &graph->node[node], t, mean + t * count));
        solution->expectation[node] = mean;
    }
    return OK;
}

/* An interrupted solve still has its definitions written, so this is not to be cancelled. */
Status expectations_compute(Engine *engine) {
    Expectations job = {.engine = engine};
    engine->period.monitor = &(Monitor){0};
    Status status = expect_all(&job);
    engine->period.monitor = &engine->monitor;
    lottery_free(&job.lottery);
    arena_free(&job.scratch);
    return status;
}
