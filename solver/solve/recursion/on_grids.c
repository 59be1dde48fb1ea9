/* The choices of a recursion that all lie on grids. Without taste shocks the back end's searches find them. With them,
 * every action is tried, and each option keeps its best. */
#include "solver/cpu/cpu.h"
#include "solver/expr/lattice.h"
#include "solver/solve/discounting.h"
#include "solver/solve/drivers.h"
#include "solver/solve/index_checks.h"
#include "solver/solve/recursion/sprint.h"

#include <string.h>

enum { OPTIONS_A_TASK = 4096, TASKS_A_THREAD = 2 };

/* One block of states, while it is searched. */
typedef struct {
    double *best, *action; /* [option][lane] */
    double reduced[REDUCTIONS];
} Tasting;

typedef struct {
    Recursion *recursion;
    Tables tables;
    bool aged, checked;
    bool foreseen; /* the forecasts' tables are already those of the next step */
    Closure closure;
    const Program *program; /* the interpreters' */
    Interpreter *interpreter;
    Arena numbers, code;
    Workspace work; /* the period's, with W on the host */
    Tasting *tasting;
    int tastings;
    int64_t first; /* the state at which the present round starts */
    double *value;
} OnGrids;

static Status open_grids(Recursion *recursion) {
    Engine *engine = recursion->engine;
    OnGrids *job;
    NEW(&recursion->arena, job, 1, engine->log);
    job->recursion = recursion;
    recursion->own = job, recursion->environment = &engine->period.environment, recursion->planes = 1;
    TRY(tables_open(&job->tables, recursion));
    job->tastings = recursion->nests.levels ? (int)least(TASKS_A_THREAD * (int64_t)pool_size(engine->backend->pool),
                                                         tasks_for(engine->instance.count, LANES))
                                            : 0;
    NEW(&recursion->arena, job->tasting, job->tastings, engine->log);
    for (Tasting *tasting = job->tasting; tasting < job->tasting + job->tastings; tasting++) {
        NEW(&recursion->arena, tasting->best, (int64_t)recursion->nests.options * LANES, engine->log);
        NEW(&recursion->arena, tasting->action, (int64_t)recursion->nests.options * LANES, engine->log);
    }
    return OK;
}

static void close_grids(Recursion *recursion) {
    OnGrids *job = recursion->own;
    tables_close(&job->tables);
    arena_free(&job->numbers);
    arena_free(&job->code);
}

static Status age(Recursion *recursion) {
    OnGrids *job = recursion->own;
    Period *period = &recursion->engine->period;
    bool changes = !job->aged || period->plan->reward_ages;
    job->aged = true;
    job->checked &= !changes && !recursion->forecasts->count;
    period->method.exact = SEARCH_ALL;
    TRY(tables_age(&job->tables, changes));
    return changes || !period->plan->motion.varies ? period_discount(period) : OK;
}

static Status terminal(Recursion *recursion, double *value) {
    OnGrids *job = recursion->own;
    job->foreseen = false;
    return terminal_values(&recursion->engine->period, value);
}

/* What is feasible may turn on the forecasts, so this is done with them in hand. */
static Status check_choices(OnGrids *job) {
    Period *period = &job->recursion->engine->period;
    TRY(check_choice_indices(period));
    TRY(check_demands(period));
    job->checked = true;
    return OK;
}

static Status bind(OnGrids *job) {
    Period *period = &job->recursion->engine->period;
    int workers = pool_size(period->environment.pool);
    arena_free(&job->numbers);
    TRY(closure_bind(&job->closure, &job->numbers, &period->environment, period->plan->reward));
    if (job->program != job->closure.program) {
        arena_free(&job->code);
        job->program = NULL;
        TRY(interpreter_create(&job->interpreter, workers, &job->code, job->closure.program, period->instance->log));
        job->program = job->closure.program;
    }
    interpreter_set(job->interpreter, workers, &job->closure);
    job->work = period->work;
    job->work.w = job->tables.w;
    return OK;
}

/* ---- Searches ---- */

static Status search_best(OnGrids *job, Rigour rigour) {
    Recursion *recursion = job->recursion;
    Period *period = &recursion->engine->period;
    size_t bytes = (size_t)recursion->states * sizeof(int32_t);
    Script script;
    bool guessed = tables_note_tilts(&job->tables, rigour == RIGOUR_GUESS);
    TRY(period_bind(period));
    TRY(period_set_grids(period, NULL));
    recursion->guessed = guessed && period->method.exact == SEARCH_DIVIDE && period->method.proof.by_dominance;
    period->method.guessed = false;
    TRY(period->backend->operations->put(period->backend, period->work.w, job->tables.w,
                                         (size_t)recursion->states * sizeof(double)));
    TRY(period_run(period, stages_choices(&period->plan->stages), period->method.exact, &script));
    const Copy copy[] = {recursion_values(recursion, job->value),
                         {recursion->menu.next, period->work.next, bytes},
                         {recursion->menu.choice, period->work.choice, bytes}};
    return period->backend->operations->get(period->backend, copy, recursion->menu.choice ? 3 : 2);
}

static int lanes_of(const OnGrids *job, int64_t task) {
    return (int)least(LANES, job->recursion->states - job->first - task * LANES);
}

/* Leaves in `start` how many options each state has. */
static void taste_task(void *context, int64_t task, int worker) {
    const OnGrids *job = context;
    const Nests *nests = &job->recursion->nests;
    Tasting *tasting = &job->tasting[task];
    int n = lanes_of(job, task);
    int64_t first = job->first + task * LANES, *count = job->recursion->menu.start + first + 1;
    for (int64_t at = 0; at < (int64_t)nests->options * LANES; at++)
        tasting->best[at] = -INFINITY;
    reductions_clear(tasting->reduced);
    cpu_search_loops()->search_options(&job->work, &job->interpreter[worker], first, n, nests->option, tasting->best,
                                       tasting->action, tasting->reduced);
    memset(count, 0, (size_t)n * sizeof *count);
    for (int64_t option = 0; option < nests->options; option++)
        for (int i = 0; i < n; i++)
            count[i] += tasting->best[option * LANES + i] > -INFINITY;
}

static void list_task(void *context, int64_t task, int worker) {
    const OnGrids *job = context;
    const Recursion *recursion = job->recursion;
    const Menu *menu = &recursion->menu;
    const Tasting *tasting = &job->tasting[task];
    int64_t first = job->first + task * LANES;
    int32_t nh = job->work.shape.nh, n = lanes_of(job, task);
    (void)worker;
    for (int i = 0; i < n; i++)
        for (int64_t option = 0, at = menu->start[first + i]; at < menu->start[first + i + 1]; option++) {
            if (!(tasting->best[option * LANES + i] > -INFINITY))
                continue;
            int32_t action = (int32_t)tasting->action[option * LANES + i];
            menu->state[at] = (int32_t)first + i, menu->next[at] = action / nh;
            if (menu->choice)
                menu->choice[at] = action % nh;
            recursion->option[at] = (int32_t)option;
            recursion->worth[at++] = tasting->best[option * LANES + i];
        }
    recursion_weigh(recursion, first, n, job->value);
}

static Status search_options(OnGrids *job) {
    Recursion *recursion = job->recursion;
    Period *period = &recursion->engine->period;
    int64_t *start = recursion->menu.start;
    Pool *pool =
        (double)recursion->states * action_count(&job->work.shape) > LATTICE_TASK ? period->environment.pool : NULL;
    for (job->first = 0; job->first < recursion->states; job->first += (int64_t)job->tastings * LANES) {
        int64_t end = least(job->first + (int64_t)job->tastings * LANES, recursion->states);
        int64_t tasks = tasks_for(end - job->first, LANES);
        Script found = {0};
        if (job->first)
            TRY(monitor_poll(period->monitor));
        pool_for(pool, tasks, taste_task, job);
        for (int64_t task = 0; task < tasks; task++) {
            found.reduced[REDUCED_MINUS_FAULT] = job->tasting[task].reduced[REDUCED_MINUS_FAULT];
            TRY(period_check_rewards(period, &found));
        }
        for (int64_t state = job->first; state < end; state++)
            start[state + 1] += start[state];
        pool_for(pool, tasks, list_task, job);
    }
    recursion->menu.count = start[recursion->states];
    return OK;
}

/* ---- The actions in hand ---- */

static int64_t states_a_task(const Recursion *recursion) {
    return tasks_for(OPTIONS_A_TASK, 1 + recursion->menu.count / recursion->states);
}

static void weigh_task(void *context, int64_t task, int worker) {
    const OnGrids *job = context;
    const Recursion *recursion = job->recursion;
    const Menu *menu = &recursion->menu;
    int64_t first = task * states_a_task(recursion), count = least(states_a_task(recursion), recursion->states - first);
    Workspace work = job->work;
    for (int64_t at = menu_first(menu, first), end = menu_first(menu, first + count); at < end; at += LANES) {
        work.next = menu->next + at, work.choice = menu->choice ? menu->choice + at : NULL;
        cpu_search_loops()->weigh(&work, &job->interpreter[worker], at, menu->state ? menu->state + at : NULL,
                                  (int)least(LANES, end - at), recursion->worth + at);
    }
    recursion_weigh(recursion, first, count, job->value);
}

static Status choose(Recursion *recursion, const double *from, Rigour rigour, double *value) {
    OnGrids *job = recursion->own;
    bool tastes = recursion->nests.levels, keeps = rigour == RIGOUR_KEEP;
    job->value = value;
    TRY(tables_fill_w(&job->tables, from));
    if (!job->foreseen)
        TRY(tables_fill_forecasts(&job->tables, from));
    job->foreseen = false;
    if (tastes || keeps)
        TRY(bind(job));
    if (!job->checked)
        TRY(check_choices(job));
    if (!keeps)
        TRY(tastes ? search_options(job) : search_best(job, rigour));
    if (keeps)
        pool_for(recursion->environment->pool, tasks_for(recursion->states, states_a_task(recursion)), weigh_task, job);
    for (int64_t state = 0; state < recursion->states && keeps; state++)
        recursion->broken |= recursion->alive[state] >= 0 && !isfinite(value[state]);
    return OK;
}

/* ---- The policy's value, on the back end ---- */

/* The back end still holds the step's W and policy. At new prices a climb finds the rewards again, unless some state
 * can no longer afford anything near. */
static Status evaluate(Recursion *recursion, double *iterate, bool moved, double goal) {
    OnGrids *job = recursion->own;
    Period *period = &recursion->engine->period;
    Script script;
    job->foreseen = true;
    if (moved) {
        TRY(tables_fill_forecasts(&job->tables, iterate));
        TRY(period_set_reward(period));
        TRY(period_run(period, stages_improve(&period->plan->stages), SEARCH_CLIMB, &script));
        if (script.reduced[REDUCED_LOST] > 0)
            return OK;
    }
    period->work.doomed = job->tables.doomed;
    TRY(period_evaluate(period, goal));
    TRY(period_run(period, period_settled_values(period), SEARCH_CLIMB, &script));
    const Copy values = recursion_values(recursion, iterate);
    return period->backend->operations->get(period->backend, &values, 1);
}

static Status run_ahead(Recursion *recursion, double *iterate, bool *arrived) {
    return sprint(&((OnGrids *)recursion->own)->tables, iterate, arrived);
}

static Status conclude(Recursion *recursion, int t) {
    Engine *engine = recursion->engine;
    const Tables *tables = &((OnGrids *)recursion->own)->tables;
    (void)t;
    engine->solution.undefined = tables->undefined ? tables->undefined : engine->solution.undefined;
    exactness_note(&engine->solution.exactness, &engine->period.method);
    TRY(period_check_magnitude(&engine->period, engine->solution.magnitude));
    bool relied = recursion->forecasts->count || engine->period.method.exact == SEARCH_DIVIDE;
    return relied && engine->period.monitor == &engine->monitor ? check_choices(recursion->own) : OK;
}

const Choosing CHOOSING_ON_GRIDS = {open_grids, close_grids, age, terminal, choose, evaluate, run_ahead, conclude};
