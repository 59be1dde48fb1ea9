/* The numbers of each dataset. */
#include "output/layout.h"

#include "solver/expr/lattice.h"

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
    case FROM_CONTROL: return solution->next[i] < 0 ? NAN : solution->control[source->which][i];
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
    case FROM_STATISTIC: return statistic(solution, source, i);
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

/* One variable of the policy, as indices or as points of its grid. */
static Status fill_policy(Engine *engine, Arena *scratch, int variable, Type type, int t, int64_t first, int64_t count,
                          void *out) {
    const Instance *instance = &engine->instance;
    int32_t *next, *choice = NULL, step = 1, n = instance->size[variable];
    bool alone = (variable < CHOICE ? engine->period.work.shape.nn : instance->nh) == n;
    for (int v = variable + 1; v % MAX_AXES; v++)
        step *= instance->size[v];
    NEW(scratch, next, count, engine->log);
    if (variable >= CHOICE)
        NEW(scratch, choice, count, engine->log);
    TRY(solution_policy(engine, t, first, count, next, choice));
    for (int64_t i = 0; i < count; i++) {
        int32_t flat = choice ? choice[i] : next[i], index = next[i] < 0 ? -1 : alone ? flat : flat / step % n;
        if (type == TYPE_I32)
            ((int32_t *)out)[i] = index;
        else
            ((double *)out)[i] = index < 0 ? NAN : instance->grid[variable][index];
    }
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
    Arena scratch = {0};
    Status status = fill_policy(engine, &scratch, source->which, type, t, first, count, out);
    arena_free(&scratch);
    return status;
}

Status layout_fill(const Layout *layout, int c, Engine *engine, Status outcome, int64_t first, int64_t count,
                   void *out) {
    const Source *source = &layout->source[c];
    Type type = filled_type(&layout->column[c]);
    bool array = source->origin == FROM_VALUE || source->origin >= FROM_NODE;
    for (int64_t done = 0; done < count;) {
        if (array && engine->solution.exists) {
            int64_t states = engine->instance.count, state = (first + done) % states,
                    n = least(states - state, count - done);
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
