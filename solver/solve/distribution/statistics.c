/* Moments and inequality of each state and definition under the distribution. */
#include "solver/solve/distribution/atoms.h"
#include "solver/solve/distribution/distribution.h"
#include "solver/solve/distribution/start.h"
#include "solver/solve/warnings.h"

const double PERCENTS[PERCENTILES] = {1, 5, 10, 25, 50, 75, 90, 95, 99}, TOP_PERCENTS[TOP_SHARES] = {1, 5, 10, 20};

static Statistics summarise(const Atom *atom, int64_t n) {
    Statistics result = {.mean = atoms_mean(atom, n)};
    result.sd = atoms_sd(atom, n, result.mean);
    double whole = atoms_whole(atom, n, result.mean);
    result.gini = atoms_spread(atom, n, result.mean) / whole;
    atoms_percentiles(atom, n, PERCENTS, PERCENTILES, result.percentile);
    atoms_tops(atom, n, TOP_PERCENTS, TOP_SHARES, result.top_share);
    for (int k = 0; k < TOP_SHARES; k++)
        result.top_share[k] /= whole;
    return result;
}

static Statistics undefined(void) {
    return (Statistics){NAN, NAN, NAN, {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN}, {NAN, NAN, NAN, NAN}};
}

/* A state's grid is already in order. Returns the mass on its top point. */
static double describe_state(const Engine *engine, int x, const double *mass, Atom *atom, Statistics *result) {
    const Instance *instance = &engine->instance;
    int32_t n = instance->size[STATE + x], step = axis_step(&engine->period.work.shape, x);
    for (int32_t i = 0; i < n; i++)
        atom[i] = (Atom){instance->grid[STATE + x][i], 0};
    for (int64_t state = 0; state < instance->count;)
        for (int32_t i = 0; i < n; i++)
            for (int32_t k = 0; k < step; k++)
                atom[i].mass += mass[state++];
    *result = summarise(atom, n);
    return atom[n - 1].mass;
}

static Statistics describe_values(const double *values, const double *mass, Menu menu, Atom *atom) {
    int64_t n = 0;
    for (int64_t option = 0; option < menu.count; option++) {
        const double own = mass[menu_state(&menu, option)] * menu_chance(&menu, option);
        if (own > 0 && !isfinite(values[option]))
            return undefined();
        atom[n] = (Atom){values[option], own};
        n += own > 0;
    }
    atoms_sort(atom, n);
    return summarise(atom, n);
}

/* One that holds an E(...) is NaN in a life cycle's last period by rule. */
static void warn_of_aggregate(const Engine *engine, int a) {
    const Solution *solution = &engine->solution;
    const Field field = engine->model->aggregate[a].field;
    const int periods =
        solution->periods - (engine->instance.horizon && field_uses(engine->model, field) & USES_EXPECTATION);
    bool undefined = false;
    for (int64_t t = 0; t < periods; t++)
        undefined |= isnan(solution->aggregate[(int64_t)a * solution->periods + t]) &&
                     !isnan(solution->mass[t * engine->instance.count]);
    if (undefined)
        log_warning(engine->log, "%s is NaN: it is not defined in some state that has mass; guard it with if(...)",
                    field.path);
}

static Status describe(Engine *engine, Arena *scratch) {
    const Model *model = engine->model;
    Solution *solution = &engine->solution;
    int64_t count = engine->instance.count, periods = solution->periods;
    Atom *atom;
    double *values, top[MAX_AXES] = {0};
    NEW_ROOM(scratch, atom, 2 * solution_longest_menu(engine), engine->log);
    NEW_ROOM(scratch, values, solution_longest_menu(engine), engine->log);
    NEW(&solution->arena, solution->statistics, (model->states + model->definitions) * periods, engine->log);
    for (int t = 0; t < periods; t++) {
        const double *mass = solution->mass + t * count;
        if (isnan(mass[0])) { /* nobody is left */
            for (int subject = 0; subject < model->states + model->definitions; subject++)
                solution->statistics[subject * periods + t] = undefined();
            continue;
        }
        for (int x = 0; x < model->states; x++)
            top[x] = fmax(top[x], describe_state(engine, x, mass, atom, &solution->statistics[x * periods + t]));
        const Menu menu = solution_menu(engine, t);
        for (int d = 0; d < model->definitions; d++) {
            TRY(solution_by_option(engine, model->definition[d].field.node, t, values));
            solution->statistics[(model->states + d) * periods + t] = describe_values(values, mass, menu, atom);
        }
    }
    for (int x = 0; x < model->states; x++)
        if (top[x] > NOTICEABLE_MASS && engine->instance.size[NEXT + x] >= SMALLEST_TRUE_GRID)
            log_warning(engine->log, "%.*g%% of the mass sits on the top point of the grid of %s; raise its max",
                        top[x] > 0.99 ? 3 : 2, 100 * top[x], model->state[x].name);
    for (int a = 0; a < model->aggregates && solution->aggregate; a++)
        warn_of_aggregate(engine, a);
    if (solution->entrants)
        TRY(warn_of_long_runs(&engine->instance));
    if (solution->classes > 1 && !solution->entrants)
        log_warning(engine->log,
                    "the policy has %s closed classes, and so several stationary distributions; this one is the "
                    "long-run average from an even start",
                    word_count((double)solution->classes).s);
    return OK;
}

Status distribution_describe(Engine *engine) {
    Arena scratch = {0};
    Status status = describe(engine, &scratch);
    arena_free(&scratch);
    return status;
}
