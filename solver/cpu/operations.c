#include "solver/cpu/operations.h"

#include "solver/base/subnormals.h"
#include "solver/cpu/cpu.h"
#include "solver/cpu/refine.h"
#include "solver/kernel/harvest.h"
#include "solver/kernel/pointwise.h"
#include "solver/kernel/prices.h"
#include "solver/kernel/summary.h"

#include <string.h>

enum {
    TILE_NUMBERS = 16384,
    PREFETCHED_TILE_NUMBERS = 2048,
    WIDEST_TILE = 1024,
    CACHE_WAYS = 8,
    STATES_A_TASK = 4096,
    BAND = 4 * LANES,
    SMALLEST_SHARED_LOOP = 2048,
    NODES_A_PASS = 32,
    COST_OF_A_PASS = 16 /* at one state, in the units of a search for controls */
};

typedef struct Loop Loop;
typedef void LoopBody(const Loop *loop, int64_t first, int n, int worker);

struct Loop {
    const Cores *cores;
    const Workspace *work;
    Operation operation;
    Pass pass;
    bool rewarded;
    Drop *drop;
    int64_t first, end, each, band;
    LoopBody *body;
};

static void loop_task(void *context, int64_t task, int worker) {
    const Loop *loop = context;
    int64_t first = loop->first + task * loop->each;
    bool flush =
        loop->operation.code == DO_SPREAD || loop->operation.code == DO_GATHER || loop->operation.code == DO_COMBINE;
    unsigned mode = flush ? subnormals_flush() : 0;
    loop->body(loop, first, (int)least(loop->each, loop->end - first), worker);
    if (flush)
        subnormals_restore(mode);
}

/* Runs `body` on [first, end) in tasks of `each`. Waking threads for less `work` than this would cost time. */
static void share_out(Loop *loop, int64_t first, int64_t end, int64_t each, double work, LoopBody *body) {
    loop->first = first, loop->end = end, loop->each = each, loop->body = body;
    pool_for(work < SMALLEST_SHARED_LOOP ? NULL : loop->cores->pool, tasks_for(end - first, each), loop_task, loop);
}

static void band_task(void *context, int64_t task, int worker) {
    const Loop *loop = context;
    const int64_t nz = loop->work->shape.nz, nx = loop->work->shape.nx, row = task % nz * nx,
                  x = task / nz * loop->band;
    for (int64_t first = row + x, end = row + least(x + loop->band, nx); first < end; first += loop->each)
        loop->body(loop, first, (int)least(loop->each, end - first), worker);
}

/* Long rows are shared out by columns, as a product's are, so that a thread finds its states in its own cache. */
static void share_states_at(Loop *loop, int64_t each, int64_t band, double cost, LoopBody *body) {
    const GridShape *shape = &loop->work->shape;
    loop->each = each, loop->band = band, loop->body = body;
    if (shape->nx >= 2 * BAND)
        pool_for(loop->cores->pool, tasks_for(shape->nx, band) * shape->nz, band_task, loop);
    else
        share_out(loop, 0, state_count(shape), each, cost * (double)state_count(shape), body);
}

static void share_states(Loop *loop, int64_t each, LoopBody *body) { share_states_at(loop, each, BAND, 1, body); }

/* ---- One state at a time ---- */

/* The workspace is copied to a local, which stores cannot alias. */
#define STATE_BODY(name, statement)                                                                                    \
    static void name(const Loop *loop, int64_t state, int n, int worker) {                                             \
        const Workspace copy = *loop->work, *work = &copy;                                                             \
        const Operation operation = loop->operation;                                                                   \
        void *in = workspace_array(work, operation.in), *out = workspace_array(work, operation.out);                   \
        int32_t nx = work->shape.nx, z = (int32_t)(state / nx), x = (int32_t)(state % nx);                             \
        for ((void)worker, (void)in, (void)out; n--; state++, x = x + 1 < nx ? x + 1 : (z++, 0))                       \
            (statement);                                                                                               \
    }

STATE_BODY(pointwise_body, run_at_state(work, operation.code, operation.feed, in, out, z, x, NULL, work->single))
STATE_BODY(value_body, run_at_state(work, DO_VALUE, DO_NOTHING, in, out, z, x, NULL, work->single))
STATE_BODY(doom_body, take_worst_doom(work, in, out, z, x))
STATE_BODY(unpack_body, set_action(work, state, ((int32_t *)work->scratch)[state]))
STATE_BODY(operand_body, ((double *)out)[state] = operand_at(work, operation.in, z, x))

static void forecast_body(const Loop *loop, int64_t first, int n, int worker) {
    const Prices prices = *loop->work->prices;
    const double *mean = workspace_array(loop->work, loop->operation.in), discount = loop->work->discount;
    double *reduced = loop->cores->desk[worker].reduced, moved = reduced[REDUCED_CHANGED];
    for (int32_t inner = prices.leads.inner, z = (int32_t)(first / inner), i = (int32_t)(first % inner); n--;
         i = i + 1 < inner ? i + 1 : (z++, 0))
        moved = larger(reprice(&prices, loop->operation.out, mean, discount, z, i), moved);
    reduced[REDUCED_CHANGED] = moved;
}

static int64_t chunks_a_row(const GridShape *shape) { return tasks_for(shape->nx, SUM_CHUNK); }

/* Takes n chunks, none of which has more than one shock node. */
static void lottery_body(const Loop *loop, int64_t first, int n, int worker) {
    const Workspace *work = loop->work;
    double *out = workspace_array(work, loop->operation.out);
    (void)worker;
    for (int64_t chunk = first; chunk < first + n; chunk++) {
        int64_t z = chunk / chunks_a_row(&work->shape), x = chunk % chunks_a_row(&work->shape) * SUM_CHUNK;
        loop->cores->algebra->link(work, DO_GATHER, workspace_array(work, loop->operation.in), (int32_t)z, (int32_t)x,
                                   (int)least(SUM_CHUNK, work->shape.nx - x), out + z * work->shape.nx + x);
    }
}

static void refine_body(const Loop *loop, int64_t first, int n, int worker) {
    (void)worker;
    refine_block(loop->work, loop->drop, (int32_t)first, n);
}

/* One thread takes all the states, so that each sum has one order. */
static void scatter(const Workspace *work, Operation operation) {
    const double *mass = workspace_array(work, operation.in), *weight = work->future.weight;
    const int32_t *target = work->future.target;
    const int64_t count = state_count(&work->shape);
    double *out = memset(workspace_array(work, operation.out), 0, (size_t)count * sizeof *out);
    for (int32_t slot = 0; slot < work->future.slots; slot++, weight += count, target += count)
        for (int64_t state = 0; state < count; state++)
            if (mass[state] > 0 && weight[state] > 0)
                out[target[state]] += weight[state] * mass[state];
}

/* ---- Sums, by chunks whose order is fixed ---- */

static double *chunk_sums(const Loop *loop, int64_t first, int sums) {
    return (double *)loop->work->scratch + first / SUM_CHUNK * sums;
}

static void summary_body(const Loop *loop, int64_t first, int n, int worker) {
    const Workspace copy = *loop->work, *work = &copy;
    const void *values = workspace_array(work, loop->operation.in);
    const int sums = summary_sums(&work->shape);
    double *out = chunk_sums(loop, first, sums), sum[SUM_AT_ENDS] = {0};
    (void)worker;
    for (int64_t state = first; state < first + n; state++) {
        const double value = load_real(values, state, work->single);
        sum[SUM_VALUES] += value_term(SUM_VALUES, value), sum[SUM_FINITE] += value_term(SUM_FINITE, value);
    }
    for (int64_t z = first; z < least(first + n, work->shape.nz); z++)
        sum[SUM_FINENESS] += row_fineness(work, values, z, work->single);
    memcpy(out, sum, sizeof sum);
    for (int k = SUM_AT_ENDS; k < sums; k++) {
        const GridEnd end = grid_end(&work->shape, k);
        int count = 0;
        for (int64_t state = first; state < first + n; state++)
            count += is_at_end(end, work->next[state], end.first_axis);
        out[k] = count;
    }
}

static void combine_body(const Loop *loop, int64_t first, int n, int worker) {
    (void)worker;
    loop->cores->algebra->combine(loop->work, loop->operation, first, n,
                                  chunk_sums(loop, first, combination_sums(loop->operation)));
}

static void mix_body(const Loop *loop, int64_t first, int n, int worker) {
    (void)worker;
    loop->cores->algebra->mix(loop->work, first, n);
}

static void compare_body(const Loop *loop, int64_t first, int n, int worker) {
    (void)worker;
    loop->cores->algebra->compare(loop->work, first, n, chunk_sums(loop, first, compared_sums(&loop->work->smooth)));
}

static void harvest_body(const Loop *loop, int64_t first, int n, int worker) {
    const Workspace copy = *loop->work, *work = &copy;
    const int32_t step = axis_step(&work->shape, work->smooth.axis[0]), knots = work->smooth.size[work->smooth.axis[0]];
    int32_t count[HARVEST_SUMS] = {0}, i = (int32_t)(first / step % knots), left = step - (int32_t)(first % step);
    (void)worker;
    for (int64_t state = first; state < least(first + n, work->cohort.states); state++)
        harvest_state(work, state);
    for (int64_t state = first; state < first + n; state++) {
        UNROLLED
        for (int k = 0; k < HARVEST_SUMS; k++)
            count[k] += harvest_counts(work, k, state, i, step);
        if (!--left)
            left = step, i = i + 1 < knots ? i + 1 : 0;
    }
    for (int k = 0; k < HARVEST_SUMS; k++)
        chunk_sums(loop, first, HARVEST_SUMS)[k] = count[k];
}

static void weigh_body(const Loop *loop, int64_t first, int n, int worker) {
    const Cohort *cohort = &loop->work->cohort;
    const double *mass = workspace_array(loop->work, loop->operation.in);
    (void)worker;
    for (int k = 0; k < cohort->means; k++) {
        double sum = 0;
        for (int64_t state = first; state < first + n; state++)
            sum += kept_value(mass[state], cohort->term[k * cohort->states + state]);
        chunk_sums(loop, first, cohort->means)[k] = sum;
    }
}

static void add_up(Loop *loop, LoopBody *body, int sums, double *sum) {
    int64_t count = has_controls(loop->work) ? loop->work->smooth.states : state_count(&loop->work->shape);
    share_out(loop, 0, count, SUM_CHUNK, (double)count, body);
    for (int k = 0; k < sums; k++) {
        Total total = {0, 0};
        for (int64_t first = 0; first < loop->end; first += SUM_CHUNK)
            total_add(&total, chunk_sums(loop, first, sums)[k]);
        sum[k] = total.sum;
    }
}

/* ---- Searches ---- */

static void mark_body(const Loop *loop, int64_t first, int n, int worker) {
    const Workspace work = *loop->work;
    const Pass pass = loop->pass;
    int64_t line = first / pass.tasks;
    (void)worker;
    for (int32_t task = (int32_t)(first % pass.tasks); n--; task = task + 1 < pass.tasks ? task + 1 : (line++, 0))
        mark_place(&work, &pass, line, task);
}

static void search_body(const Loop *loop, int64_t first, int n, int worker) {
    const SearchLoops *searches = loop->cores->searches;
    Interpreter *interpreter = &loop->cores->interpreter[worker];
    double *reduced = loop->cores->desk[worker].reduced;
    if (loop->pass.method == SEARCH_CLIMB)
        searches->climb(loop->work, interpreter, first, n, loop->rewarded, loop->drop, reduced);
    else if (loop->pass.method == SEARCH_ALL && loop->each == LANES)
        searches->search_all(loop->work, interpreter, first, n, reduced);
    else
        searches->scan(loop->work, &loop->pass, interpreter, first, n, reduced);
}

static void reclimb_body(const Loop *loop, int64_t first, int n, int worker) {
    const Cores *cores = loop->cores;
    cores->searches->reclimb(loop->work, &cores->interpreter[worker], first, n, loop->drop,
                             cores->desk[worker].reduced);
}

static void record_body(const Loop *loop, int64_t first, int n, int worker) {
    const Workspace *work = loop->work;
    const Cohort *cohort = &work->cohort;
    const double *in = workspace_array(work, loop->operation.in), *output[MOST_OUTPUTS];
    Interpreter *interpreter = &loop->cores->interpreter[worker];
    if (cohort->means && !has_mass(in + first, n))
        return;
    for (int k = 0; k < cohort->controls; k++)
        interpreter->input[INPUT_CONTROL + k] = cohort->control + k * cohort->pitch + first;
    loop->cores->searches->record(work, interpreter, in, first, NULL, n, 0, state_count(&work->shape));
    interpreter_outputs(interpreter, output);
    for (int k = 0; k < cohort->means; k++)
        memcpy(cohort->term + k * cohort->states + first, output[term_output(work->shape.laws, k)],
               (size_t)n * sizeof(double));
}

static void optimise_body(const Loop *loop, int64_t first, int n, int worker) {
    Desk *desk = &loop->cores->desk[worker];
    loop->cores->searches->optimise(loop->work, &loop->cores->interpreter[worker], desk->buffer, first, n,
                                    desk->reduced);
}

/* A small mesh is shared out evenly, in whole vectors. */
static void optimise(Loop *loop) {
    Workspace work = *loop->work;
    const Search *search = &work.search;
    enter_substage(&work, loop->operation.out);
    if (search->last <= search->first)
        return;
    int64_t states = search->last - search->first, threads = pool_size(loop->cores->pool);
    int64_t tasks = tasks_for(states, threads * LANES) * threads;
    share_out(&(Loop){loop->cores, .work = &work}, search->first, search->last, tasks_for(states, 8 * tasks) * 8,
              (double)states * search->cost / COST_OF_A_PASS, optimise_body);
}

/* Few windows are wide ones, so threads take them in smaller lots. */
static void scan(Loop *loop, int64_t first, int64_t end, double work) {
    int64_t each = (end - first) / (4 * (int64_t)pool_size(loop->cores->pool));
    share_out(loop, first, end, each < 1 ? 1 : each > LANES / 4 ? LANES : each, work, search_body);
}

size_t drop_bytes(const Workspace *work, const Script *script) {
    const GridShape *shape = &work->shape;
    const bool keeps = script->rule == RULE_BELLMAN && work->search.guessed && shape->states == 1 && !shape->choices &&
                       !shape->laws && !work->single && !looks_ahead(work);
    return keeps ? (size_t)cpu_spare_bytes((double)shape->nz * shape->full[0]) : 0;
}

/* A grid's first search holds no rewards, so nothing outlasts the grid that it came from. */
static DropState drops_after(const Loop *loop) {
    if (loop->drop && loop->work->search.method == SEARCH_CLIMB)
        return FRESH_DROPS;
    return loop->drop && loop->rewarded && loop->cores->drops != NO_DROPS ? STALE_DROPS : NO_DROPS;
}

static void maximise(Loop *loop) {
    const Workspace *work = loop->work;
    const Search *search = &work->search;
    int64_t count = state_count(&work->shape);
    loop->pass = sole_pass(work);
    if (search->method == SEARCH_CLIMB && loop->drop && loop->rewarded && loop->cores->drops == FRESH_DROPS) {
        const int64_t band = least(greatest(work->shape.nx / 8, BAND), STATES_A_TASK);
        share_states_at(loop, band, band, 2, reclimb_body);
    } else if (search->method == SEARCH_CLIMB) {
        share_states_at(loop, LANES, BAND, 8.0 * work->shape.draws, search_body);
    } else if (search->method == SEARCH_VERIFY) {
        const int64_t verified = loop->pass.lines * loop->pass.tasks;
        share_out(loop, 0, verified, STATES_A_TASK, (double)verified, mark_body);
        scan(loop, 0, verified, 8.0 * (double)count);
    } else if (search->method != SEARCH_DIVIDE) {
        scan(loop, search->first, search->last,
             (double)(search->last - search->first) * action_count(&work->shape) * work->shape.draws);
    } else {
        for (int64_t other = search->first; other < search->last; other++)
            for (int64_t first = first_gap(work), gap = first; gap; gap = next_gap(work, gap)) {
                loop->pass = pass_of(work, (int32_t)other, gap, gap == first);
                scan(loop, 0, loop->pass.lines * loop->pass.tasks, 2.0 * (double)count);
            }
    }
}

/* ---- Products with the shocks' matrices ---- */

/* A product reads down a tile's columns. Rows a power of two apart would all fall in the same few sets of the cache,
 * so where there are more of them than its ways, the width is an odd number of units. */
static int64_t tile_width(const GridShape *shape) {
    int64_t numbers = outgrows_cache(shape) ? PREFETCHED_TILE_NUMBERS : TILE_NUMBERS;
    int64_t units = least(least(numbers / shape->nz, shape->nx / 8 + TILE_UNIT - 1), WIDEST_TILE) / TILE_UNIT;
    return (shape->nz > CACHE_WAYS ? units | 1 : greatest(units, 1)) * TILE_UNIT;
}

size_t desk_bytes(const Workspace *work) {
    size_t tile = 2 * (size_t)work->shape.nz * (size_t)tile_width(&work->shape) * sizeof(double);
    return has_controls(work) && tile < LANES * sizeof(Chooser) ? LANES * sizeof(Chooser) : tile;
}

/* Of a bare product, beside a pass: with few nodes, it takes less than bringing its numbers to another core. */
static double product_cost(const GridShape *shape) { return fmin((double)shock_nodes(shape) / NODES_A_PASS, 1); }

static void product_body(const Loop *loop, int64_t first, int n, int worker) {
    Desk *desk = &loop->cores->desk[worker];
    int32_t width = (int32_t)tasks_for(n, TILE_UNIT) * TILE_UNIT;
    Tile tile = {loop->work, loop->operation, desk->buffer, (int32_t)first, n, width, desk->reduced};
    loop->cores->algebra->product[loop->work->single](&tile);
}

static void join_reductions(const Cores *cores, double *reduced) {
    for (Desk *desk = cores->desk; desk < cores->desk + pool_size(cores->pool); desk++) {
        for (int entry = 0; entry < REDUCTIONS; entry++)
            reduced[entry] = reduction_join(entry, reduced[entry], desk->reduced[entry]);
        reductions_clear(desk->reduced);
    }
}

void cores_run(Cores *cores, const Workspace *work, Script *script) {
    Operation operation = script_operation(script);
    const GridShape *shape = &work->shape;
    Loop loop = {.cores = cores, .work = work, .operation = operation, .rewarded = holds_rewards(work, script)};
    loop.drop = drop_bytes(work, script) ? cores->drop : NULL;
    switch (operation.code) {
    case DO_EXPECT:
    case DO_SPREAD:
        share_out(&loop, 0, shape->nx, tile_width(shape),
                  (double)state_count(shape) * (operation.feed == DO_NOTHING ? product_cost(shape) : 1), product_body);
        break;
    case DO_MAXIMISE:
        (has_controls(work) ? optimise : maximise)(&loop);
        cores->drops = drops_after(&loop);
        break;
    case DO_AVERAGE:
    case DO_GATHER:
        share_out(&loop, 0, shape->nz * chunks_a_row(shape), tasks_for(SUM_CHUNK / 2, shape->nx),
                  (double)state_count(shape), lottery_body);
        break;
    case DO_MIX: share_states(&loop, SUM_CHUNK, mix_body); break;
    case DO_COMPARE: add_up(&loop, compare_body, compared_sums(&work->smooth), script->sum); break;
    case DO_HARVEST: add_up(&loop, harvest_body, HARVEST_SUMS, script->sum); break;
    case DO_WEIGH: add_up(&loop, weigh_body, work->cohort.means, work->cohort.mean); break;
    case DO_VALUE: share_states(&loop, STATES_A_TASK, value_body); break;
    case DO_SCATTER: scatter(work, operation); break;
    case DO_OPERAND: share_states(&loop, STATES_A_TASK, operand_body); break;
    case DO_FORECAST:
        share_out(&loop, 0, (int64_t)shape->nz * work->prices->leads.inner, STATES_A_TASK, (double)state_count(shape),
                  forecast_body);
        break;
    case DO_RECORD:
        share_out(&loop, 0, state_count(shape), LANES, (double)state_count(shape) * shape->draws, record_body);
        break;
    case DO_REFINE:
        loop.drop = script->routine == CARRY && cores->drops != NO_DROPS ? loop.drop : NULL;
        share_out(&loop, 0, shape->nx, LANES, (double)state_count(shape), refine_body);
        share_states(&loop, STATES_A_TASK, unpack_body);
        break;
    case DO_SUMMARISE: add_up(&loop, summary_body, summary_sums(shape), script->sum); break;
    case DO_COMBINE:
        add_up(&loop, combine_body, operation.measured ? combination_sums(operation) : 0, script->sum);
        break;
    case DO_DOOM:
        share_states(&loop, has_controls(work) ? STATES_A_TASK : LANES,
                     has_controls(work) ? doom_body : pointwise_body);
        break;
    default: share_states(&loop, STATES_A_TASK, pointwise_body);
    }
    if (operation.measured || operation.code == DO_MAXIMISE)
        join_reductions(cores, script->reduced);
}
