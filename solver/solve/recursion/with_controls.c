/* The choices of a recursion that has controls. Each forecast is a spline, like W. Under taste shocks each action on
 * the grids has a search of its own, and V's slopes are the mean of its options'. */
#include "solver/kernel/optimise.h"
#include "solver/solve/continuous/harvest.h"
#include "solver/solve/continuous/terminal.h"
#include "solver/solve/recursion/splines.h"

#include <string.h>

typedef struct {
    Stepper stepper;
    Harvest harvest;
    Splines splines;
    Snapshot future;
    double *forecast; /* [search][forecast][state] */
    int32_t *best;    /* by option: a search */
    int32_t *origin;  /* by entry of the menu: likewise */
} WithControls;

static Status open_controls(Recursion *recursion) {
    Engine *engine = recursion->engine;
    WithControls *job;
    NEW(&recursion->arena, job, 1, engine->log);
    recursion->own = job;
    Stepper *stepper = &job->stepper;
    TRY(stepper_open(stepper, &engine->period));
    TRY(harvest_open(&job->harvest, engine, stepper));
    recursion->environment = &stepper->full.environment, recursion->source = job->harvest.source;
    recursion->planes = 1 + stepper->rank.axes;
    int32_t searches = recursion->nests.levels ? action_count(&stepper->work.shape) : 1;
    NEW(&recursion->arena, recursion->search, searches, engine->log);
    recursion->searches = searches;
    for (int32_t s = 0; s < searches; s++)
        TRY(snapshot_open(&recursion->search[s], &stepper->full, stepper->rank));
    TRY(snapshot_open(&job->future, &stepper->full, stepper->rank));
    NEW(&recursion->arena, job->forecast, stepper->full.states * searches * recursion->forecasts->count, engine->log);
    NEW(&recursion->arena, job->best, recursion->nests.options, engine->log);
    NEW(&recursion->arena, job->origin, recursion->nests.levels ? stepper->full.states * recursion->nests.options : 0,
        engine->log);
    return splines_open(&job->splines, recursion, stepper);
}

static void close_controls(Recursion *recursion) {
    WithControls *job = recursion->own;
    for (int32_t s = 0; s < recursion->searches; s++)
        arena_free(&recursion->search[s].arena);
    arena_free(&job->future.arena);
    harvest_close(&job->harvest);
    stepper_close(&job->stepper);
}

/* With an objective, W says only where doom may follow. */
static Status age(Recursion *recursion) {
    Stepper *stepper = &((WithControls *)recursion->own)->stepper;
    TRY(stepper_age(stepper));
    stepper->work.discount = recursion->engine->model->has_objective ? 1 : stepper->work.discount;
    return OK;
}

static Status terminal(Recursion *recursion, double *value) {
    WithControls *job = recursion->own;
    for (int32_t s = 0; s < recursion->searches; s++)
        for (int64_t state = 0; state < recursion->states; state++)
            recursion->search[s].option[state] = UNSEARCHED;
    return terminal_on_mesh(&job->stepper, value, recursion->lost);
}

static Status search_each(Recursion *recursion, Rigour rigour) {
    WithControls *job = recursion->own;
    Stepper *stepper = &job->stepper;
    const Thoroughness how = rigour == RIGOUR_EXACT ? STEP_FINAL : recursion->leeway > 0 ? STEP_ROUGH : STEP_NEAR;
    Status status = OK;
    stepper->residual = recursion->leeway;
    recursion->guessed = rigour != RIGOUR_EXACT;
    if (!recursion->engine->instance.horizon)
        stepper->exactness = (Exactness){0};
    for (int32_t s = 0; s < recursion->searches && status == OK; s++) {
        stepper->work.smooth.only = recursion->nests.levels ? s + 1 : 0;
        status = stepper_step(stepper, &job->future, &recursion->search[s], how, &recursion->search[s]);
        if (status == OK)
            status = splines_fetch(&job->splines, job->forecast + recursion->states * s * recursion->forecasts->count);
    }
    stepper->work.smooth.only = 0;
    return status;
}

static double worth_of(const Recursion *recursion, int32_t search, int64_t state) {
    const Snapshot *snapshot = &recursion->search[search];
    return snapshot->option[state] < 0 ? -INFINITY : snapshot->value[state * recursion->planes];
}

/* Makes one search's answers at so many states the menu's options from `at` on. */
static void add_options(Recursion *recursion, int64_t at, int32_t search, int64_t first, int64_t count) {
    const WithControls *job = recursion->own;
    const Snapshot *snapshot = &recursion->search[search];
    const Menu menu = recursion->menu;
    int forecasts = recursion->forecasts->count;
    for (int64_t i = 0; i < count; i++)
        menu.next[at + i] =
            split_option(&job->stepper.work, snapshot->option[first + i], menu.choice ? menu.choice + at + i : NULL);
    for (int k = 0; k < job->stepper.rank.controls; k++)
        for (int64_t i = 0; i < count; i++) /* adding 0 turns -0 into 0 */
            menu.control[job->stepper.controls->level[k].control][at + i] =
                snapshot->control[k * snapshot->states + first + i] + 0.0;
    for (int f = 0; f < forecasts; f++)
        memcpy(menu.forecast[f] + at, job->forecast + ((int64_t)search * forecasts + f) * recursion->states + first,
               (size_t)count * sizeof(double));
}

static void list_options(Recursion *recursion, int64_t state) {
    const WithControls *job = recursion->own;
    const Nests *nests = &recursion->nests;
    Menu *menu = &recursion->menu;
    memset(job->best, 0xff, (size_t)nests->options * sizeof *job->best);
    for (int32_t s = 0; s < recursion->searches; s++) {
        int32_t *best = &job->best[nests->option[s]];
        *best = worth_of(recursion, s, state) > (*best < 0 ? -INFINITY : worth_of(recursion, *best, state)) ? s : *best;
    }
    menu->count = menu->start[state];
    for (int32_t option = 0; option < nests->options; option++)
        if (job->best[option] >= 0) {
            menu->state[menu->count] = (int32_t)state, recursion->option[menu->count] = option;
            recursion->worth[menu->count] = worth_of(recursion, job->best[option], state);
            job->origin[menu->count] = job->best[option];
            add_options(recursion, menu->count++, job->best[option], state, 1);
        }
    menu->start[state + 1] = menu->count;
}

/* The search whose stored value is highest: if all are doomed, the one that misses least. */
static int32_t leading_search(const Recursion *recursion, int64_t state) {
    int32_t leader = 0;
    for (int32_t s = 1; s < recursion->searches; s++) {
        double own = worth_of(recursion, s, state), held = worth_of(recursion, leader, state);
        int64_t at = state * recursion->planes;
        leader =
            own > held || (held == -INFINITY && recursion->search[s].value[at] > recursion->search[leader].value[at])
                ? s
                : leader;
    }
    return leader;
}

static void mix_options(Recursion *recursion, int64_t state, double *value) {
    const WithControls *job = recursion->own;
    const Menu *menu = &recursion->menu;
    double *planes = value + state * recursion->planes;
    list_options(recursion, state);
    if (menu->start[state] == menu->start[state + 1]) {
        memcpy(planes, recursion->search[leading_search(recursion, state)].value + state * recursion->planes,
               (size_t)recursion->planes * sizeof *planes);
        return;
    }
    recursion_weigh(recursion, state, 1, value);
    for (int p = 1; p < recursion->planes; p++) {
        planes[p] = 0;
        for (int64_t at = menu->start[state]; at < menu->start[state + 1]; at++)
            planes[p] += menu->chance[at] * recursion->search[job->origin[at]].value[state * recursion->planes + p];
    }
}

/* A power of V bends one way only if V keeps its sign. */
static Status note_signs(Recursion *recursion) {
    Period *period = &recursion->engine->period;
    bool positive = recursion->forecasts->count;
    for (int64_t state = 0; state < recursion->states && positive; state++)
        positive &= recursion->alive[state] < 0 || recursion->plain[state] >= 0;
    if (positive == period->environment.positive)
        return OK;
    period->environment.positive = positive;
    return find_obstacles(period, ((WithControls *)recursion->own)->stepper.hump);
}

static Status choose(Recursion *recursion, const double *from, Rigour rigour, double *value) {
    WithControls *job = recursion->own;
    int64_t numbers = recursion->states * recursion->planes;
    memcpy(job->future.value, from, (size_t)numbers * sizeof *from);
    for (int64_t i = 0; i < numbers && recursion->engine->model->has_objective; i++)
        job->future.value[i] = recursion->alive[i / recursion->planes] >= 0 ? 0 : from[i];
    TRY(note_signs(recursion));
    job->stepper.value = from;
    TRY(splines_fill(&job->splines, from));
    TRY(search_each(recursion, rigour));
    if (!recursion->nests.levels) {
        memcpy(value, recursion->search->value, (size_t)numbers * sizeof *value);
        add_options(recursion, 0, 0, 0, recursion->states);
    }
    for (int64_t state = 0; state < recursion->states && recursion->nests.levels; state++)
        mix_options(recursion, state, value);
    for (int64_t state = 0; state < recursion->states && rigour == RIGOUR_KEEP; state++)
        recursion->broken |= is_penalty(value[state * recursion->planes]) != (recursion->alive[state] < 0);
    return OK;
}

/* The best response starts from the likeliest option's peak. */
static Status conclude(Recursion *recursion, int t) {
    WithControls *job = recursion->own;
    Engine *engine = recursion->engine;
    engine->solution.exactness = job->stepper.exactness;
    engine->solution.exactness.climbed = true;
    if (!engine_wants_details(engine) || engine->period.monitor != &engine->monitor)
        return OK;
    engine->solution.tied = !t && snapshot_is_blurred(recursion->search, job->stepper.rank);
    for (int64_t state = 0; state < recursion->states; state++) {
        const Snapshot *leader = &recursion->search[leading_search(recursion, state)];
        job->future.option[state] = leader->option[state];
        for (int k = 0; k < job->stepper.rank.controls; k++)
            job->future.place[k * recursion->states + state] = leader->place[k * recursion->states + state];
    }
    return harvest_euler_errors(&job->harvest, &job->future, &job->future, t);
}

const Choosing CHOOSING_CONTROLS = {open_controls, close_controls, age, terminal, choose, NULL, NULL, conclude};
