#include "solver/solve/simulation/panel.h"

enum { MOST_CHUNKS = 128, MOST_VALUES = 1 << 19, STEPS_BETWEEN_CHECKS = 1 << 22, WALK_TASKS = 256 };

Status panel_create(Panel *panel, const Economy *economy, const Simulation *simulation, Arena *arena, Log *log) {
    int chunks = (int)least(1 + MOST_VALUES / CHUNK / economy->variables, MOST_CHUNKS);
    *panel = (Panel){.economy = economy, .simulation = simulation, .log = log, .capacity = chunks * CHUNK};
    NEW(arena, panel->walker, panel->capacity, log);
    NEW(arena, panel->point, panel->capacity, log);
    NEW(arena, panel->option, panel->capacity, log);
    NEW(arena, panel->entered, panel->capacity, log);
    NEW(arena, panel->values, (int64_t)economy->variables * (panel->capacity + 1), log);
    NEW(arena, panel->chunk, chunks, log);
    for (int c = 0; c < chunks; c++)
        TRY(moments_create(&panel->chunk[c], economy->variables, arena, log));
    return moments_create(&panel->moments, economy->variables, arena, log);
}

static bool is_stranded(const Economy *economy, Walker walker) {
    return walker.point != GONE && economy->next[walker.point] == NO_POLICY;
}

/* Takes an agent to period `until` or the end of the stretch, and stops at a point without a policy. */
static void walk(const Panel *panel, int index) {
    const Economy *economy = panel->economy;
    const Simulation *simulation = panel->simulation;
    Walker walker = panel->walker[index];
    int64_t agent = panel->first_agent + index;
    int64_t offset = agent * simulation->periods - simulation->burn - panel->first; /* from period to row */
    while (walker.period < panel->until && walker.period + 1 + offset < panel->count) {
        bool entered = false;
        if (walker.period++ < 0)
            walker.point = economy_start(economy, simulation->seed, agent);
        else if (walker.point != GONE)
            walker.point = economy_step(economy, simulation->seed, agent, walker.period, walker.point, &entered);
        if (is_stranded(economy, walker))
            break;
        if (walker.period >= simulation->burn) {
            panel->point[walker.period + offset] = walker.point;
            panel->option[walker.period + offset] =
                economy_option(economy, simulation->seed, agent, walker.period, walker.point);
            panel->entered[walker.period + offset] = entered;
        }
    }
    panel->walker[index] = walker;
}

static void walk_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Panel *panel = context;
    for (int64_t index = task * panel->agents / WALK_TASKS; index < (task + 1) * panel->agents / WALK_TASKS; index++)
        walk(panel, (int)index);
}

static Status check_walkers(const Panel *panel) {
    for (int index = 0; index < panel->agents; index++)
        if (is_stranded(panel->economy, panel->walker[index]))
            return FAIL(panel->log, BAD_INPUT,
                        "%s: in period %lld agent %lld reaches a state that has no policy: either it has no feasible "
                        "future, or the solve was cut short",
                        panel->economy->source, (long long)panel->walker[index].period,
                        (long long)(panel->first_agent + index));
    return OK;
}

static Status report_progress(const Panel *panel, double stretch_done) {
    const Simulation *simulation = panel->simulation;
    double done = (double)panel->first + stretch_done * panel->count;
    done /= (double)(simulation->agents * simulation->periods);
    return !simulation->keep_going || simulation->keep_going(simulation->context, done) ? OK : CANCELLED;
}

/* A long burn goes in rounds, so that it can be cancelled. */
static Status walk_all(Panel *panel) {
    const Simulation *simulation = panel->simulation;
    int64_t round = 1 + STEPS_BETWEEN_CHECKS / panel->agents, end = simulation->burn + simulation->periods - 1;
    panel->until = panel->walker[panel->agents - 1].period;
    while (panel->until < end) {
        bool burning = panel->until < simulation->burn;
        TRY(report_progress(panel, burning ? (double)(panel->until + 1) / (double)(end + 1) : 0));
        panel->until = panel->until + round < simulation->burn ? panel->until + round : end;
        pool_for(simulation->pool, WALK_TASKS, walk_task, panel);
        TRY(check_walkers(panel));
    }
    return OK;
}

static void value_task(void *context, int64_t chunk, int worker) {
    (void)worker;
    const Panel *panel = context;
    const Economy *economy = panel->economy;
    for (int v = 0; v < economy->variables; v++)
        for (int64_t row = chunk * CHUNK; row < least(panel->count, (chunk + 1) * CHUNK); row++)
            panel_values(panel, v)[row] =
                economy->variable[v].axis == ENTERED
                    ? panel->entered[row]
                    : economy_value(economy, &economy->variable[v], panel->point[row], panel->option[row]);
}

static void summary_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Panel *panel = context;
    int first = (int)task * CHUNK, count = (int)least(panel->count - first, CHUNK);
    bool present[CHUNK] = {0}, continues[CHUNK] = {0};
    for (int i = 0; i < count; i++) {
        present[i] = panel->point[first + i] != GONE;
        continues[i] =
            present[i] && !panel->entered[first + i] && (panel->first + first + i) % panel->simulation->periods;
    }
    moments_measure(&panel->chunk[task], panel_values(panel, 0) + first, panel->capacity + 1, count, present,
                    continues);
}

/* The last agent of one stretch may be the first of the next. */
static void move_on(Panel *panel) {
    int64_t periods = panel->simulation->periods, left = panel_rows_left(panel);
    Walker carried = panel->walker[panel->agents ? panel->agents - 1 : 0];
    for (int v = 0; v < panel->economy->variables; v++)
        panel_values(panel, v)[-1] = panel_values(panel, v)[panel->count - 1];
    panel->first += panel->count;
    panel->count = (int)least(left, panel->capacity);
    panel->chunks = (panel->count + CHUNK - 1) / CHUNK;
    panel->first_agent = panel->first / periods;
    panel->agents = (int)((panel->first + panel->count - 1) / periods - panel->first_agent + 1);
    for (int index = 0; index < panel->agents; index++)
        panel->walker[index] = !index && panel->first % periods ? carried : (Walker){.period = -1};
}

Status panel_advance(Panel *panel) {
    move_on(panel);
    TRY(walk_all(panel));
    pool_for(panel->simulation->pool, panel->chunks, value_task, panel);
    pool_for(panel->simulation->pool, panel->chunks, summary_task, panel);
    for (int c = 0; c < panel->chunks; c++)
        moments_merge(&panel->moments, &panel->chunk[c]);
    return OK;
}
