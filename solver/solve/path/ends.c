#include "solver/solve/path/ends.h"

#include "solver/model/lineage.h"
#include "solver/solve/distribution/moments.h"

#include <string.h>

static const double PASSED = 1e-12; /* a change has, once it is this share of its parameter, or of its own peak */

/* A tolerance that is tighter than the user's may be out of reach. */
static Status solve_steady(Engine *engine, const double *override, double finesse) {
    size_t warnings = engine->log->warnings.length;
    engine->hands_back = true, engine->finesse = finesse;
    Status status = engine_solve(engine, override);
    if (status == UNCONVERGED &&
        (finesse < 1 || field_given(engine->model->tol) || !isnan(override[engine->model->parameters]))) {
        log_forget_errors(engine->log);
        text_truncate(&engine->log->warnings, warnings);
        engine->finesse = 0;
        status = engine_solve(engine, override);
    }
    TRY(status);
    TRY(solution_keep_all(engine));
    engine_forget(engine);
    return engine->model->distribution ? moments_for_all(engine) : OK;
}

Status ends_solve_first(Engine *first, const double *override) {
    return solve_steady(first, override, ends_finesse(first->model));
}

static int changed_node(const Model *model, int c) { return model->parameter[model->change[c].parameter].field.node; }

static double *change_at(const Ends *ends, const Timeline *timeline, int c, int date) {
    return ends->change + ((int64_t)c * timeline->dates + date) * timeline->ages;
}

static const double *first_value(const Timeline *timeline, int c) {
    return timeline->before + (int64_t)timeline->slot[changed_node(timeline->model, c)] * timeline->ages;
}

static Status read_change(Ends *ends, const Timeline *timeline, int c, int date, int age) {
    Instance *instance = &ends->first->instance;
    const Reform *change = &instance->model->change[c];
    double x = field_given(change->formula)
                   ? instance_value(instance, change->formula, NAN)
                   : instance_entry(instance, &change->first, least(date, change->first.count - 1));
    if (field_given(change->formula))
        TRY(instance_check_indices(instance, change->formula));
    if (isnan(x))
        return FAIL(instance->log, BAD_INPUT, "%s: %s: is NaN in period %d", instance->model->source,
                    change_path(change), date);
    if (isinf(x) && !date && !age && x != first_value(timeline, c)[age])
        log_warning(instance->log, "%s is %s in period 0", change_path(change), word_number(x).s);
    change_at(ends, timeline, c, date)[age] = x;
    ends->flat &= x == first_value(timeline, c)[age];
    return OK;
}

static Status read_changes(Ends *ends, const Timeline *timeline) {
    Instance *instance = &ends->first->instance;
    const Model *model = instance->model;
    for (instance->date = timeline->dates - 1; instance->date >= 0; instance->date--)
        for (int age = timeline->ages - 1; age >= 0; age--) {
            instance_set_period(instance, age);
            for (int c = 0; c < model->changes; c++)
                TRY(read_change(ends, timeline, c, instance->date, age));
        }
    instance->date = 0;
    for (const Reform *change = model->change; change && change < model->change + model->changes; change++)
        if (change->first.count > timeline->dates)
            log_warning(instance->log, "%s has %lld entries, but the path has %d periods; the rest are not used",
                        change->first.path, (long long)change->first.count, timeline->dates);
    return OK;
}

static void set_changes(const Ends *ends, Timeline *timeline, double share) {
    for (int c = 0; c < timeline->model->changes; c++)
        for (int date = 0; date < timeline->dates; date++) {
            const double *from = first_value(timeline, c), *to = change_at(ends, timeline, c, date);
            double *own = timeline_at(timeline, date, changed_node(timeline->model, c));
            for (int age = 0; age < timeline->ages; age++)
                own[age] = share == 1 || to[age] == from[age] ? to[age] : from[age] + share * (to[age] - from[age]);
        }
}

/* Marks the shocks whose probabilities differ from the first steady state's. */
static void compare_chains(Ends *ends, const Instance *instance) {
    for (int s = 0; s < instance->model->shocks; s++) {
        const Chain *own = &instance->chain[s], *first = &ends->first->instance.chain[s];
        for (int64_t k = 0; k < own->nodes * own->nodes; k++)
            ends->rechained[s] |= own->first[k] != first->first[k];
    }
}

static void warn_of_means(const Ends *ends) {
    const Model *model = ends->first->model;
    bool read[MAX_AXES] = {false};
    for (const Node *node = model->graph.node; node < model->graph.node + model->graph.count; node++)
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE && node->op != OP_SHIFT; k++)
            if (model->graph.node[node->operand[k]].op == OP_SHOCK_MEAN)
                read[model->graph.node[node->operand[k]].index] = true;
    for (int s = 0; s < model->shocks; s++)
        if (read[s] && ends->rechained[s])
            log_warning(
                ends->first->log,
                "the probabilities of %s change, so %s.mean jumps to the long run of each period's own, which is "
                "not the population's mean; for the first steady state's, write steady(%s.mean)",
                model->shock[s].name, model->shock[s].name, model->shock[s].name);
}

Status ends_check(Ends *ends, Timeline *timeline, double share) {
    Log *log = timeline->log;
    size_t warnings = log->warnings.length;
    set_changes(ends, timeline, share);
    TRY(timeline_shift(timeline));
    for (int date = 0; date < timeline->dates; date++) {
        Instance instance;
        Status status =
            instance_check_dated(&instance, timeline->model, timeline->override, &timeline->dating[date], log);
        if (status == OK)
            status = lineage_check_sizes(&instance, &ends->first->instance);
        if (status == OK)
            compare_chains(ends, &instance);
        instance_free(&instance);
        TRY(date_blame(log, status, date));
    }
    text_truncate(&log->warnings, warnings);
    return OK;
}

/* The last steady state is given what has changed, what is calibrated and each steady(...). Its other unknowns start
 * from the first's. */
static Status prepare_last(Ends *ends, const Timeline *timeline) {
    const Model *model = timeline->model;
    int *slot;
    NEW(&ends->arena, slot, model->graph.count, timeline->log);
    NEW(&ends->arena, ends->start, model->parameters + 1, timeline->log);
    ends->dating = (Dating){slot, .ages = timeline->ages, .nudged = NO_NODE};
    NEW(&ends->arena, ends->dating.given, (int64_t)timeline->slots * timeline->ages, timeline->log);
    memcpy(ends->start, timeline->override, (size_t)(model->parameters + 1) * sizeof *ends->start);
    for (int i = 0; i < model->graph.count; i++)
        slot[i] =
            model->graph.node[i].op == OP_SHIFT && model->graph.node[i].index == SHIFT_STEADY ? timeline->slot[i] : -1;
    for (int c = 0; c < model->changes; c++)
        slot[changed_node(model, c)] = timeline->slot[changed_node(model, c)];
    ends->model = *model, ends->model.unknowns = 0;
    for (const Unknown *unknown = model->unknown; unknown < model->unknown + model->unknowns; unknown++) {
        Field own = model->parameter[unknown->parameter].field;
        ends->start[unknown->parameter] = instance_value(&ends->first->instance, own, NAN);
        if (!unknown->calibrated)
            ends->model.unknown[ends->model.unknowns++] = *unknown;
    }
    date_open(&ends->own, ends->first);
    ends->own.model = &ends->model, ends->own.dating = &ends->dating, ends->own.monitor = ends->first->monitor;
    return OK;
}

Status ends_open(Ends *ends, Engine *first, Timeline *timeline) {
    ends->first = ends->last = first, ends->flat = true;
    NEW(&ends->arena, ends->change, (int64_t)first->model->changes * timeline->dates * timeline->ages, first->log);
    timeline_rest(timeline, &first->instance, &first->instance);
    TRY(read_changes(ends, timeline));
    TRY(ends_check(ends, timeline, 1));
    warn_of_means(ends);
    return prepare_last(ends, timeline);
}

static double peak_of(const Ends *ends, const Timeline *timeline, int c, int from, int age) {
    double first = first_value(timeline, c)[age], peak = 0;
    for (int date = from; date < timeline->dates; date++)
        peak = fmax(peak, fabs(change_at(ends, timeline, c, date)[age] - first));
    return peak;
}

static bool changes_last(const Ends *ends, const Timeline *timeline) {
    bool lasts = false;
    for (int c = 0; c < timeline->model->changes; c++)
        for (int age = 0; age < timeline->ages; age++) {
            double left = peak_of(ends, timeline, c, timeline->dates - 1, age);
            lasts |= isinf(left) ||
                     left > PASSED * fmax(fabs(first_value(timeline, c)[age]), peak_of(ends, timeline, c, 0, age));
        }
    return lasts;
}

/* A rate near 0 moves a sum near 1, so it may move by more than its own size would say. A parameter of 0 has
 * only its change to go by, which may be too small to rise above rounding. */
double ends_small_share(const Ends *ends, const Timeline *timeline, double size) {
    double share = INFINITY;
    for (int c = 0; c < timeline->model->changes; c++)
        for (int age = 0; age < timeline->ages; age++) {
            double peak = peak_of(ends, timeline, c, 0, age), first = fabs(first_value(timeline, c)[age]);
            double unit = fmax(first > 1e-6 * peak ? first : fmax(peak, 1e-3), fmin(10 * peak, 0.05));
            share = isinf(peak) ? 0 : peak > 0 ? fmin(share, size * unit / peak) : share;
        }
    return share;
}

/* Its conditions are numbered without the calibrated ones, and a result wants them all. */
static Status solve_own(Ends *ends, const Timeline *timeline, double finesse) {
    Engine *own = &ends->own;
    const Model *model = timeline->model;
    size_t warnings = own->log->warnings.length;
    memcpy(ends->dating.given, timeline->dating[timeline->dates - 1].given,
           (size_t)timeline->slots * (size_t)timeline->ages * sizeof(double));
    Status status = solve_steady(own, ends->start, finesse);
    if (status == OK)
        status = lineage_check_points(&own->instance, &ends->first->instance);
    log_place_warnings(own->log, warnings, "in the last steady state");
    if (status == BAD_INPUT || status == UNCONVERGED)
        log_error(own->log, "that was in the last steady state, which has the parameters of period %d",
                  timeline->dates - 1);
    for (int u = 0; u < model->unknowns && status == OK; u++)
        own->solution.residual[u] = instance_value(&own->instance, model->unknown[u].zero, NAN);
    return status;
}

Status ends_solve_last(Ends *ends, Timeline *timeline, double share, double finesse) {
    if (changes_last(ends, timeline)) {
        timeline_rest(timeline, &ends->first->instance, &ends->first->instance);
        set_changes(ends, timeline, share);
        ends->last = &ends->own;
        TRY(solve_own(ends, timeline, finesse));
    }
    timeline_rest(timeline, &ends->first->instance, &ends->last->instance);
    set_changes(ends, timeline, share);
    return OK;
}

void ends_close(Ends *ends) {
    engine_free(&ends->own);
    arena_free(&ends->arena);
}
