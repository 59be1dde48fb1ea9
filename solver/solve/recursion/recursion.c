#include "solver/solve/recursion/recursion.h"

#include "solver/base/host.h"
#include "solver/kernel/choose.h"
#include "solver/solve/overflow.h"
#include "solver/solve/schedule.h"

#include <float.h>
#include <stdatomic.h>
#include <string.h>

static Status open_menu(Recursion *recursion) {
    Engine *engine = recursion->engine;
    const Model *model = engine->model;
    int forecasts = recursion->forecasts->count;
    int64_t most = recursion->states * recursion->nests.options;
    TRY(menu_open(&recursion->menu, most, recursion->nests.levels ? recursion->states : 0, engine->instance.nh > 1,
                  model->controls, model->controls ? forecasts : 0, &recursion->arena, engine->log));
    NEW(&recursion->arena, recursion->option, recursion->nests.levels ? most : 0, engine->log);
    NEW(&recursion->arena, recursion->worth, most, engine->log);
    NEW(&recursion->arena, recursion->spread, forecasts ? most : 0, engine->log);
    NEW(&recursion->arena, recursion->expectation, model->graph.count, engine->log);
    for (int k = 0; k < forecasts; k++)
        recursion->expectation[recursion->forecasts->forecast[k].node] = recursion->menu.forecast[k];
    return OK;
}

static Status look_ahead(Recursion *recursion) {
    Engine *engine = recursion->engine;
    Instance *tomorrow = &engine->tomorrow->instance;
    TRY(plan_environment(engine->plan, tomorrow, engine->backend->pool, &recursion->ahead));
    for (int v = 0; v < VARIABLES; v++)
        recursion->ahead_grid[v] = v < STATE ? tomorrow->grid[v] : recursion->environment->grid[v];
    recursion->ahead.grid = recursion->ahead_grid, recursion->ahead.size = recursion->environment->size;
    return OK;
}

Status recursion_open(Recursion *recursion, Engine *engine) {
    const Forecasts *forecasts = &engine->plan->forecasts;
    *recursion = (Recursion){engine, forecasts, engine->model->controls ? &CHOOSING_CONTROLS : &CHOOSING_ON_GRIDS,
                             .layers = (int)instance_points(&engine->instance, forecasts->fixed)};
    engine_forget(engine);
    TRY(nests_open(&recursion->nests, &engine->instance, &recursion->arena));
    TRY(recursion->choosing->open(recursion));
    recursion->states = (int64_t)environment_points(recursion->environment, USES_TODAY);
    recursion->size = recursion->states * recursion->planes;
    for (int k = 0; k < forecasts->count; k++) {
        recursion->offset[k] = recursion->size;
        recursion->size += forecasts->forecast[k].chosen ? recursion->layers * recursion->states : 0;
    }
    if (engine->tomorrow && forecasts->count)
        TRY(look_ahead(recursion));
    NEW(&recursion->arena, recursion->alive, recursion->states, engine->log);
    NEW(&recursion->arena, recursion->plain, recursion->states, engine->log);
    NEW(&recursion->arena, recursion->lost, recursion->states, engine->log);
    NEW(&engine->solution.arena, engine->solution.menu, engine->solution.periods, engine->log);
    return open_menu(recursion);
}

void recursion_close(Recursion *recursion) {
    if (recursion->own)
        recursion->choosing->close(recursion);
    arena_free(&recursion->ahead.arena);
    arena_free(&recursion->arena);
}

/* ---- The operands of E ---- */

typedef struct {
    const Recursion *recursion;
    const double *iterate;
    atomic_bool doomed;
} Taking;

static void take_stretch(void *context, int64_t first, int64_t end, int stretch) {
    Taking *job = context;
    const Recursion *recursion = job->recursion;
    const double least_value = recursion->engine->model->controls ? LEAST_VALUE : -DBL_MAX;
    int32_t *restrict alive = recursion->alive, any = 0;
    (void)stretch;
    for (int64_t state = first, planes = recursion->planes; state < end; state++)
        any |= alive[state] = (recursion->plain[state] = job->iterate[state * planes]) < least_value ? DOOMED : 0;
    if (any)
        job->doomed = true;
}

static void take_values(Recursion *recursion, const double *iterate) {
    Taking job = {recursion, iterate, false};
    pool_stretches(recursion->engine->backend->pool, recursion->states, take_stretch, &job);
    recursion->doomed = job.doomed;
}

static void take_layer(Recursion *recursion, int layer) {
    Environment *environment = recursion->environment;
    place_variables(environment->size, recursion->forecasts->fixed, layer, environment->draw);
}

Status recursion_at_states(Recursion *recursion, int node, double *values) {
    if (recursion->forecasts->value != NO_NODE)
        recursion->expectation[recursion->forecasts->value] = recursion->plain;
    Policy policy = {recursion->alive, .expectation = recursion->expectation};
    Engine *engine = recursion->engine;
    bool dated = engine->tomorrow && !recursion->at_end;
    Instance *instance = dated ? &engine->tomorrow->instance : &engine->instance;
    int t = engine->instance.period;
    bool ages = instance->model->graph.node[node].uses & USES_PERIOD; /* which nothing does after the last period */
    if (ages)
        instance_set_period(instance, t + 1);
    memcpy(recursion->ahead.draw, recursion->environment->draw, sizeof recursion->ahead.draw);
    Status status = policy_evaluate(dated ? &recursion->ahead : recursion->environment, node, &policy, 0,
                                    recursion->states, values);
    if (ages)
        instance_set_period(instance, t);
    return status;
}

static Status under_choice(Recursion *recursion, int node, double *values) {
    const Menu *menu = &recursion->menu;
    if (recursion->forecasts->value != NO_NODE)
        recursion->expectation[recursion->forecasts->value] = recursion->spread;
    TRY(menu_evaluate(menu, recursion->environment, node, recursion->expectation, 0, menu->count,
                      menu->start ? recursion->worth : values));
    if (menu->start)
        menu_average(menu, 0, recursion->states, recursion->worth, values);
    return OK;
}

static Status evaluate_operand(Recursion *recursion, int x, Status (*evaluate)(Recursion *, int, double *),
                               double *values) {
    const Engine *engine = recursion->engine;
    TRY(evaluate(recursion, x, values));
    if (!may_have_overflowed(engine->plan, x, values, recursion->states))
        return OK;
    TRY(evaluate(recursion, recursion->forecasts->lost[x], recursion->lost));
    return report_overflow(&engine->instance, recursion->environment, values, recursion->lost, true, NULL);
}

Status recursion_operand(Recursion *recursion, const double *from, int k, int layer, double *values) {
    const Forecast *forecast = &recursion->forecasts->forecast[k];
    take_layer(recursion, layer);
    if (recursion->at_end || !forecast->chosen)
        return evaluate_operand(recursion, (recursion->at_end ? forecast->last : forecast->now).node,
                                recursion_at_states, values);
    pool_copy(recursion->engine->backend->pool, values, from + recursion->offset[k] + layer * recursion->states,
              (size_t)recursion->states * sizeof *values);
    return OK;
}

/* Fills the rest of an iterate, given its V. */
static Status hand_back(Recursion *recursion, double *iterate) {
    const Forecasts *forecasts = recursion->forecasts;
    for (int k = 0, taken = false; k < forecasts->count; k++) {
        const Forecast *forecast = &forecasts->forecast[k];
        if (forecast->chosen && (forecast->valued || recursion->at_end) && !taken++)
            take_values(recursion, iterate);
        if (forecast->chosen && forecast->valued && !recursion->at_end)
            menu_spread(&recursion->menu, recursion->plain, recursion->spread);
        for (int layer = 0; layer < recursion->layers && forecast->chosen; layer++) {
            double *values = iterate + recursion->offset[k] + layer * recursion->states;
            take_layer(recursion, layer);
            TRY(recursion->at_end ? recursion_operand(recursion, iterate, k, layer, values)
                                  : evaluate_operand(recursion, forecast->now.node, under_choice, values));
        }
    }
    return OK;
}

/* ---- Steps ---- */

Status recursion_start(Recursion *recursion, double *iterate) {
    recursion->at_end = true;
    TRY(recursion->choosing->terminal(recursion, iterate));
    return hand_back(recursion, iterate);
}

Status recursion_resume(Recursion *recursion, int t, double *iterate, Rigour *rigour) {
    const Engine *engine = recursion->engine;
    Handover same_age = handover_of(engine->tomorrow, t),
             older = handover_of(engine->tomorrow, engine->instance.horizon ? t + 1 : 0);
    bool started = handover_policies(&same_age, engine->plan->controls.rank, recursion->search, recursion->searches);
    *rigour = started && engine->keeps_peaks ? RIGOUR_GUESS : RIGOUR_EXACT;
    return handover_iterate(&older, engine, recursion->searches ? recursion->search->mesh : NULL, recursion->size,
                            iterate);
}

void recursion_weigh(const Recursion *recursion, int64_t first, int64_t count, double *value) {
    const Menu *menu = &recursion->menu;
    for (int64_t state = first; state < first + count; state++) {
        int64_t at = menu_first(menu, state);
        value[state * recursion->planes] =
            menu->start ? nests_weigh(&recursion->nests, recursion->option + at, menu->start[state + 1] - at,
                                      recursion->worth + at, menu->chance + at)
                        : recursion->worth[state];
    }
}

Status recursion_step(Recursion *recursion, const double *from, Rigour rigour, double *to) {
    recursion->guessed = rigour == RIGOUR_KEEP;
    recursion->broken = false;
    take_values(recursion, from);
    TRY(recursion->choosing->choose(recursion, from, rigour, to));
    recursion->at_end = false;
    return recursion->broken ? OK : hand_back(recursion, to);
}

void recursion_count_step(Recursion *recursion, double error) {
    Solution *solution = &recursion->engine->solution;
    solution->milestones -= solution->milestones == LONGEST_HISTORY;
    solution->history[solution->milestones++] = (Milestone){error, recursion->states};
    recursion->engine->monitor.progress = (Progress){"value", ++solution->iterations, error, NAN, NULL};
}

double recursion_rounding(const Recursion *recursion, double magnitude) {
    const Period *period = &recursion->engine->period;
    const Nests *nests = &recursion->nests;
    double rounding = step_rounding(&period->work, period->method.exact, magnitude);
    for (int level = 0; level < nests->levels; level++)
        rounding += DBL_EPSILON * (2 * magnitude + nests->scale[level] * (4.0 + 2.0 * nests->span[level]));
    return rounding;
}

/* ---- The solution ---- */

/* On grids the forecasts are still in their tables. */
static Status keep_forecasts(Recursion *recursion, Menu *kept) {
    for (int k = 0; k < recursion->forecasts->count && !recursion->engine->model->controls; k++)
        TRY(menu_evaluate(kept, recursion->environment, recursion->forecasts->forecast[k].leaf, NULL, 0, kept->count,
                          kept->forecast[k]));
    return OK;
}

static int64_t row_of(const Recursion *recursion, int64_t state) {
    return recursion->source ? recursion->source[state] : state;
}

/* Of equal chances, the lowest action's. It is -1 if the state has no option. */
static int64_t likeliest(const Menu *menu, int64_t state) {
    int64_t best = -1;
    for (int64_t at = menu_first(menu, state); at < menu_first(menu, state + 1); at++) {
        bool lower =
            best >= 0 && (menu->next[at] != menu->next[best] ? menu->next[at] < menu->next[best]
                                                             : menu->choice && menu->choice[at] < menu->choice[best]);
        double lead = menu->chance[at] - (best < 0 ? 0 : menu->chance[best]);
        if (lead > 0 || (lead == 0 && lower))
            best = at;
    }
    return best;
}

/* Options that have no chance are left out. */
static Status keep_options(Recursion *recursion, int t) {
    Engine *engine = recursion->engine;
    const Model *model = engine->model;
    const Menu *menu = &recursion->menu;
    Menu *kept = &engine->solution.menu[t];
    int64_t states = engine->instance.count, count = 0;
    for (int64_t state = 0; state < states; state++)
        for (int64_t row = row_of(recursion, state), at = menu->start[row]; at < menu->start[row + 1]; at++)
            count += menu->chance[at] > 0;
    TRY(host_require((t + 1) * (menu_bytes((double)count, model->controls, model->forecasts) +
                                (double)count * (8 * model_followers(model) + (model->moments ? 32 : 0))),
                     "the options of the taste shocks", engine->log));
    TRY(menu_open(kept, count, states, menu->choice, model->controls, model->forecasts, &engine->solution.arena,
                  engine->log));
    for (int64_t state = 0, place = 0; state < states; state++) {
        for (int64_t row = row_of(recursion, state), at = menu->start[row]; at < menu->start[row + 1]; at++)
            if (menu->chance[at] > 0) {
                kept->state[place] = (int32_t)state;
                menu_copy(kept, place++, menu, at);
            }
        kept->start[state + 1] = place;
    }
    return OK;
}

/* Where each state has one option, the menu is the policy itself. */
static Status keep_sole_options(Recursion *recursion, int t) {
    Engine *engine = recursion->engine;
    Menu *kept = &engine->solution.menu[t];
    *kept = solution_policy_menu(engine, t);
    for (int f = 0; f < recursion->forecasts->count; f++) {
        NEW(&engine->solution.arena, kept->forecast[f], kept->count, engine->log);
        for (int64_t state = 0; state < kept->count && engine->model->controls; state++)
            kept->forecast[f][state] = recursion->menu.forecast[f][row_of(recursion, state)];
    }
    return OK;
}

typedef struct {
    const Recursion *recursion;
    const double *iterate;
    int t;
} Keeping;

static void keep_stretch(void *context, int64_t first, int64_t end, int stretch) {
    const Keeping *job = context;
    const Recursion *recursion = job->recursion;
    const Menu menu = recursion->menu, policy = solution_policy_menu(recursion->engine, job->t);
    const double *iterate = job->iterate;
    double *value = recursion->engine->solution.value + policy.before;
    (void)stretch;
    if (!menu.start && recursion->states == policy.count && all_have_actions(menu.next + first, end - first)) {
        size_t n = (size_t)(end - first);
        for (int64_t state = first; state < end; state++)
            value[state] = iterate[state * recursion->planes];
        memcpy(policy.next + first, menu.next + first, n * sizeof *menu.next);
        if (policy.choice)
            memcpy(policy.choice + first, menu.choice + first, n * sizeof *menu.choice);
        for (int k = 0; k < MAX_CONTROLS && policy.control[k]; k++)
            memcpy(policy.control[k] + first, menu.control[k] + first, n * sizeof(double));
        return;
    }
    for (int64_t state = first; state < end; state++) {
        int64_t row = row_of(recursion, state), option = menu.start ? likeliest(&menu, row) : row;
        bool doomed = option < 0 || menu.next[option] < 0;
        value[state] = doomed ? -INFINITY : iterate[row * recursion->planes];
        policy.next[state] = doomed ? DOOMED : menu.next[option];
        if (policy.choice)
            policy.choice[state] = doomed ? 0 : menu.choice[option];
        for (int k = 0; k < MAX_CONTROLS && policy.control[k]; k++)
            policy.control[k][state] = doomed ? NAN : menu.control[k][option];
    }
}

Status recursion_keep(Recursion *recursion, const double *iterate, int t) {
    Engine *engine = recursion->engine;
    if (!engine->solution.value)
        TRY(solution_open(engine));
    pool_stretches(engine->backend->pool, engine->instance.count, keep_stretch, &(Keeping){recursion, iterate, t});
    TRY(recursion->menu.start ? keep_options(recursion, t) : keep_sole_options(recursion, t));
    TRY(keep_forecasts(recursion, &engine->solution.menu[t]));
    recursion->sum += solution_add_period(engine, t);
    if (recursion->forecasts->count)
        TRY(schedule_keep(engine, t));
    TRY(handover_keep(engine, t, iterate, recursion->size, recursion->search, recursion->searches));
    return recursion->choosing->conclude(recursion, t);
}

void recursion_finish(Recursion *recursion) {
    Engine *engine = recursion->engine;
    Solution *solution = &engine->solution;
    for (int t = 1; t < solution->periods; t++)
        solution->menu[t].before = solution->menu[t - 1].before + solution->menu[t - 1].count;
    solution->value_mean = recursion->sum / (double)(solution->periods * engine->instance.count - solution->doomed);
    solution->exists = true;
}
