#include "solver/model/instance.h"

#include "solver/model/ranges.h"

#include <string.h>

enum { LONGEST_HORIZON = 1000000, MOST_OUTCOMES = 1000000 };

static Status axis_statistic(Instance *instance, const Node *node, double *value) {
    if (node->op >= OP_GRID_MIN) {
        TRY(grid_check(instance, node->index));
        *value = instance->end[node->index][node->op == OP_GRID_MAX];
        return OK;
    }
    TRY(chain_build(instance, node->index));
    const double *nodes = instance->grid[SHOCK + node->index], *mass = NULL;
    if (node->op == OP_SHOCK_MEAN)
        TRY(instance_stationary(instance, node->index, &mass));
    *value = mass ? 0 : nodes[0];
    for (int64_t i = 0; i < instance->chain[node->index].nodes; i++)
        *value = mass ? *value + mass[i] * nodes[i] : (node->op == OP_SHOCK_MIN ? fmin : fmax)(*value, nodes[i]);
    return OK;
}

/* Evaluates node i from its operands. Statistics of shocks and grids are left to the caller. */
static void follow_formula(Instance *instance, int i) {
    const Model *model = instance->model;
    const Node *node = &model->graph.node[i];
    double *value = &instance->scalar[i];
    for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
        instance->unusable[i] |= instance->unusable[node->operand[k]];
    if (node->op == OP_NUMBER) {
        *value = node->number;
    } else if (node->op == OP_PARAMETER) {
        *value = isnan(instance->override[node->index]) ? instance->scalar[node->operand[0]]
                                                        : instance->override[node->index];
    } else if (node->op == OP_PROFILE) {
        const List *list = &model->parameter[node->index].profile;
        int t = instance->period, entry = t < list->count && list->node ? list->node[t] : NO_NODE;
        *value = t >= list->count ? NAN : entry == NO_NODE ? list->number[t] : instance->scalar[entry];
        instance->unusable[i] |= entry != NO_NODE && instance->unusable[entry];
    } else if (node->op == OP_PERIOD) {
        *value = instance->period;
    } else if (node->op == OP_DATE) {
        *value = instance->date;
    } else if (node->op == OP_SHIFT) {
        *value = instance->scalar[node->operand[0]];
    } else if (node->op == OP_STATISTIC) {
        *value = instance->measured[i];
    } else if (node->op == OP_AGGREGATE) {
        *value = instance->mean[node->index];
    } else {
        *value = instance->unusable[i] ? NAN : instance_apply(instance, instance->scalar, i);
    }
}

static void evaluate(Instance *instance, int i) {
    const Dating *dating = instance->dating;
    if (dating && dating->slot[i] >= 0)
        instance->scalar[i] =
            dating->given[(int64_t)dating->slot[i] * dating->ages + least(instance->period, dating->ages - 1)];
    else
        follow_formula(instance, i);
    if (dating && dating->nudged == i)
        instance->scalar[i] += dating->nudge;
}

void instance_set_period(Instance *instance, int t) {
    const Graph *graph = &instance->model->graph;
    instance->period = t;
    for (Chain *chain = instance->chain; chain < instance->chain + MAX_AXES; chain++)
        if (t < chain->periods)
            chain->transition = chain->first + t * chain->nodes * chain->nodes;
    for (const int *i = instance->ageing; i < instance->ageing + instance->ageings; i++)
        if (graph->node[*i].op == OP_CHANCE)
            instance->list[*i] = instance->chain[graph->node[*i].index].transition;
        else
            evaluate(instance, *i);
}

void instance_redate(Instance *instance, const Dating *dating, const int *node, int nodes) {
    instance->dating = dating;
    for (const int *i = node; i < node + nodes; i++) {
        instance->unusable[*i] = false;
        evaluate(instance, *i);
    }
}

static int64_t flat_index(const int32_t *size, Uses uses, const int32_t *at) {
    int64_t index = 0;
    for (int v = 0; v < VARIABLES; v++)
        index = uses & USES(v) ? index * size[v] + at[v] : index;
    return index;
}

void instance_walk(const Instance *instance, const int32_t *at, int last, double *value) {
    for (int i = 0; i <= last; i++) {
        const Node *node = &instance->model->graph.node[i];
        int v = node->index;
        if (!(node->uses & USES_POINT))
            value[i] = instance->scalar[i];
        else if (node->op == OP_VARIABLE)
            value[i] = instance->grid[v][at[v]];
        else if (node->op == OP_INPUT)
            value[i] = v < MAX_CONTROLS ? instance->control[v] : NAN;
        else if (node->op == OP_CHANCE)
            value[i] = instance->list[i][at[SHOCK + v] * instance->chain[v].nodes + at[TOMORROW + v]];
        else if (node->op == OP_FORECAST)
            value[i] = instance->list[i] ? instance->list[i][flat_index(instance->size, node->uses, at)] : NAN;
        else
            value[i] = instance_apply(instance, value, i);
    }
}

/* Gives the next node that has any. */
static int check_requirements(Instance *instance, int node) {
    double ignored;
    int next = instance->model->graph.count;
    for (int r = 0; r < instance->model->requirements; r++) {
        const Requirement *need = &instance->model->requirement[r];
        Range range = {need->low, need->high, need->excludes_low, need->excludes_high, false};
        if (field_given(need->field) && need->field.node == node)
            range_read(instance, need->field, range, &ignored);
        else if (field_given(need->field) && need->field.node > node)
            next = (int)least(next, need->field.node);
    }
    return next;
}

/* A parameter is checked as soon as it has a value, so that what follows from a bad one is not reported as well. */
static Status evaluate_scalars(Instance *instance) {
    const Model *model = instance->model;
    int required = 0;
    for (int i = 0; i < model->graph.count; i++) {
        const Node *node = &model->graph.node[i];
        instance->scalar[i] = NAN;
        instance->unusable[i] = node->uses & USES_BROKEN;
        if (node->uses & USES_INPUTS && !op_reads_list(node->op)) /* as most are, being derivatives */
            continue;
        bool of_axis = node->op >= OP_SHOCK_MIN && node->op <= OP_GRID_MAX;
        Status status = of_axis ? axis_statistic(instance, node, &instance->scalar[i])
                        : op_reads_list(node->op) && !op_reads_grid(node->op) ? list_build(instance, i)
                                                                              : OK;
        if (status == MACHINE_FAULT)
            return status;
        instance->unusable[i] |= status != OK;
        if (!of_axis && !(node->uses & USES_POINT))
            evaluate(instance, i);
        double ignored;
        if (i >= required)
            required = check_requirements(instance, i);
        if (node->op == OP_PARAMETER && !(node->uses & USES_PERIOD))
            range_read(instance, model->parameter[node->index].field, (Range){-INFINITY, INFINITY, 0, 0, 0}, &ignored);
    }
    return OK;
}

/* A field that varies from point to point is checked when the model is solved. */
static bool check_if_single(Instance *instance, Field field, Range range) {
    double ignored;
    return field_uses(instance->model, field) & USES_POINT || range_read(instance, field, range, &ignored);
}

static bool check_survival(Instance *instance) {
    Field survival = instance->model->survival;
    return !field_given(survival) || check_if_single(instance, survival, (Range){0, 1, false, false, false});
}

static bool check_periods(Instance *instance) {
    const Model *model = instance->model;
    double number, horizon, population = 0;
    if (!field_given(model->horizon))
        return check_if_single(instance, model->discount,
                               instance->dating && instance->dating->passing ? NOT_NEGATIVE
                                                                             : (Range){0, 1, false, true, false}) &&
               check_survival(instance);
    if (!range_read(instance, model->horizon, (Range){1, LONGEST_HORIZON, false, false, true}, &horizon))
        return false;
    instance->horizon = (int)horizon;
    bool sound = true;
    for (int p = 0; p < model->parameters; p++) {
        const List *profile = &model->parameter[p].profile;
        if (profile->path && !model->parameter[p].indexed && profile->count != instance->horizon) {
            instance_error(instance, profile->path,
                           "has %lld numbers, but needs one for each of the %d periods, since nothing indexes it",
                           (long long)profile->count, instance->horizon);
            sound = false;
        }
    }
    for (int t = instance->horizon - 1; t >= 0 && sound; t--) {
        instance_set_period(instance, t);
        for (int p = 0; p < model->parameters; p++)
            sound &= model->parameter[p].indexed ||
                     range_read(instance, model->parameter[p].field, (Range){-INFINITY, INFINITY, 0, 0, 0}, &number);
        sound &= check_if_single(instance, model->discount, NOT_NEGATIVE) && check_survival(instance);
        sound &= range_read_or(instance, model->population, NOT_NEGATIVE, 1, &number);
        population += number;
    }
    if (sound && population == 0)
        instance_error(instance, model->population.path, "is 0 in every period");
    return sound && population > 0;
}

static bool check_unknowns(Instance *instance) {
    bool sound = true;
    for (int u = 0; u < instance->model->unknowns; u++) {
        const Unknown *unknown = &instance->model->unknown[u];
        double low, high;
        bool has_low = range_read(instance, unknown->min, ANY_NUMBER, &low);
        sound &= range_read(instance, unknown->max, (Range){has_low ? low : -INFINITY, INFINITY, 1, 1, 0}, &high);
        sound &= has_low;
    }
    return sound;
}

static bool check_percentages(Instance *instance) {
    const Graph *graph = &instance->model->graph;
    bool sound = true;
    for (int i = 0; i < graph->count; i++) {
        const Node *node = &graph->node[i];
        bool percentile = node->index == STAT_PERCENTILE;
        double ignored;
        if (node->op == OP_STATISTIC && (percentile || node->index == STAT_TOP_SHARE))
            sound &= range_read(instance,
                                (Field){node->operand[1], percentile ? "moments: the p of percentile(x, p)"
                                                                     : "moments: the p of top_share(x, p)"},
                                (Range){0, 100, false, false, false}, &ignored);
    }
    return sound;
}

static bool check_outcomes(Instance *instance) {
    double outcomes = instance_outcomes(instance);
    if (outcomes > MOST_OUTCOMES)
        instance_error(instance, "states",
                       "a choice may have %s outcomes, counting tomorrow's shocks, draws and the two points of each "
                       "lottery; the limit is %s",
                       word_count(outcomes).s, word_count(MOST_OUTCOMES).s);
    return outcomes <= MOST_OUTCOMES;
}

static Status allocate_scalars(Instance *instance, const double *override) {
    const Model *model = instance->model;
    NEW(&instance->arena, instance->override, model->parameters + 1, instance->log);
    NEW(&instance->arena, instance->scalar, model->graph.count, instance->log);
    NEW(&instance->arena, instance->unusable, model->graph.count, instance->log);
    NEW(&instance->arena, instance->measured, model->graph.count, instance->log);
    NEW(&instance->arena, instance->ageing, model->graph.count, instance->log);
    for (int i = 0; i < model->graph.count; i++) {
        const Node *node = &model->graph.node[i];
        instance->measured[i] = NAN;
        if (node->op == OP_CHANCE ||
            (node->uses & (USES_PERIOD | USES_AGGREGATE | USES_DATE) && !(node->uses & USES_POINT)))
            instance->ageing[instance->ageings++] = i;
    }
    NEW(&instance->arena, instance->list, model->graph.count, instance->log);
    NEW(&instance->arena, instance->mean, model->aggregates, instance->log);
    for (int p = 0; p <= model->parameters; p++)
        instance->override[p] = override ? override[p] : NAN;
    for (int a = 0; a < model->aggregates; a++)
        instance->mean[a] = NAN;
    return OK;
}

static Status worse(Status a, Status b) { return a > b ? a : b; }

Status instance_evaluate(Instance *instance, const Model *model, const double *override, const Dating *dating,
                         Log *log) {
    *instance = (Instance){.model = model, .dating = dating, .log = log};
    for (int v = 0; v < VARIABLES; v++)
        instance->points[v] = 1, instance->end[v][0] = NAN;
    TRY(allocate_scalars(instance, override));
    return evaluate_scalars(instance);
}

Status instance_check(Instance *instance, const Model *model, const double *override, Log *log) {
    return instance_check_dated(instance, model, override, NULL, log);
}

Status instance_check_dated(Instance *instance, const Model *model, const double *override, const Dating *dating,
                            Log *log) {
    int errors_before = log->error_count;
    TRY(instance_evaluate(instance, model, override, dating, log));
    Status status = OK;
    for (int s = 0; s < model->shocks; s++)
        status = worse(status, chain_build(instance, s));
    for (int x = 0; x < model->states; x++) {
        status = worse(status, grid_check(instance, STATE + x));
        const Grid *state = &model->state[x];
        const double *end = instance->end[STATE + x];
        if (end[0] <= end[1] && field_given(state->initial) &&
            !check_if_single(instance, state->initial, (Range){end[0], end[1], 0, 0, 0}))
            status = worse(status, BAD_INPUT);
        instance->points[NEXT + x] = law_given(&state->law) ? 1 : instance->points[STATE + x];
        instance->points[DRAW + x] = fmax((double)state->law.values.count, 1);
    }
    for (int h = 0; h < model->choices; h++)
        status = worse(status, grid_check(instance, CHOICE + h));
    bool sound = check_periods(instance);
    for (int s = 0; s < model->shocks && sound && instance->grid[SHOCK + s]; s++)
        status = worse(status, chain_age(instance, s));
    double dates;
    sound &= (dating && dating->passing) || check_unknowns(instance);
    sound &= range_read_or(instance, model->dates, (Range){1, MOST_DATES, false, false, true}, USUAL_DATES, &dates);
    sound &= check_outcomes(instance);
    sound &= check_percentages(instance);
    instance->tol = instance->override[model->parameters];
    instance->tol_given = !isnan(instance->tol) || field_given(model->tol);
    if (isnan(instance->tol))
        sound &= range_read_or(instance, model->tol, POSITIVE, USUAL_TOL, &instance->tol);
    else if (!(instance->tol > 0))
        instance_error(instance, "tol", "must be a real number above 0, but is %s", word_number(instance->tol).s);
    return worse(status, sound && log->error_count == errors_before ? OK : BAD_INPUT);
}

double instance_taste(const Instance *instance, int variable) {
    const Model *model = instance->model;
    return model_has_variable(model, variable) ? instance_value(instance, model_grid(model, variable)->taste, 0) : 0;
}

bool instance_has_taste(const Instance *instance) {
    bool any = false;
    for (int x = 0; x < instance->model->states; x++)
        any |= instance_taste(instance, NEXT + x) > 0;
    for (int h = 0; h < instance->model->choices; h++)
        any |= instance_taste(instance, CHOICE + h) > 0;
    return any;
}

double instance_points(const Instance *instance, Uses uses) {
    double points = 1;
    for (uses &= USES_VARIABLES; uses; uses &= uses - 1)
        points *= instance->points[__builtin_ctzll(uses)];
    return points;
}

double instance_outcomes(const Instance *instance) {
    double outcomes = instance_points(instance, USES_AHEAD);
    for (int x = 0; x < instance->model->states; x++)
        outcomes *= law_given(&instance->model->state[x].law) ? 2 : 1;
    return outcomes;
}

Status instance_build(Instance *instance) {
    const Model *model = instance->model;
    double actions = instance_points(instance, USES_ACTION), nodes = instance_points(instance, USES_AXES(SHOCK));
    if (actions > INT32_MAX || nodes > INT32_MAX)
        return FAIL(instance->log, BAD_INPUT, "%s: the model has %s %s; the limit is %s", model->source,
                    word_count(fmax(actions, nodes)).s,
                    actions > nodes ? "combinations of next states and choices" : "combinations of shocks",
                    word_count(INT32_MAX).s);
    bool indexed = instance_outcomes(instance) > 1 || field_uses(model, model->discount) & USES_POINT ||
                   field_uses(model, model->reward) & USES_AHEAD || field_given(model->survival) ||
                   instance_recurses(instance);
    if (indexed && instance_points(instance, USES_TODAY) > INT32_MAX)
        return FAIL(instance->log, BAD_INPUT,
                    "%s: the model has %s states; with laws of motion, survival, taste shocks, an objective, or a "
                    "discount or E(...) that varies, the limit is %s",
                    model->source, word_count(instance_points(instance, USES_TODAY)).s, word_count(INT32_MAX).s);
    for (int v = 0; v < VARIABLES; v++)
        instance->size[v] = (int32_t)instance->points[v];
    for (int x = 0; x < model->states; x++) {
        TRY(grid_build(instance, STATE + x));
        instance->grid[NEXT + x] = instance->grid[STATE + x];
    }
    for (int h = 0; h < model->choices; h++)
        TRY(grid_build(instance, CHOICE + h));
    for (int s = 0; s < model->shocks; s++)
        TRY(chain_settle(instance, s));
    TRY(lists_of_laws(instance));
    instance->nz = (int64_t)nodes;
    instance->nx = (int64_t)instance_points(instance, USES_AXES(STATE));
    instance->nh = (int64_t)instance_points(instance, USES_AXES(CHOICE));
    instance->count = instance->nz * instance->nx;
    return OK;
}

void instance_free(Instance *instance) {
    arena_free(&instance->arena);
    *instance = (Instance){0};
}
