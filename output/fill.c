/* The numbers of each dataset. */
#include "output/layout.h"

#include "solver/expr/lattice.h"
#include "solver/solve/distribution/moments.h"

#include <string.h>

static double parameter_value(Engine *engine, int p, int64_t t) {
    Instance *instance = &engine->instance;
    if (!instance->scalar || (t && t >= instance->horizon))
        return NAN;
    if (instance->period != t)
        instance_set_period(instance, (int)t);
    return instance_value(instance, engine->model->parameter[p].field, NAN);
}

static double statistic(const Solution *solution, const Source *source, int64_t i) {
    int width = source->offset == offsetof(Statistics, percentile)  ? PERCENTILES
                : source->offset == offsetof(Statistics, top_share) ? TOP_SHARES
                                                                    : 1;
    if (!solution->statistics || i / width >= solution->periods)
        return NAN;
    const char *row = (const char *)&solution->statistics[(int64_t)source->which * solution->periods + i / width];
    return ((const double *)(row + source->offset))[i % width];
}

static double solved_item(const Engine *engine, const Source *source, int64_t i) {
    const Solution *solution = &engine->solution;
    switch (source->origin) {
    case FROM_GRID: return engine->instance.grid[source->which][i];
    case FROM_TRANSITION: return engine->instance.chain[source->which].first[i];
    case FROM_BOUND: return solution->error_bound;
    case FROM_ESTIMATE: return solution->unproved ? solution->error_estimate : solution->error_bound;
    case FROM_EULER_MEAN: return solution->euler_mean;
    case FROM_EULER_MAX: return solution->euler_max;
    case FROM_ALIVE: return solution->alive && i < solution->periods ? solution->alive[i] : NAN;
    case FROM_VALUE_MEAN: return solution->value_mean;
    case FROM_RESIDUAL: return solution->residual[source->which];
    case FROM_MASS_RESIDUAL: return solution->mass_residual;
    case FROM_STEP_BOUND: return solution->history[i].bound;
    case FROM_STEP_STATES: return (double)solution->history[i].states;
    case FROM_AGGREGATE:
        return solution->aggregate && i < solution->periods
                   ? solution->aggregate[(int64_t)source->which * solution->periods + i]
                   : NAN;
    case FROM_MOMENT: return solution->moment ? solution->moment[source->which] : NAN;
    case FROM_TARGET: return moments_target(engine, &engine->model->target[i]);
    case FROM_STATISTIC: return statistic(solution, source, i);
    case FROM_SCHEDULE: return solution->schedule[source->which] ? solution->schedule[source->which][i] : NAN;
    case FROM_MASS: return solution->mass ? solution->mass[i] : NAN;
    default: return NAN;
    }
}

static double item(Engine *engine, const Source *source, Status outcome, int64_t i) {
    switch (source->origin) {
    case FROM_LIST: return source->list[i];
    case FROM_COUNTING: return source->number + (double)i;
    case FROM_PARAMETER: return parameter_value(engine, source->which, i);
    case FROM_TOL:
        return engine->solution.exists ? engine->solution.tol : engine->instance.scalar ? engine->instance.tol : NAN;
    case FROM_STATUS: return outcome;
    case FROM_ITERATIONS: return (double)engine->solution.iterations;
    case FROM_TRIALS: return (double)engine->solution.trials;
    case FROM_CLASSES: return (double)engine->solution.classes;
    case FROM_CONVERGED: return engine->solution.exists && engine->solution.converged;
    default: return engine->solution.exists ? solved_item(engine, source, i) : NAN;
    }
}

/* The point of a next state or a choice, within the flat index of its kind. */
static int32_t index_of(const Instance *instance, int variable, int32_t flat) {
    for (int v = variable + 1; v % MAX_AXES; v++)
        flat /= instance->size[v];
    return flat % instance->size[variable];
}

static int32_t option_index(const Instance *instance, const Menu *menu, int variable, int64_t option) {
    return index_of(instance, variable,
                    variable < CHOICE ? menu->next[option]
                    : menu->choice    ? menu->choice[option]
                                      : 0);
}

/* At `count` options from `first` on, of a control or of a variable's points. */
static void list_choices(const Instance *instance, const Menu *menu, const Source *source, int64_t first, int64_t count,
                         double *values) {
    for (int64_t option = first; option < first + count; option++)
        *values++ = menu->next[option] < 0 ? NAN
                    : source->origin == FROM_CONTROL
                        ? menu->control[source->which][option]
                        : instance->grid[source->which][option_index(instance, menu, source->which, option)];
}

Status layout_fill_options(const Source *source, Engine *engine, int t, double *values) {
    const Menu menu = solution_menu(engine, t);
    if (source->origin == FROM_NODE || source->origin == FROM_LAW)
        return solution_by_option(
            engine, source->origin == FROM_LAW ? engine->plan->motion.arrival[source->which] : source->which, t,
            values);
    list_choices(&engine->instance, &menu, source, 0, menu.count, values);
    return OK;
}

static Status fill_means(Engine *engine, Arena *scratch, const Source *source, int t, int64_t first, int64_t count,
                         double *out) {
    const Menu menu = solution_menu(engine, t);
    int64_t options = menu_first(&menu, first + count) - menu_first(&menu, first);
    double *values;
    NEW(scratch, values, options, engine->log);
    list_choices(&engine->instance, &menu, source, menu_first(&menu, first), options, values);
    menu_average(&menu, first, count, values, out);
    return OK;
}

/* `first` and `count` go by states and points of the variable together. */
static Status fill_chances(Engine *engine, int variable, int t, int64_t first, int64_t count, double *out) {
    TRY(solution_keep_policy(engine));
    const Menu menu = solution_menu(engine, t);
    for (int64_t i = first, n = engine->instance.size[variable]; i < first + count; i++, out++) {
        *out = engine->solution.next[t * engine->instance.count + i / n] < 0 ? NAN : 0;
        for (int64_t option = menu_first(&menu, i / n); option < menu_first(&menu, i / n + 1); option++)
            *out += option_index(&engine->instance, &menu, variable, option) == i % n ? menu_chance(&menu, option) : 0;
    }
    return OK;
}

/* One variable of the policy, as indices or as points of its grid. */
static Status fill_policy(Engine *engine, Arena *scratch, int variable, Type type, int t, int64_t first, int64_t count,
                          void *out) {
    const Instance *instance = &engine->instance;
    int32_t *next, *choice = NULL, step = 1, n = instance->size[variable];
    bool alone = (variable < CHOICE ? engine->period.work.shape.nn : instance->nh) == n;
    for (int v = variable + 1; v % MAX_AXES; v++)
        step *= instance->size[v];
    NEW_ROOM(scratch, next, count, engine->log);
    if (variable >= CHOICE)
        NEW_ROOM(scratch, choice, count, engine->log);
    TRY(solution_policy(engine, t, first, count, next, choice));
    const int32_t *flat = choice ? choice : next;
    const double *grid = instance->grid[variable];
    int32_t *index = type == TYPE_I32 ? out : next;
    for (int64_t i = 0; i < count; i++)
        index[i] = next[i] < 0 ? -1 : flat[i];
    for (int64_t i = 0; i < count && !alone; i++)
        index[i] = index[i] < 0 ? -1 : index[i] / step % n;
    for (int64_t i = 0; i < count && type != TYPE_I32; i++)
        ((double *)out)[i] = index[i] < 0 ? NAN : grid[index[i]];
    return OK;
}

static Status fill_period(Engine *engine, const Source *source, Type type, int t, int64_t first, int64_t count,
                          void *out) {
    if (source->origin == FROM_VALUE)
        return solution_values(engine, t, first, count, out);
    if (source->origin == FROM_NODE)
        return solution_evaluate(engine, source->which, t, first, count, out);
    if (source->origin == FROM_LAW)
        return solution_expect(engine, engine->plan->motion.arrival[source->which], t, first, count, out);
    if (source->origin == FROM_CHANCE)
        return fill_chances(engine, source->which, t, first, count, out);
    Arena scratch = {0};
    bool mean = source->origin == FROM_CONTROL || (type != TYPE_I32 && engine->solution.menu);
    Status status = mean ? fill_means(engine, &scratch, source, t, first, count, out)
                         : fill_policy(engine, &scratch, source->which, type, t, first, count, out);
    arena_free(&scratch);
    return status;
}

Status layout_fill(const Layout *layout, int c, Engine *engine, Status outcome, int64_t first, int64_t count,
                   void *out) {
    const Source *source = &layout->source[c];
    Type type = filled_type(&layout->column[c]);
    bool array = source->origin == FROM_VALUE || source->origin >= FROM_CONTROL;
    for (int64_t done = 0; done < count;) {
        if (array && engine->solution.exists) {
            int64_t states =
                engine->instance.count * (source->origin == FROM_CHANCE ? engine->instance.size[source->which] : 1);
            int64_t state = (first + done) % states, n = least(states - state, count - done);
            TRY(fill_period(engine, source, type, (int)((first + done) / states), state, n,
                            (char *)out + (size_t)done * type_size(type)));
            done += n;
            continue;
        }
        double x = item(engine, source, outcome, first + done);
        if (type == TYPE_I32)
            ((int32_t *)out)[done++] = isnan(x) ? -1 : (int32_t)x;
        else
            ((double *)out)[done++] = x;
    }
    return OK;
}

Status layout_read(const Layout *layout, int c, Engine *engine, int64_t first, int64_t count, double *out) {
    TRY(layout_fill(layout, c, engine, OK, first, count, out));
    for (int64_t i = count - 1; i >= 0 && filled_type(&layout->column[c]) == TYPE_I32;
         i--) { /* widened in place, from the end */
        int32_t whole;
        memcpy(&whole, (const char *)out + (size_t)i * sizeof whole, sizeof whole);
        out[i] = whole;
    }
    return OK;
}
