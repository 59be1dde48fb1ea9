#include "solver/solve/recursion/tables.h"

#include <float.h>
#include <stdatomic.h>
#include <string.h>

static int leaf_of(const Forecasts *forecasts, int table) {
    return table < forecasts->count ? forecasts->forecast[table].leaf : forecasts->risk;
}

void steps_within(const int32_t *size, Uses over, int32_t *step) {
    for (int64_t v = TOMORROW - 1, points = 1; v >= 0; points *= over & USES(v) ? size[v] : 1, v--)
        step[v] = over & USES(v) ? (int32_t)points : 0;
}

int32_t *list_offsets(const int32_t *size, Uses over, const int32_t *step, int32_t *offset) {
    int64_t filled = 1;
    *offset = 0;
    for (int v = TOMORROW - 1; v >= 0; v--)
        for (int64_t block = filled, i = 1; i < size[v] && over & USES(v); i++, filled += block)
            for (int64_t k = 0; k < block; k++)
                offset[filled + k] = offset[k] + (int32_t)i * step[v];
    return offset + filled;
}

/* A row for each point of the variables that the motion reads, with the others at their first points. */
static Status open_leads(Tables *tables, const Engine *engine, Arena *arena) {
    const Instance *instance = &engine->instance;
    const int32_t *size = instance->size, nz = (int32_t)instance->nz, inner = (int32_t)(tables->points / nz);
    const Uses over = engine->plan->forecasts.over, read = over & engine->plan->motion.uses, shocks = USES_AXES(SHOCK);
    const Uses part[] = {USES_TODAY, USES_AXES(NEXT), USES_AXES(CHOICE)};
    int32_t step[TOMORROW], today[TOMORROW], *row, *shift;
    TRY(menu_open(&tables->rows, (int64_t)instance_points(instance, read), 1, instance->nh > 1, 0, 0, arena,
                  engine->log));
    int32_t *flat[] = {tables->rows.state, tables->rows.next, tables->rows.choice};
    for (int k = 0; k < 3 && flat[k]; k++) {
        steps_within(size, part[k], step);
        list_offsets(size, read, step, flat[k]);
    }
    NEW(arena, row, (int64_t)nz + inner, engine->log);
    NEW(arena, shift, (int64_t)nz + inner, engine->log);
    steps_within(size, read, step);
    list_offsets(size, over & ~shocks, step, list_offsets(size, shocks, step, row));
    steps_within(size, USES_TODAY, today);
    for (int v = 0; v < TOMORROW; v++)
        step[v] = read & USES(v) ? 0 : v < STATE ? today[v] : v >= NEXT && v < CHOICE ? today[v - NEXT + STATE] : 0;
    list_offsets(size, over & ~shocks, step, list_offsets(size, shocks, step, shift));
    tables->leads = (Leads){.row = row, shift, nz, inner};
    return OK;
}

Status tables_open(Tables *tables, Recursion *recursion) {
    Engine *engine = recursion->engine;
    Instance *instance = &engine->instance;
    const Forecasts *forecasts = recursion->forecasts;
    Arena *arena = &recursion->arena;
    tables->recursion = recursion;
    TRY(links_open_near(&tables->links, &engine->period, false, arena));
    double **array[] = {&tables->w, &tables->x, &tables->mean, &tables->spare};
    for (size_t k = 0; k < sizeof array / sizeof *array; k++)
        NEW(arena, *array[k], instance->count, engine->log);
    if (!forecasts->count)
        return OK;
    double points = instance_points(instance, forecasts->over);
    if (points > INT32_MAX)
        return FAIL(engine->log, BAD_INPUT, "%s: E(...) would need a table of %s points; the limit is %s",
                    engine->model->source, word_count(points).s, word_count(INT32_MAX).s);
    tables->points = (int64_t)points;
    TRY(open_leads(tables, engine, arena));
    NEW(arena, tables->table, (forecasts->count + 1) * points, engine->log);
    NEW(arena, tables->lottery, recursion->layers, engine->log);
    for (int k = 0; k <= forecasts->count; k++)
        instance->list[leaf_of(forecasts, k)] = tables->table + k * tables->points;
    return OK;
}

void tables_close(Tables *tables) {
    const Recursion *recursion = tables->recursion;
    for (int layer = 0; tables->lottery && layer < recursion->layers; layer++)
        lottery_free(&tables->lottery[layer]);
    for (int k = 0; tables->lottery && k <= recursion->forecasts->count; k++)
        recursion->engine->instance.list[leaf_of(recursion->forecasts, k)] = NULL;
}

Status tables_age(Tables *tables, bool moves) {
    const Recursion *recursion = tables->recursion;
    Period *period = &recursion->engine->period;
    TRY(links_age(&tables->links));
    for (int layer = 0; layer < recursion->layers && tables->lottery && moves; layer++) {
        LotterySource source = {period->plan, &period->environment, period->work.shape,
                                .fixed = recursion->forecasts->fixed, .monitor = period->monitor};
        place_variables(period->instance->size, source.fixed, layer, period->environment.draw);
        lottery_use_menu(&source, &tables->rows);
        TRY(lottery_build(&tables->lottery[layer], &source));
    }
    return OK;
}

/* W = discount * E[V], over the shocks that are not foreseen. Doom counts whatever the discount. */
Status tables_fill_w(Tables *tables, const double *iterate) {
    const Recursion *recursion = tables->recursion;
    double discount = recursion->engine->period.work.discount;
    bool changes = recursion->doomed || discount != 0 || tables->weighed;
    tables->links.work.discount = discount;
    Status status = changes ? links_expect(&tables->links, false, iterate, tables->spare, tables->w) : OK;
    tables->links.work.discount = 1;
    tables->doomed = recursion->doomed, tables->weighed = recursion->doomed || discount != 0;
    return status;
}

typedef struct {
    Leads leads;
    const double *values;
    bool adds;
    double *table;
    int64_t undefined[MOST_STRETCHES]; /* as in Tables */
} Looking;

static void look_ahead(void *context, int64_t first, int64_t end, int stretch) {
    Looking *job = context;
    const Leads leads = job->leads;
    int32_t z = (int32_t)(first / leads.inner), i = (int32_t)(first % leads.inner);
    int64_t undefined = 0;
    for (int64_t point = first; point < end; point++, i = i + 1 < leads.inner ? i + 1 : (z++, 0)) {
        job->table[point] = (job->adds ? job->table[point] : 0) + mean_ahead(&leads, job->values, z, i);
        undefined = !undefined && isnan(job->table[point]) ? point + 1 : undefined;
    }
    job->undefined[stretch] = undefined;
}

static Status fill_table(Tables *tables, const double *iterate, int k) {
    Recursion *recursion = tables->recursion;
    double *table = tables->table + k * tables->points;
    bool risk = k == recursion->forecasts->count;
    if (risk && !tables->doomed)
        memset(table, 0, (size_t)tables->points * sizeof *table);
    for (int layer = 0; layer < recursion->layers && (!risk || tables->doomed); layer++) {
        if (!risk) {
            TRY(recursion_operand(recursion, iterate, k, layer, tables->x));
            for (int64_t state = 0; state < recursion->states && tables->doomed; state++)
                tables->x[state] = recursion->alive[state] < 0 ? 0 : tables->x[state];
            TRY(links_expect(&tables->links, false, tables->x, tables->spare, tables->mean));
        }
        Looking job = {tables->leads, risk ? tables->w : tables->mean, layer > 0, .table = table};
        job.leads.lottery = tables->lottery[layer].rows;
        for (int s = pool_stretches(recursion->environment->pool, tables->points, look_ahead, &job); s--;)
            tables->undefined = job.undefined[s] ? job.undefined[s] : tables->undefined;
    }
    return OK;
}

void tables_note_change(Tables *tables, int count) {
    Environment *environment = tables->recursion->environment;
    environment->edition++;
    for (int k = 0; k < count; k++)
        environment->term[leaf_of(tables->recursion->forecasts, k)].edition = environment->edition;
}

Status tables_fill_forecasts(Tables *tables, const double *iterate) {
    const int count = tables->table ? tables->recursion->forecasts->count + (tables->risky || tables->doomed) : 0;
    tables->undefined = 0;
    for (int k = 0; k < count; k++)
        TRY(fill_table(tables, iterate, k));
    tables->risky = tables->doomed;
    tables_note_change(tables, count);
    return OK;
}

/* Whether W ever rises, and ever falls, from one of a state's n points to the next, beyond rounding. */
typedef struct {
    const double *w;
    int64_t n, step;
    atomic_bool rises, falls;
} Tilts;

static void find_tilts(void *context, int64_t first, int64_t end, int stretch) {
    Tilts *job = context;
    int64_t step = job->step, length = job->n * step, up = 0, down = 0;
    (void)stretch;
    for (int64_t line = first - first % length; line < end; line += length)
        for (int64_t i = line < first ? first : line; i < least(line + length - step, end); i++) {
            const double *w = job->w + i,
                         noise = 4 * DBL_EPSILON * (fabs(*w) < fabs(w[step]) ? fabs(*w) : fabs(w[step]));
            up |= w[step] - *w > noise, down |= *w - w[step] > noise;
        }
    if (up)
        job->rises = true;
    if (down)
        job->falls = true;
}

bool tables_note_tilts(const Tables *tables, bool guesses) {
    const Recursion *recursion = tables->recursion;
    const Plan *plan = recursion->engine->plan;
    Environment *environment = recursion->environment;
    const GridShape *shape = &tables->links.work.shape;
    bool guessed = false;
    for (int x = 0; x < plan->model->states && recursion->forecasts->count; x++) {
        unsigned bit = 1U << x;
        if (!plan->form[x].possible || plan->motion.uses & USES(NEXT + x))
            continue;
        Tilts tilts = {tables->w, shape->size[STATE + x], axis_step(shape, x), false, false};
        pool_stretches(environment->pool, state_count(shape), find_tilts, &tilts);
        bool rises = tilts.rises, falls = tilts.falls;
        guessed |= guesses && rises && falls;
        if (guesses && rises && falls)
            continue;
        environment->rising = (environment->rising & ~bit) | (falls ? 0 : bit);
        environment->falling = (environment->falling & ~bit) | (rises ? 0 : bit);
    }
    return guessed;
}
