#include "solver/solve/recursion/tables.h"

#include <float.h>
#include <stdatomic.h>
#include <string.h>

static int leaf_of(const Forecasts *forecasts, int table) {
    return table < forecasts->count ? forecasts->forecast[table].leaf : forecasts->risk;
}

/* Counts through the table's variables; the others stay at their first points. */
static void list_points(Menu *points, Uses over, const int32_t *size) {
    int32_t *flat[] = {points->state, points->state, points->next, points->choice}, step = 1;
    int64_t filled = 1;
    for (int v = TOMORROW - 1; v >= 0; step = v == CHOICE || v == NEXT ? 1 : step * size[v], v--)
        for (int64_t block = filled, i = 1; i < size[v] && over & USES(v); i++, filled += block)
            for (int part = 1; part < 4; part++)
                for (int64_t k = 0; k < block && flat[part]; k++)
                    flat[part][filled + k] = flat[part][k] + (flat[part] == flat[v / MAX_AXES] ? (int32_t)i * step : 0);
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
    TRY(menu_open(&tables->points, (int64_t)points, 1, instance->nh > 1, 0, 0, arena, engine->log));
    list_points(&tables->points, forecasts->over, instance->size);
    NEW(arena, tables->table, (forecasts->count + 1) * points, engine->log);
    NEW(arena, tables->lottery, recursion->layers, engine->log);
    for (int k = 0; k <= forecasts->count; k++)
        instance->list[leaf_of(forecasts, k)] = tables->table + k * tables->points.count;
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
        lottery_use_menu(&source, &tables->points);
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

static Status fill_table(Tables *tables, const double *iterate, int k) {
    Recursion *recursion = tables->recursion;
    double *table = tables->table + k * tables->points.count;
    bool risk = k == recursion->forecasts->count;
    if (risk && !tables->doomed)
        memset(table, 0, (size_t)tables->points.count * sizeof *table);
    for (int layer = 0; layer < recursion->layers && (!risk || tables->doomed); layer++) {
        if (!risk) {
            TRY(recursion_operand(recursion, iterate, k, layer, tables->x));
            for (int64_t state = 0; state < recursion->states && tables->doomed; state++)
                tables->x[state] = recursion->alive[state] < 0 ? 0 : tables->x[state];
            TRY(links_expect(&tables->links, false, tables->x, tables->spare, tables->mean));
        }
        lottery_means(&tables->lottery[layer], risk ? tables->w : tables->mean, layer > 0, recursion->environment->pool,
                      table);
    }
    return OK;
}

Status tables_fill_forecasts(Tables *tables, const double *iterate) {
    const Forecasts *forecasts = tables->recursion->forecasts;
    Environment *environment = tables->recursion->environment;
    for (int k = 0; k < forecasts->count + (tables->risky || tables->doomed) && tables->table; k++) {
        TRY(fill_table(tables, iterate, k));
        environment->term[leaf_of(forecasts, k)].edition = environment->edition + 1;
    }
    tables->risky = tables->doomed;
    environment->edition++;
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
