#include "output/layout.h"

#include <stddef.h>
#include <string.h>

enum { MOST_LISTED_OPTIONS = 16 };

typedef struct {
    Layout *layout;
    const Model *model;
    const Instance *instance;
    const SweepShape *sweep; /* NULL for a single solve */
    int horizon;
    bool failed;
} Builder;

static const char *joined(Builder *builder, const char *first, const char *second) {
    const char *name = arena_printf(&builder->layout->arena, "%s%s", first, second);
    builder->failed |= !name;
    return name ? name : "";
}

static Column *along(Column *column, const char *axis, int64_t length) {
    column->axis[column->rank] = axis;
    column->shape[column->rank++] = length;
    return column;
}

static Column *add(Builder *builder, const char *name, const char *description, Role role, Type type, Source source) {
    Layout *layout = builder->layout;
    Column *column = &layout->column[layout->count];
    *column = (Column){.name = name, .description = description, .role = role, .type = type};
    layout->source[layout->count++] = source;
    return builder->sweep && source.origin >= FROM_GRID ? along(column, "run", builder->sweep->count) : column;
}

static Source from(Origin origin, int which) { return (Source){.origin = origin, .which = which}; }

static Column *add_info(Builder *builder, const char *name, const char *description, Type type, Origin origin) {
    return add(builder, name, description, ROLE_INFO, type, from(origin, 0));
}

static void add_text(Builder *builder, const char *name, const char *text) {
    add(builder, name, NULL, ROLE_INFO, TYPE_TEXT, (Source){.origin = FROM_TEXT, .text = text});
}

static void add_counting(Builder *builder, const char *name, Role role, int64_t first, int64_t length) {
    Column *column =
        add(builder, name, NULL, role, TYPE_I64, (Source){.origin = FROM_COUNTING, .number = (double)first});
    if (role != ROLE_INFO)
        along(column, name, length);
}

static Column *by_period(const Builder *builder, Column *column) {
    return builder->horizon ? along(column, "t", builder->horizon) : column;
}

static Column *add_array(Builder *builder, const char *name, const char *description, Role role, Type type,
                         Source source) {
    Column *column = by_period(builder, add(builder, name, description, role, type, source));
    for (int v = 0; v < NEXT; v++)
        if (model_has_variable(builder->model, v))
            along(column, model_variable_name(builder->model, v), (int64_t)builder->instance->points[v]);
    return column;
}

/* In a sweep the points may differ from run to run, so the scale only counts them. */
static void add_grid(Builder *builder, const char *scale, const char *grid, const char *description, Role role,
                     int variable) {
    int64_t n = (int64_t)builder->instance->points[variable];
    if (builder->sweep)
        add_counting(builder, scale, role == ROLE_GRID ? ROLE_AXIS : role, 0, n);
    if (grid)
        along(add(builder, grid, description, builder->sweep ? ROLE_GRID : role, TYPE_F64, from(FROM_GRID, variable)),
              scale, n);
}

static void add_axes(Builder *builder) {
    const Model *model = builder->model;
    const char *suffix = builder->sweep ? "_grid" : "";
    for (int s = 0; s < model->shocks; s++) {
        const char *name = model->shock[s].name, *next = joined(builder, name, "_next");
        int64_t n = (int64_t)builder->instance->points[SHOCK + s];
        if (model->shock[s].integrated)
            continue;
        add_grid(builder, name, joined(builder, name, suffix), model->shock[s].description, ROLE_SHOCK, SHOCK + s);
        add_grid(builder, next, builder->sweep ? NULL : next, NULL, ROLE_AXIS, SHOCK + s);
        Column *matrix = add(builder, joined(builder, name, "_transition"), NULL, ROLE_TRANSITION, TYPE_F64,
                             from(FROM_TRANSITION, s));
        along(along(shock_ages(model, s) ? by_period(builder, matrix) : matrix, name, n), next, n);
    }
    for (int x = 0; x < model->states; x++)
        add_grid(builder, model->state[x].name, joined(builder, model->state[x].name, suffix),
                 model->state[x].description, ROLE_STATE, STATE + x);
    for (int h = 0; h < model->choices; h++) {
        if (model->choice[h].continuous)
            continue;
        const char *grid = joined(builder, model->choice[h].name, "_grid");
        add_grid(builder, builder->sweep ? joined(builder, "info_point_", model->choice[h].name) : grid, grid, NULL,
                 ROLE_GRID, CHOICE + h);
    }
}

static bool is_taken(const Model *model, const char *name) {
    const Formula *lists[] = {model->definition, model->aggregate, model->moment};
    const int counts[] = {model->definitions, model->aggregates, model->moments};
    bool taken = model_find_parameter(model, name) >= 0;
    for (int list = 0; list < 3; list++)
        for (int i = 0; i < counts[list]; i++)
            taken |= !strcmp(lists[list][i].name, name);
    for (int i = 0; i < MAX_AXES; i++)
        taken |= (i < model->shocks && !strcmp(model->shock[i].name, name)) ||
                 (i < model->states && !strcmp(model->state[i].name, name)) ||
                 (i < model->choices && !strcmp(model->choice[i].name, name));
    return taken;
}

/* In a sweep the scale may differ from run to run. */
static void add_chances(Builder *builder, const char *name, int variable) {
    const Model *model = builder->model;
    int64_t n = (int64_t)builder->instance->points[variable];
    bool tastes = builder->sweep ? field_given(model_grid(model, variable)->taste)
                                 : instance_taste(builder->instance, variable) > 0;
    int rank = builder->layout->column[builder->layout->count - 1].rank; /* of the variable's own array */
    if (!tastes || n > MOST_LISTED_OPTIONS || rank == MAX_RANK)
        return;
    const char *axis = joined(builder, "info_option_", model_variable_name(model, variable));
    name = joined(builder, name, "_probability");
    if (builder->sweep)
        add_counting(builder, axis, ROLE_AXIS, 0, n);
    else
        along(add(builder, axis, NULL, ROLE_AXIS, TYPE_F64, from(FROM_GRID, variable)), axis, n);
    along(add_array(builder, is_taken(model, name) ? joined(builder, "info_", name) : name, "chance of each option",
                    ROLE_INFO, TYPE_F64, from(FROM_CHANCE, variable)),
          axis, n);
}

static void add_arrays(Builder *builder, bool single) {
    const Model *model = builder->model;
    add_axes(builder);
    add_array(builder, "value", "value function", ROLE_VALUE, single ? TYPE_F32 : TYPE_F64, from(FROM_VALUE, 0));
    for (int v = NEXT; v < TOMORROW; v++) {
        if (model_is_control(model, v))
            add_array(builder, joined(builder, model_variable_name(model, v), v < CHOICE ? "_next" : ""),
                      v < CHOICE ? NULL : model_grid(model, v)->description, v < CHOICE ? ROLE_NEXT : ROLE_CHOICE,
                      TYPE_F64, from(FROM_CONTROL, model_grid(model, v)->control));
        else if (v < NEXT + model->states && !model_has_variable(model, v))
            add_array(builder, joined(builder, model_variable_name(model, v), "_next"), "expected next value",
                      ROLE_NEXT, TYPE_F64, from(FROM_LAW, v - NEXT));
        if (!model_has_variable(model, v))
            continue;
        bool next = v < CHOICE;
        const char *name = joined(builder, model_variable_name(model, v), next ? "_next" : "");
        add_array(builder, name, next ? NULL : model->choice[v - CHOICE].description, next ? ROLE_NEXT : ROLE_CHOICE,
                  TYPE_F64, from(FROM_INDEX, v));
        add_array(builder, joined(builder, name, "_index"), NULL, next ? ROLE_NEXT_INDEX : ROLE_CHOICE_INDEX, TYPE_I32,
                  from(FROM_INDEX, v));
        add_chances(builder, name, v);
    }
    for (const Formula *d = model->definition; d < model->definition + model->definitions; d++)
        add_array(builder, d->name, d->description, ROLE_DEFINITION, TYPE_F64, from(FROM_NODE, d->field.node));
    if (field_given(model->survival))
        add_array(builder, "stat_survival", "chance of being in the population next period", ROLE_INFO, TYPE_F64,
                  from(FROM_NODE, model->survival.node));
    if (model->distribution)
        add_array(builder, "distribution", "mass of each state", ROLE_DISTRIBUTION, TYPE_F64, from(FROM_MASS, 0));
}

static Column *add_statistic(Builder *builder, const char *prefix, int subject, size_t offset) {
    const Model *model = builder->model;
    const char *name =
        subject < model->states ? model->state[subject].name : model->definition[subject - model->states].name;
    Source source = {.origin = FROM_STATISTIC, .which = subject, .offset = (int)offset};
    return by_period(builder, add(builder, joined(builder, prefix, name), NULL, ROLE_STATISTIC, TYPE_F64, source));
}

static void add_population(Builder *builder) {
    const Model *model = builder->model;
    for (int a = 0; a < model->aggregates; a++)
        by_period(builder, add(builder, model->aggregate[a].name, model->aggregate[a].description, ROLE_AGGREGATE,
                               TYPE_F64, from(FROM_AGGREGATE, a)));
    for (int m = 0; m < model->moments; m++)
        add(builder, model->moment[m].name, model->moment[m].description, ROLE_MOMENT, TYPE_F64, from(FROM_MOMENT, m));
    if (builder->horizon && field_given(model->survival))
        by_period(builder, add(builder, "stat_alive", "share of a cohort that is left", ROLE_AGGREGATE, TYPE_F64,
                               from(FROM_ALIVE, 0)));
    along(add(builder, "stat_percent", NULL, ROLE_AXIS, TYPE_F64, (Source){.origin = FROM_LIST, .list = PERCENTS}),
          "stat_percent", PERCENTILES);
    along(add(builder, "stat_top", NULL, ROLE_AXIS, TYPE_F64, (Source){.origin = FROM_LIST, .list = TOP_PERCENTS}),
          "stat_top", TOP_SHARES);
    for (int subject = 0; subject < model->states + model->definitions; subject++) {
        add_statistic(builder, "stat_mean_", subject, offsetof(Statistics, mean));
        add_statistic(builder, "stat_sd_", subject, offsetof(Statistics, sd));
        add_statistic(builder, "stat_gini_", subject, offsetof(Statistics, gini));
        along(add_statistic(builder, "stat_percentile_", subject, offsetof(Statistics, percentile)), "stat_percent",
              PERCENTILES);
        along(add_statistic(builder, "stat_top_share_", subject, offsetof(Statistics, top_share)), "stat_top",
              TOP_SHARES);
    }
    add_info(builder, "info_distribution_residual", "L1 change of the distribution in one more period", TYPE_F64,
             FROM_MASS_RESIDUAL);
    add_info(builder, "info_closed_classes", NULL, TYPE_I64, FROM_CLASSES);
}

static void add_common(Builder *builder, const Options *options, const char *config) {
    const Model *model = builder->model;
    if (builder->horizon)
        add_counting(builder, "t", ROLE_AXIS, 0, builder->horizon);
    if (!builder->sweep || builder->sweep->keep_all)
        add_arrays(builder, is_single(model, options));
    for (int p = 0; p < model->parameters; p++) {
        const Parameter *parameter = &model->parameter[p];
        if (parameter->indexed)
            continue;
        Column *column =
            add(builder, parameter->name, parameter->description, ROLE_PARAMETER, TYPE_F64, from(FROM_PARAMETER, p));
        if (field_uses(model, parameter->field) & USES_PERIOD)
            by_period(builder, column);
    }
    if (model->distribution)
        add_population(builder);
    for (int u = 0; u < model->unknowns; u++)
        add(builder, joined(builder, model->parameter[model->unknown[u].parameter].name, "_residual"), NULL,
            ROLE_RESIDUAL, TYPE_F64, from(FROM_RESIDUAL, u));
    if (model->unknowns)
        add_info(builder, "info_trials", NULL, TYPE_I64, FROM_TRIALS);
    add_info(builder, "error_bound", "bound on the largest error in value", TYPE_F64, FROM_BOUND);
    if (model->controls || model->has_objective || model->forecasts ||
        (!builder->horizon && field_uses(model, model->discount) & USES_POINT))
        add_info(builder, "info_error_estimate", "the bound or, where none is proved, an estimate", TYPE_F64,
                 FROM_ESTIMATE);
    if (model->controls) {
        add_info(builder, "info_euler_error_mean",
                 "mean gap between the interpolated policy and the best response, midway between points", TYPE_F64,
                 FROM_EULER_MEAN);
        add_info(builder, "info_euler_error_max", "greatest such gap", TYPE_F64, FROM_EULER_MAX);
    }
    add_info(builder, "iterations", "maximisation steps on the final grid", TYPE_I64, FROM_ITERATIONS);
    add_info(builder, "converged", NULL, TYPE_I32, FROM_CONVERGED);
    add_info(builder, "info_tol", NULL, TYPE_F64, FROM_TOL);
    add_text(builder, "info_method", builder->horizon ? "backward induction" : options->textbook ? "vfi" : "auto");
    add_text(builder, "info_precision", is_single(model, options) ? "single" : "double");
    add_text(builder, "config", config);
}

static Status reserve_columns(Layout *layout, const Model *model, Log *log) {
    int64_t most = 20 * MAX_AXES + MOST_SCHEDULES + 72 + model->parameters +
                   3 * ((int64_t)model->unknowns + model->aggregates + model->moments) +
                   6 * (int64_t)(model->definitions + model->states);
    *layout = (Layout){0};
    NEW(&layout->arena, layout->column, most, log);
    NEW(&layout->arena, layout->source, most, log);
    return OK;
}

/* Its presence tells a reader that the arrays alone do not say how agents move or start. */
static void add_motion(Builder *builder, const Plan *plan) {
    const Model *model = builder->model;
    Text words = {0};
    if (!plan->motion.moves && !model_has_taste(model) && !field_given(model->survival) &&
        (!model->has_initial || builder->horizon))
        return;
    stages_describe(&plan->stages, model, &words);
    add_text(builder, "info_motion", joined(builder, text_string(&words), ""));
    builder->failed |= words.failed;
    text_free(&words);
}

static void add_schedules(Builder *builder, const Engine *engine) {
    const Model *model = builder->model;
    const Schedules *schedules = &engine->plan->schedules;
    for (int s = 0; s < schedules->count && engine->solution.schedule[s]; s++) {
        const Formula *definition = &model->definition[schedules->definition[s]];
        Column *column = by_period(builder, add(builder, joined(builder, SCHEDULE_PREFIX, definition->name),
                                                definition->description, ROLE_INFO, TYPE_F64, from(FROM_SCHEDULE, s)));
        for (int v = 0; v < CHOICE; v++)
            if ((v < STATE || v >= NEXT) && model_has_variable(model, v))
                along(column, model_variable_name(model, v), (int64_t)builder->instance->points[v]);
    }
}

Status layout_of_solve(Layout *layout, const Engine *engine, const char *config, const char *warnings, Log *log) {
    Builder builder = {layout, engine->model, &engine->instance, NULL, engine->instance.horizon, false};
    int steps = engine->solution.milestones;
    TRY(reserve_columns(layout, engine->model, log));
    add_common(&builder, &engine->options, config);
    add_text(&builder, "info_search", exactness_words(engine->solution.exactness));
    if (engine->model->unknowns)
        add_text(&builder, "info_equilibrium", engine->solution.crossing ? engine->solution.crossing : "none");
    add_schedules(&builder, engine);
    add_motion(&builder, engine->plan);
    add_text(&builder, "info_warnings", warnings);
    if (steps) {
        add_counting(&builder, "info_step", ROLE_AXIS, 1, steps);
        along(add_info(&builder, "info_step_bound", NULL, TYPE_F64, FROM_STEP_BOUND), "info_step", steps);
        along(add_info(&builder, "info_step_states", NULL, TYPE_I64, FROM_STEP_STATES), "info_step", steps);
    }
    return builder.failed ? OUT_OF_MEMORY(log) : OK;
}

Status layout_add_errors(Layout *layout, const Uncertain *quantity, int count, Log *log) {
    static const char *const prefix[] = {"stat_grid_error_", "stat_range_error_"};
    static const char *const description[] = {"estimated error from the grids' points",
                                              "estimated error from the grids' ranges"};
    Builder builder = {.layout = layout};
    for (const Uncertain *end = quantity + count; quantity < end; quantity++)
        for (Cause cause = 0; cause < CAUSES; cause++) {
            builder.horizon = quantity->by_period ? quantity->periods : 0;
            by_period(&builder,
                      add(&builder, joined(&builder, prefix[cause], quantity->name), description[cause], ROLE_INFO,
                          TYPE_F64, (Source){.origin = FROM_LIST, .list = quantity->error[cause]}));
        }
    return builder.failed ? OUT_OF_MEMORY(log) : OK;
}

/* Loading a model refuses the names that clash with a single solve's datasets; a sweep has a few more. */
static Status refuse_clashes(const Layout *layout, const Model *model, Log *log) {
    for (const Column *ours = layout->column; ours < layout->column + layout->count; ours++) {
        bool added = ours->role == ROLE_GRID || !strcmp(ours->name, "run") || !strcmp(ours->name, "status");
        for (const Column *other = layout->column; added && other < layout->column + layout->count; other++)
            if (other != ours && !strcmp(ours->name, other->name))
                return FAIL(log, BAD_INPUT,
                            "%s: %s: the name clashes with a dataset of a sweep's result; choose another",
                            model->source, ours->name);
    }
    return OK;
}

Status layout_of_sweep(Layout *layout, const Instance *instance, const Options *options, const SweepShape *shape,
                       const char *config, Log *log) {
    Builder builder = {layout, instance->model, instance, shape, shape->horizon, false};
    TRY(reserve_columns(layout, instance->model, log));
    add_counting(&builder, "run", ROLE_AXIS, shape->first, shape->count);
    add_common(&builder, options, config);
    add_info(&builder, "stat_value_mean", "mean of the finite values", TYPE_F64, FROM_VALUE_MEAN);
    add_info(&builder, "status", "the run's own exit status", TYPE_I32, FROM_STATUS);
    add_info(&builder, "info_message", "the run's error or warnings", TYPE_TEXT, FROM_MESSAGE);
    add_text(&builder, "info_varied", shape->varied);
    add_text(&builder, "info_fingerprint", shape->fingerprint);
    add_counting(&builder, "info_runs", ROLE_INFO, shape->total, 1);
    add_counting(&builder, "info_shard", ROLE_INFO, shape->shard, 1);
    add_counting(&builder, "info_shards", ROLE_INFO, shape->shards, 1);
    return builder.failed ? OUT_OF_MEMORY(log) : refuse_clashes(layout, instance->model, log);
}

void layout_free(Layout *layout) {
    arena_free(&layout->arena);
    *layout = (Layout){0};
}
