#include "solver/solve/footprint.h"

#include "solver/cpu/cpu.h"
#include "solver/kernel/workspace.h"
#include "solver/solve/menu.h"

static double aligned(double bytes) { return ceil(bytes / 256) * 256; }
static double states(const Instance *instance) { return instance_points(instance, USES_TODAY); }
static double partial_bytes(double count) { return MOST_SUMS * ceil(count / SUM_CHUNK) * sizeof(double); }

/* With a horizon, an objective or taste shocks the back end uses no policy twice, and a shock that is integrated out is
 * to cost no memory. */
int recorded_outcomes(const Instance *instance) {
    enum { MOST_RECORDED_OUTCOMES = 16 };
    const Model *model = instance->model;
    double outcomes = instance_outcomes(instance);
    bool looks_ahead = !model->has_objective && !instance_has_taste(instance) &&
                       (outcomes > 1 || field_uses(model, model->discount) & USES_POINT);
    for (int s = 0; s < model->shocks; s++)
        looks_ahead &= !model->shock[s].integrated;
    return looks_ahead && !instance->horizon && outcomes <= MOST_RECORDED_OUTCOMES ? (int)outcomes : 0;
}

ValueBytes value_bytes(const Instance *instance, bool single, bool blas) {
    double count = states(instance);
    ValueBytes bytes = {aligned(count * (single ? 4 : 8)), aligned(count * 4), 0, 0};
    bytes.scratch = fmax(blas ? bytes.reals : bytes.indices, aligned(partial_bytes(count)));
    bytes.total =
        3 * bytes.reals + bytes.scratch + (instance_points(instance, USES_AXES(CHOICE)) > 1 ? 2 : 1) * bytes.indices;
    bytes.total += recorded_outcomes(instance) * (bytes.reals + bytes.indices);
    return bytes;
}

/* Arrays start 4 KiB and a line apart, or their streams would crowd the same sets of the cache. */
SmoothBytes smooth_bytes(double states, Rank rank, bool ages) {
    SmoothBytes bytes = {ceil(states / 512) * 512 + 40, .slots = ages ? 1 : MIXED};
    double planes = 1 + rank.axes, knots = states + 3 * MAX_SMOOTH;
    bytes.options = ceil((bytes.pitch / 2 + knots) / 8) * 8;
    bytes.total = 8 * (bytes.pitch * (3 * planes + bytes.slots * (planes + 1) + 2 * rank.controls) + bytes.options);
    return bytes;
}

double policy_bytes(const Instance *instance) {
    return instance->horizon * states(instance) * 8 * (1 + instance->model->controls);
}

double cohort_bytes(const Instance *instance, int means) {
    return 8 * means * (instance->horizon + states(instance)) +
           12 * states(instance) * fmin(instance_outcomes(instance), MOST_COHORT_OUTCOMES);
}

double cut_bytes(double pitch, int cuts) { return 8 * pitch * (4 * cuts + 4); }

double linearised_bytes(int axes) { return 4.0 * linearised_numbers(axes) + 8 * (8 * (1 + axes) + 3); }

bool may_be_solo(const Model *model) {
    return model->controls && model->states == 1 && !field_given(model->horizon) && !model_ahead(model);
}

double solo_factor_bytes(const Instance *instance) {
    enum { TILES_A_POINT = 10, MOST_STATES = 1 << 13 };
    const double nodes = instance_points(instance, USES_AXES(SHOCK));
    const bool may = may_be_solo(instance->model) && nodes <= MOST_BALANCED_NODES && states(instance) <= MOST_STATES;
    return may ? 8 * TILES_A_POINT * states(instance) * nodes : 0;
}

LinkBytes link_bytes(const Instance *instance, int vectors, bool blas) {
    double count = states(instance);
    LinkBytes bytes = {aligned(fmax(partial_bytes(count), blas ? 8 * count : 0)), (vectors + 1) * 8 * count,
                       4 * (3 * count + instance_points(instance, USES_AXES(SHOCK))), 0};
    bytes.total = bytes.scratch + bytes.vectors + bytes.indices;
    return bytes;
}

/* The iterates with their history, the forecasts' tables or splines, and one period's menu at its longest. */
static double recursion_bytes(const Instance *instance) {
    const Model *model = instance->model;
    double count = states(instance), options = 1, planes = model->controls ? 1 + fmin(model->states, MAX_SMOOTH) : 1;
    Uses over = model_future_variables(model), fixed = 0;
    for (int v = NEXT; v < TOMORROW; v++)
        options *= instance_taste(instance, v) > 0 ? instance->points[v] : 1;
    for (int e = 0; e < model->expectations; e++)
        fixed |= model->expectation[e].decides ? model->graph.node[model->expectation[e].operand].uses & USES_AHEAD : 0;
    double layers = model->forecasts * instance_points(instance, fixed),
           actions = instance_points(instance, USES_ACTION);
    double bytes = 8 * count * ((planes + layers) * (instance->horizon ? 2 : 33) + 12);
    bytes += menu_bytes(count * options, model->controls, model->forecasts) + count * options * 24;
    if (options > 1)
        bytes +=
            model->controls ? actions * count * 8 * (planes + 2 * model->controls + model->forecasts + 1) : 4 * actions;
    if (model->forecasts)
        bytes += model->controls ? 16 * count * planes * layers
                                 : instance_points(instance, over) * (48 + 24 * model->forecasts + BYTES_AN_OUTCOME);
    return bytes + fmax(instance->horizon, 1) * (sizeof(Menu) + menu_bytes(count, model->controls, model->forecasts));
}

Footprint footprint(const Instance *instance, const Options *options) {
    const Model *model = instance->model;
    double count = states(instance), periods = fmax(instance->horizon, 1), tables = 0,
           expectations = model_followers(model);
    for (int v = 0; v < TOMORROW; v++) /* each grid and a term hoisted over it; a shock's matrix and its copy */
        tables += v >= NEXT && v < CHOICE ? 0 : 16 * instance->points[v] * (v < STATE ? instance->points[v] : 1);
    Footprint bytes = {value_bytes(instance, is_single(model, options), options->blas).total + tables,
                       tables + 40e6 * fmin(1, count / 1e6)};
    if (model->controls) { /* at most: which states are smooth is for the plan to say */
        Rank rank = {model->controls, (int32_t)least(model->states, MAX_SMOOTH)};
        bytes.backend = smooth_bytes(count, rank, instance->horizon).total + tables;
        bytes.backend += model_ahead(model) ? cut_bytes(count, MOST_SECTIONS - 1) : 0;
        bytes.backend += model->targets && instance->horizon
                             ? policy_bytes(instance) + cohort_bytes(instance, model->aggregates)
                             : 0;
        bytes.host += count * (periods * (16 + 8 * rank.controls) + 32 * (2 + rank.axes + 2 * rank.controls));
        bytes.host += instance->horizon ? 0 : fmin(count * linearised_bytes(rank.axes), MOST_LINEARISED_BYTES);
    }
    if (!model->controls && !instance->horizon && model->states == 1)
        bytes.host += cpu_spare_bytes(count);
    if (instance->horizon || model->distribution || expectations)
        bytes.host += count * (periods * (8 + 8 * expectations + (instance->horizon ? 8 : 0)) + 16);
    if (model->distribution || expectations)
        bytes.backend += fmax(link_bytes(instance, LINK_VECTORS, options->blas).total, solo_factor_bytes(instance));
    if (model->distribution)
        bytes.host += count * (8 * periods + (instance->horizon ? 72 : 160));
    if ((model->distribution || expectations) && instance_outcomes(instance) > 1) /* at least; many may be the same */
        bytes.host += count * 2 * BYTES_AN_OUTCOME;
    if (model->moments)
        bytes.host += 32 * count * periods;
    if (model->unknowns)
        bytes.host += 24 * count;
    if (model->forecasts && !model->controls) /* the search's tables, and a sprint's */
        bytes.backend += 8 * instance_points(instance, model_future_variables(model)) * (1 + 2 * model->forecasts);
    if (instance_recurses(instance))
        bytes.host += recursion_bytes(instance);
    return bytes;
}

double core_seconds(const Instance *instance, const Options *options, bool proved) {
    const Model *model = instance->model;
    double count = states(instance), actions = instance_points(instance, USES_ACTION), longest = 1, nodes = 0;
    for (int x = 0; x < model->states; x++)
        longest = fmax(longest, instance->points[NEXT + x]);
    for (int s = 0; s < model->shocks; s++)
        nodes += instance->points[SHOCK + s];
    double step = 1e-9 + 6e-11 * nodes,
           search = proved && !options->exhaustive ? actions / longest * log2(longest + 1) * 5e-9 : actions * 1e-9;
    double outcomes = instance_outcomes(instance), each;
    double discount =
        field_uses(model, model->discount) & USES_POINT ? 0.96 : instance_value(instance, model->discount, 0);
    search *= outcomes > 1 ? 2 * outcomes : 1;
    step += outcomes > 1 ? outcomes * (recorded_outcomes(instance) ? 1e-9 : 5e-9) : 0;
    if (model->controls)
        each = (instance->horizon ? 10 * instance->horizon : 100) * model->controls * fmin(actions, 32) *
               (3e-8 + 5e-9 * outcomes);
    else if (instance->horizon)
        each = instance->horizon * (search + step);
    else if (options->textbook)
        each = fmin(options->max_iterations ? (double)options->max_iterations : INFINITY, 10 / (1 - discount)) *
               (search + step);
    else if (proved && !options->exhaustive &&
             actions == longest) /* fine grids need ever fewer steps of policy evaluation */
        each = 7e-8 + step * fmin(400, 15 + 9e6 / longest);
    else
        each = (options->exhaustive ? 7 : 3) * search + 3e-7 + 300 * step;
    if (model->distribution)
        each += (instance->horizon ? 20 * instance->horizon : 500) * step;
    return count * each * (model->unknowns ? 20 * model->unknowns : 1);
}
