#include "solver/solve/expectation.h"

#include "solver/expr/lattice.h"
#include "solver/solve/following.h"
#include "solver/solve/footprint.h"
#include "solver/solve/overflow.h"

#include <float.h>
#include <string.h>

enum { PASSES_A_BLOCK = 16, BLOCKS_WITHOUT_GAIN = 100 };

typedef struct {
    Engine *engine;
    Links links;
    Arena scratch;
    Lottery lottery;
    int loaded;                      /* the period whose whole lottery is in hand, plus 1 */
    double *tomorrow, *spare, *term; /* by state */
    double *fresh;                   /* by option */
    bool warned;
    double change, size; /* the greatest in one pass, of the E(...) that close cycles */
} Expectations;

/* The checks of indices add some that the file did not write. */
static Expectation expectation_of(const Model *model, int node, const Expectation **listed) {
    if (*listed < model->expectation + model->expectations && (*listed)->node == node)
        return *(*listed)++;
    int x = model->graph.node[node].operand[0];
    return (Expectation){node, x, .last = model->graph.node[x].uses & ~(USES_TODAY | USES_AHEAD) ? NO_NODE : x};
}

/* Under the policy of another date, at the engine's own draw. */
static Status evaluate_in(Engine *date, const Engine *engine, int node, int t, double *values) {
    memmove(date->period.environment.draw, engine->period.environment.draw, sizeof date->period.environment.draw);
    return solution_evaluate(date, node, t, 0, engine->instance.count, values);
}

static Status evaluate_tomorrow(Engine *engine, int node, int t, bool ends, double *values) {
    const Instance *instance = &engine->instance;
    if (!ends)
        return evaluate_in(engine->tomorrow ? engine->tomorrow : engine, engine, node, instance->horizon ? t + 1 : 0,
                           values);
    if (node != NO_NODE)
        return lattice_tabulate(&engine->period.environment, node, USES_TODAY, COMPILE_FAST, values);
    for (int64_t state = 0; state < instance->count; state++)
        values[state] = NAN;
    return OK;
}

static Status warn_of_overflow(Expectations *job, int x, int t, bool ends) {
    Engine *engine = job->engine;
    if (job->warned || x == NO_NODE || !may_have_overflowed(engine->plan, x, job->tomorrow, engine->instance.count))
        return OK;
    TRY(evaluate_tomorrow(engine, engine->plan->forecasts.lost[x], t, ends, job->spare));
    return report_overflow(&engine->instance, &engine->period.environment, job->tomorrow, job->spare, false,
                           &job->warned);
}

/* Adds the mean of `tomorrow` to each option's sum. A back end's link has a row for each state, so one with several
 * options takes only its shocks' part. */
static Status add_draw(Expectations *job, const Menu *menu, int t, Uses fixed, double *sum) {
    Engine *engine = job->engine;
    instance_set_period(&engine->instance, t);
    if ((fixed || job->loaded != t + 1) && menu->start) {
        TRY(following_options(engine, t, false, fixed, &job->lottery));
        TRY(links_age(&job->links));
    } else if (fixed || job->loaded != t + 1) {
        TRY(following_find(engine, t, false, fixed, &job->lottery));
        TRY(following_load(engine, &job->links, t, &job->lottery));
    }
    job->loaded = fixed ? 0 : t + 1;
    TRY(links_expect(&job->links, !menu->start, job->tomorrow, job->spare, job->term));
    if (menu->start)
        lottery_add_means(&job->lottery, job->term, engine->backend->pool, sum);
    for (int64_t state = 0; state < menu->count && !menu->start; state++)
        sum[state] += menu->next[state] < 0 ? NAN : job->term[state];
    return OK;
}

/* A shock that is integrated out is no part of tomorrow's state, so each of its nodes takes its own share of the link.
 */
static Status expect(Expectations *job, Expectation e, int t, bool ends, const Menu *menu, double *mean) {
    Engine *engine = job->engine;
    const Instance *instance = &engine->instance;
    const Model *model = engine->model;
    int x = ends ? e.last : e.operand;
    Uses fixed = model->graph.node[e.operand].uses & USES_AHEAD;
    memset(job->fresh, 0, (size_t)menu->count * sizeof *job->fresh);
    for (int64_t draw = 0; draw < (int64_t)instance_points(instance, fixed); draw++) {
        place_variables(instance->size, fixed, draw, engine->period.environment.draw);
        TRY(evaluate_tomorrow(engine, x, t, ends, job->tomorrow));
        if (e.node <= model->expectation[model->expectations - 1].node)
            TRY(warn_of_overflow(job, x, t, ends));
        TRY(add_draw(job, menu, t, fixed, job->fresh));
    }
    for (int64_t option = 0; option < menu->count && e.recurs; option++)
        if (isfinite(job->fresh[option])) {
            job->change = fmax(job->change, fabs(job->fresh[option] - mean[option]));
            job->size = fmax(job->size, fabs(job->fresh[option]));
        }
    memcpy(mean, job->fresh, (size_t)menu->count * sizeof *mean);
    return OK;
}

/* To the next point of the state's grid; at the top, from the one before. */
static Status find_slope(Expectations *job, const Node *node, int t, double *slope) {
    const Instance *instance = &job->engine->instance;
    const double *grid = instance->grid[STATE + node->index], *x = job->spare;
    int64_t n = instance->size[STATE + node->index], step = axis_step(&job->links.work.shape, node->index);
    TRY(solution_evaluate(job->engine, node->operand[0], t, 0, instance->count, job->spare));
    for (int64_t state = 0; state < instance->count; state++) {
        int64_t i = state / step % n, from = i + 1 < n ? state : state - step;
        i = least(i, n - 2);
        slope[state] = n > 1 ? (x[from + step] - x[from]) / (grid[i + 1] - grid[i]) : NAN;
    }
    return OK;
}

/* The values of a node that the solution has as they are wanted; otherwise NULL. */
static const double *kept_values(const Engine *engine, int node) {
    const Solution *solution = &engine->solution;
    const Forecasts *forecasts = &engine->plan->forecasts;
    if (!solution->menu)
        return NULL;
    for (int k = 0; k < forecasts->count && solution->periods == 1; k++)
        if (node == forecasts->forecast[k].node)
            return solution->menu->forecast[k];
    return node == forecasts->value && !solution->menu->start ? solution->value : NULL;
}

/* Goes once through the nodes that follow the policy. In the `first` pass of a stationary model, a cycle starts as
 * it would after a last period. */
static Status tabulate_period(Expectations *job, int t, bool first) {
    Engine *engine = job->engine;
    const Model *model = engine->model;
    const Expectation *listed = model->expectation;
    const Menu menu = solution_menu(engine, t);
    for (int i = 0, forecast = 0; i < model->graph.count; i++) {
        const Node *node = &model->graph.node[i];
        if (!op_follows_policy(node->op) || (node->op == OP_VALUE && kept_values(engine, i)))
            continue;
        double *values = (double *)engine->solution.expectation[i] + menu.before;
        if (node->op == OP_BEFORE && !engine->first) {
            TRY(solution_by_option(engine, node->operand[0], t, values));
            continue;
        }
        if (node->op != OP_EXPECT) {
            TRY(node->op == OP_SLOPE    ? find_slope(job, node, t, job->term)
                : node->op == OP_BEFORE ? evaluate_in(engine->first, engine, node->operand[0], t, job->term)
                                        : solution_values(engine, t, 0, engine->instance.count, job->term));
            menu_spread(&menu, job->term, values);
            continue;
        }
        Expectation e = expectation_of(model, i, &listed);
        if (e.decides && !kept_values(engine, i))
            pool_copy(engine->backend->pool, values, menu.forecast[forecast++], (size_t)menu.count * sizeof *values);
        else if (!e.decides)
            TRY(expect(job, e, t, engine->instance.horizon ? t + 1 == engine->instance.horizon : first && e.recurs,
                       &menu, values));
    }
    return OK;
}

/* A cycle that the choice does not depend on, such as a present value, is iterated under the policy. */
static Status settle_cycles(Expectations *job) {
    Engine *engine = job->engine;
    double before = INFINITY, smallest = INFINITY;
    for (int stalled = 0; stalled < BLOCKS_WITHOUT_GAIN && job->size < 1e200;) {
        job->change = 0;
        for (int pass = 0; pass < PASSES_A_BLOCK; pass++) {
            TRY(tabulate_period(job, 0, false));
            TRY(monitor_poll(&engine->monitor));
        }
        double rate = pow(job->change / before, 1.0 / PASSES_A_BLOCK);
        if (job->change <= 8 * DBL_EPSILON * job->size ||
            (before < INFINITY && job->change <= (1 - rate) * engine->instance.tol * fmin(job->size, 1)))
            return OK;
        stalled = job->change < 0.99 * smallest ? 0 : stalled + 1;
        smallest = stalled ? smallest : job->change;
        before = job->change;
    }
    return FAIL(engine->log, UNCONVERGED,
                "a definition that depends on itself through E(...) has no limit: it grows without end, or cycles. "
                "Discount it, or give a \"horizon\"");
}

static Status expect_all(Expectations *job) {
    Engine *engine = job->engine;
    Solution *solution = &engine->solution;
    const Model *model = engine->model;
    bool cycles = false, wanted = false;
    NEW(&solution->arena, solution->expectation, model->graph.count, engine->log);
    for (int node = 0; node < model->graph.count; node++)
        if (op_follows_policy(model->graph.node[node].op) &&
            !(solution->expectation[node] = kept_values(engine, node))) {
            NEW(&solution->arena, solution->expectation[node], solution_options(engine), engine->log);
            wanted = true;
        }
    if (!wanted)
        return OK;
    NEW(&job->scratch, job->tomorrow, engine->instance.count, engine->log);
    NEW(&job->scratch, job->spare, engine->instance.count, engine->log);
    NEW(&job->scratch, job->term, engine->instance.count, engine->log);
    NEW(&job->scratch, job->fresh, solution_longest_menu(engine), engine->log);
    TRY(links_open(&job->links, &engine->period, LINK_VECTORS, false, &job->scratch));
    for (int t = solution->periods - 1; t >= 0; t--)
        TRY(tabulate_period(job, t, !engine->tomorrow));
    for (int e = 0; e < model->expectations; e++)
        cycles |= model->expectation[e].recurs && !model->expectation[e].decides;
    return cycles && !engine->instance.horizon && !engine->tomorrow && solution->converged ? settle_cycles(job) : OK;
}

/* An interrupted solve still has its definitions written, so only the iteration of a cycle is to be cancelled. */
Status expectations_compute(Engine *engine) {
    Expectations job = {.engine = engine};
    engine->period.monitor = &(Monitor){0};
    Status status = expect_all(&job);
    engine->period.monitor = &engine->monitor;
    lottery_free(&job.lottery);
    arena_free(&job.scratch);
    return status;
}
