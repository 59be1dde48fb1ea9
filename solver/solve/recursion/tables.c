#include "solver/solve/recursion/tables.h"

#include "solver/solve/footprint.h"

#include <float.h>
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
    TRY(links_open(&tables->links, &engine->period, LINK_VECTORS, false, arena));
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
    TRY(period_age_matrices(period, &tables->links.work, false));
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
static Status fill_w(Tables *tables, const double *value) {
    const Recursion *recursion = tables->recursion;
    double discount = recursion->engine->period.work.discount;
    bool doomed = false;
    for (int64_t state = 0; state < recursion->states; state++)
        doomed |= value[state] == -INFINITY;
    if (doomed || discount != 0 || tables->doomed)
        TRY(links_expect(&tables->links, false, value, tables->spare, tables->w));
    for (int64_t state = 0; state < recursion->states; state++)
        tables->w[state] *= tables->w[state] == -INFINITY ? 1 : discount;
    tables->doomed = doomed;
    return OK;
}

static Status fill_table(Tables *tables, const double *iterate, int k) {
    Recursion *recursion = tables->recursion;
    double *table = tables->table + k * tables->points.count;
    bool risk = k == recursion->forecasts->count;
    memset(table, 0, (size_t)tables->points.count * sizeof *table);
    for (int layer = 0; layer < recursion->layers && (!risk || tables->doomed); layer++) {
        if (!risk) {
            TRY(recursion_operand(recursion, iterate, k, layer, tables->x));
            for (int64_t state = 0; state < recursion->states && tables->doomed; state++)
                tables->x[state] = recursion->alive[state] < 0 ? 0 : tables->x[state];
            TRY(links_expect(&tables->links, false, tables->x, tables->spare, tables->mean));
        }
        lottery_add_means(&tables->lottery[layer], risk ? tables->w : tables->mean, recursion->environment->pool,
                          table);
    }
    return OK;
}

Status tables_fill(Tables *tables, const double *iterate) {
    bool was_doomed = tables->doomed;
    TRY(fill_w(tables, iterate));
    for (int k = 0; k < tables->recursion->forecasts->count + (was_doomed || tables->doomed) && tables->table; k++)
        TRY(fill_table(tables, iterate, k));
    tables->recursion->environment->edition++;
    return OK;
}

/* Whether W ever rises, and ever falls, from one point of a state to the next, beyond rounding. */
static void find_steps(const Tables *tables, int axis, bool *rises, bool *falls) {
    const GridShape *shape = &tables->links.work.shape;
    int64_t n = shape->size[STATE + axis], step = axis_step(shape, axis), up = 0, down = 0;
    for (const double *line = tables->w; line < tables->w + state_count(shape); line += n * step)
        for (const double *w = line; w < line + (n - 1) * step; w++) {
            double noise = 4 * DBL_EPSILON * (fabs(*w) < fabs(w[step]) ? fabs(*w) : fabs(w[step]));
            up |= w[step] - *w > noise, down |= *w - w[step] > noise;
        }
    *rises = up, *falls = down;
}

bool tables_note_tilts(const Tables *tables, bool guesses) {
    const Recursion *recursion = tables->recursion;
    const Plan *plan = recursion->engine->plan;
    Environment *environment = recursion->environment;
    bool guessed = false, rises, falls;
    for (int x = 0; x < plan->model->states && recursion->forecasts->count; x++) {
        unsigned bit = 1U << x;
        if (!plan->form[x].possible || plan->motion.uses & USES(NEXT + x))
            continue;
        find_steps(tables, x, &rises, &falls);
        guessed |= guesses && rises && falls;
        if (guesses && rises && falls)
            continue;
        environment->rising = (environment->rising & ~bit) | (falls ? 0 : bit);
        environment->falling = (environment->falling & ~bit) | (rises ? 0 : bit);
    }
    return guessed;
}
