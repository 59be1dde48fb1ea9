#include "output/panel/batch.h"

#include "output/csv.h"
#include "output/view/sample.h"

enum { MOST_CHUNKS = 128, MOST_VALUES = 1 << 19, STEPS_BETWEEN_CHECKS = 1 << 22, WALK_TASKS = 256 };

Status batch_create(Batch *batch, Economy *economy, const Simulation *simulation) {
    Arena *arena = &economy->arena;
    Log *log = economy->reader.log;
    int chunks = at_most(1 + MOST_VALUES / CHUNK / economy->variables, MOST_CHUNKS);
    *batch = (Batch){.economy = economy, .simulation = simulation, .capacity = chunks * CHUNK};
    NEW(arena, batch->walker, batch->capacity, log);
    NEW(arena, batch->point, batch->capacity, log);
    NEW(arena, batch->values, (int64_t)economy->variables * (batch->capacity + 1), log);
    NEW(arena, batch->chunk, chunks, log);
    for (int c = 0; c < chunks; c++)
        TRY(moments_create(&batch->chunk[c].moments, economy->variables, arena, log));
    return OK;
}

void batch_free(Batch *batch) {
    for (int c = 0; batch->chunk && c < batch->capacity / CHUNK; c++)
        text_free(&batch->chunk[c].csv);
}

/* Takes an agent to period `until` or the end of the batch, and stops at a point without a policy. */
static void walk(const Batch *batch, int index) {
    const Economy *economy = batch->economy;
    const Simulation *simulation = batch->simulation;
    Walker walker = batch->walker[index];
    int64_t agent = batch->first_agent + index;
    int64_t offset = agent * simulation->periods - simulation->burn - batch->first; /* from period to row */
    while (walker.period < batch->until && walker.period + 1 + offset < batch->count) {
        if (walker.period++ < 0)
            walker.point = economy_start(economy, simulation->seed, agent);
        else
            walker.point = economy_step(economy, simulation->seed, agent, walker.period, walker.point);
        if (economy->next[walker.point] == NO_POLICY)
            break;
        if (walker.period >= simulation->burn)
            batch->point[walker.period + offset] = walker.point;
    }
    batch->walker[index] = walker;
}

static void walk_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Batch *batch = context;
    for (int64_t index = task * batch->agents / WALK_TASKS; index < (task + 1) * batch->agents / WALK_TASKS; index++)
        walk(batch, (int)index);
}

static Status check_walkers(const Batch *batch) {
    const Reader *reader = &batch->economy->reader;
    for (int index = 0; index < batch->agents; index++)
        if (batch->economy->next[batch->walker[index].point] == NO_POLICY)
            return FAIL(reader->log, BAD_INPUT,
                        "%s: in period %lld agent %lld reaches a state that has no policy: either it has no feasible "
                        "future, or the solve was cut short",
                        reader->path, (long long)batch->walker[index].period, (long long)(batch->first_agent + index));
    return OK;
}

static Status report_progress(const Batch *batch, double batch_done) {
    const Simulation *simulation = batch->simulation;
    double done = (double)batch->first + batch_done * batch->count;
    done /= (double)(simulation->agents * simulation->periods);
    return !simulation->keep_going || simulation->keep_going(simulation->context, done) ? OK : CANCELLED;
}

/* A long burn goes in rounds, so that it can be cancelled. */
static Status walk_all(Batch *batch) {
    const Simulation *simulation = batch->simulation;
    int64_t round = 1 + STEPS_BETWEEN_CHECKS / batch->agents, end = simulation->burn + simulation->periods - 1;
    batch->until = batch->walker[batch->agents - 1].period;
    while (batch->until < end) {
        bool burning = batch->until < simulation->burn;
        TRY(report_progress(batch, burning ? (double)(batch->until + 1) / (double)(end + 1) : 0));
        batch->until = batch->until + round < simulation->burn ? batch->until + round : end;
        pool_for(simulation->pool, WALK_TASKS, walk_task, batch);
        TRY(check_walkers(batch));
    }
    return OK;
}

static void value_task(void *context, int64_t chunk, int worker) {
    (void)worker;
    const Batch *batch = context;
    const Economy *economy = batch->economy;
    for (int v = 0; v < economy->variables; v++)
        for (int64_t row = chunk * CHUNK; row < at_most(batch->count, (int)(chunk + 1) * CHUNK); row++)
            batch_values(batch, v)[row] = economy_value(economy, &economy->variable[v], batch->point[row]);
}

static void print_row(const Batch *batch, int row, Text *csv) {
    const Simulation *simulation = batch->simulation;
    long long agent = (batch->first + row) / simulation->periods, period = (batch->first + row) % simulation->periods;
    text_printf(csv, "%lld,%lld", agent, simulation->burn + period);
    for (int v = 0; v < batch->economy->variables; v++) {
        text_append(csv, ",", 1);
        csv_number(csv, batch_values(batch, v)[row]);
    }
    text_append(csv, "\n", 1);
}

static void summary_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Batch *batch = context;
    Chunk *chunk = &batch->chunk[task];
    int first = (int)task * CHUNK, count = at_most(batch->count - first, CHUNK);
    bool continues[CHUNK] = {0};
    for (int i = 0; i < count; i++)
        continues[i] = (batch->first + first + i) % batch->simulation->periods;
    moments_measure(&chunk->moments, batch_values(batch, 0) + first, batch->capacity + 1, count, continues);
    text_truncate(&chunk->csv, 0);
    for (int i = 0; i < count && batch->simulation->csv; i++)
        print_row(batch, first + i, &chunk->csv);
}

/* The last agent of one batch may be the first of the next. */
static void move_on(Batch *batch) {
    int64_t periods = batch->simulation->periods, left = batch_rows_left(batch);
    Walker carried = batch->walker[batch->agents ? batch->agents - 1 : 0];
    for (int v = 0; v < batch->economy->variables; v++)
        batch_values(batch, v)[-1] = batch_values(batch, v)[batch->count - 1];
    batch->first += batch->count;
    batch->count = at_most(left, batch->capacity);
    batch->chunks = (batch->count + CHUNK - 1) / CHUNK;
    batch->first_agent = batch->first / periods;
    batch->agents = (int)((batch->first + batch->count - 1) / periods - batch->first_agent + 1);
    for (int index = 0; index < batch->agents; index++)
        batch->walker[index] = !index && batch->first % periods ? carried : (Walker){.period = -1};
}

Status batch_advance(Batch *batch) {
    move_on(batch);
    TRY(walk_all(batch));
    pool_for(batch->simulation->pool, batch->chunks, value_task, batch);
    pool_for(batch->simulation->pool, batch->chunks, summary_task, batch);
    return OK;
}
