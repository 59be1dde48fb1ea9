#include "solver/solve/equilibrium/equilibrium.h"

#include "solver/base/host.h"
#include "solver/solve/distribution/distribution.h"
#include "solver/solve/equilibrium/lax.h"

#include <string.h>

/* Of smooth conditions: what multiplies the values' tolerance at the end, on thin grids, and for each share of its
 * range by which an unknown has moved; what multiplies the conditions' on thin grids; and the size of a condition after
 * which the next trial may meet it. */
static const double SHARP = 0.5, ROUGH = 1e3, ROUGH_A_STEP = 5e5, ROUGH_SLACK = 1e4, NEARLY_MET = 3e-6;
/* Of its range, for each time that a grid is thinner: a step that is well within that grid's error. And what a first
 * step leaves of a condition, by the slope from the grid before. */
static const double UNTRIED_STEP = 1e-4, INHERITED_GAIN = 3e-3;

/* How far the point lies from the last trial; and how many times the move before that is, if it is short and in line.
 */
static double measure_move(const Market *market, const Point *point, double *again) {
    double now = 0, before = 0, both = 0;
    for (int u = 0; u < market->engine->model->unknowns && market->trials; u++) {
        double move = point->x[u] - market->last.x[u], earlier = market->last.x[u] - market->before.x[u];
        now += move * move, before += earlier * earlier, both += move * earlier;
    }
    *again =
        market->trials > 1 && both * both > 0.9 * now * before && now < 2 * before && now < 0.01 ? both / before : 0;
    return sqrt(now);
}

/* By how much the next trial is likely to cut the conditions. One unknown's search gains ever faster. */
static double likely_gain(const Market *market) {
    bool one = market->engine->model->unknowns == 1;
    if (market->trials < market->earlier + 2)
        return one && market->earlier ? INHERITED_GAIN : 1;
    return fmin(market_worst(market, &market->last) / market_worst(market, &market->before), 1) / (one ? 20 : 1);
}

/* A trial that is likely to be the last is made in full, and those far from the root roughly. */
static Status evaluate_smooth(void *context, Point *point) {
    Market *market = context;
    Engine *engine = market->engine;
    double last = market->trials > market->earlier ? market_worst(market, &market->last) : INFINITY;
    double gain = likely_gain(market);
    double far = fmin(ROUGH_A_STEP * measure_move(market, point, &engine->momentum), 200 * ROUGH);
    engine->provisional = engine->thinning > 1 || !(last < NEARLY_MET || last * gain < CONDITION_GOAL);
    engine->sharpening = !engine->provisional   ? SHARP
                         : engine->thinning > 1 ? fmax(far, market->earlier ? 10 * ROUGH : ROUGH)
                                                : fmax(fmin(far, last * gain * gain / CONDITION_GOAL / 4), 1);
    Status status = market_try(context, point);
    bool rough = engine->thinning == 1 && engine->provisional;
    engine->momentum = 0;
    return status == OK && rough && market_worst(market, point) <= CONDITION_GOAL ? evaluate_smooth(context, point)
                                                                                  : status;
}

/* If the conditions are met, the engine is left at that point. */
static Status try_smooth(Market *market, Slopes *slopes, Point *point, bool *met) {
    Engine *engine = market->engine;
    bool rough = engine->thinning > 1;
    market->probing = market->tolerant = market->hopeful = engine->steers = true;
    SmoothSearch search = {evaluate_smooth, market, market->origin, .slack = engine->finesse > 0 ? engine->finesse : 1};
    if (rough)
        search.slack = ROUGH_SLACK, search.untried = UNTRIED_STEP * engine->thinning;
    Status status = root_smooth(&search, slopes, point, met);
    market->probing = market->hopeful = engine->steers = false;
    TRY(status);
    if (*met && !rough) {
        TRY(market_return_to(market, *point, 0));
        for (int u = 0; u < slopes->n; u++) /* a rough trial may have missed a slow part of the distribution */
            *met &= fabs(market->last.f[u] - point->f[u]) <= CONDITION_GOAL * fmax(slopes->scale[u], 1);
        engine->solution.crossing = *met ? crossing_name(CROSSING_ROOT) : NULL;
    }
    engine->sharpening = 1;
    return OK;
}

/* Ends at the point, and says what kind of crossing it is. `bracket` is NULL for several unknowns. */
static Status conclude(Market *market, Point point, const Bracket *bracket) {
    Engine *engine = market->engine;
    const Model *model = engine->model;
    Crossing crossing;
    int worst = 0;
    market->probing = market->tolerant = true;
    TRY(bracket ? crossing_of_bracket(market_try, market, bracket, &crossing)
                : crossing_at(market_try, market, model->unknowns, &point, &crossing, &worst));
    market->probing = false;
    if (crossing == CROSSING_ROOT && market_worst(market, &point) <= CONDITION_GOAL) {
        TRY(market_return_to(market, point, bracket && point.f[0] > 0));
        point = market->last; /* made in full, it may miss */
    }
    if (crossing == CROSSING_ROOT && market_worst(market, &point) > CONDITION_GOAL) {
        Point nearer = point;
        bool met;
        TRY(try_smooth(market, &(Slopes){.n = model->unknowns}, &nearer, &met));
        if (met)
            return OK;
    }
    TRY(market_return_to(market, point, bracket && point.f[0] > 0));
    engine->solution.crossing = crossing_name(crossing);
    const char *name = model->parameter[model->unknown[worst].parameter].name;
    Text where = {0};
    market_describe(market, &market->last, true, &where);
    if (crossing == CROSSING_JUMP)
        log_warning(
            engine->log,
            "the condition of %s jumps across zero and is not met, at %s; what is left is large beside its range. "
            "Many agents change their choice at once there: refine the grids, or make them differ more",
            name, log_part(market->engine->log, &where));
    if (crossing == CROSSING_POLE)
        log_error(engine->log,
                  "no equilibrium: the condition of %s changes sign through a pole, not a root, at %s; multiply it by "
                  "what it divides by, or narrow the range",
                  name, log_part(market->engine->log, &where));
    text_free(&where);
    return crossing == CROSSING_POLE ? UNCONVERGED : OK;
}

static Status solve_one(Market *market) {
    const Model *model = market->engine->model;
    const char *name = model->parameter[model->unknown[0].parameter].name;
    Bracket bracket;
    TRY(lax_bracket(market, &bracket));
    Point failed = isnan(bracket.ends[0].f[0]) ? bracket.ends[0] : market->last;
    if (bracket.found)
        return conclude(market, bracket.point, &bracket);
    TRY(market_return_to(market, bracket.point, bracket.point.f[0] > 0));
    if (isnan(failed.f[0]))
        return FAIL(market->engine->log, UNCONVERGED,
                    "no equilibrium: the condition of %s is NaN at %s = %.10g; narrow the range", name, name,
                    market_unknown(market, &failed, 0));
    return FAIL(market->engine->log, UNCONVERGED,
                "no equilibrium: the condition of %s has no sign change between the ends of its range: it is %.6g at "
                "%s = %.10g and %.6g at %s = %.10g. Widen the range or, if it may hold two roots, narrow it",
                name, bracket.ends[0].f[0], name, market->low[0], bracket.ends[1].f[0], name, market->high[0]);
}

static Status solve_several(Market *market, Point point) {
    bool found;
    market->tolerant = true;
    TRY(root_system(market_try, market_keep, market, market->engine->model->unknowns, market->origin, &point, &found,
                    market->engine->log));
    if (found)
        return conclude(market, point, NULL);
    TRY(market_return_to(market, point, 0));
    Text where = {0};
    market_describe(market, &market->last, true, &where);
    log_error(market->engine->log,
              "no equilibrium: the conditions do not vanish together: there is no sign change in some mix of them near "
              "the closest point found, %s. A range far wider than its unknown may hide a root",
              log_part(market->engine->log, &where));
    text_free(&where);
    return UNCONVERGED;
}

/* They are not to put off a refusal of the full grids. */
static Status plan_thin_trials(Market *market, const Instance *instance) {
    lax_choose_rung(market, instance);
    return engine_admit(market->engine, instance);
}

/* The file's values of the unknowns are only a first guess, so they need not make sense themselves. */
static Status read_ranges(Market *market, const double *override, Point *start) {
    const Model *model = market->engine->model;
    Instance instance;
    Log ignored = {0};
    Status status = instance_check_dated(&instance, model, override, market->engine->dating, &ignored);
    bool sound = status != MACHINE_FAULT;
    for (int u = 0; u < model->unknowns && sound; u++) {
        const Unknown *unknown = &model->unknown[u];
        double low = market->low[u] = instance_value(&instance, unknown->min, NAN);
        double high = market->high[u] = instance_value(&instance, unknown->max, NAN);
        double share =
            (instance_value(&instance, model->parameter[unknown->parameter].field, NAN) - low) / (high - low);
        start->x[u] = share >= 0 && share <= 1 ? share : 0.5;
        market->origin[u] = -low / (high - low);
        sound = isfinite(high - low) && high > low;
    }
    market->thinning = sound ? engine_most_thinning(market->engine, &instance) : 1;
    if (!sound)
        log_error(market->engine->log, "%.*s", (int)strlen(log_errors(&ignored)) - 1, log_errors(&ignored));
    else
        status = status == OK ? plan_thin_trials(market, &instance) : OK;
    log_free(&ignored);
    instance_free(&instance);
    return status;
}

/* Continuous choices make the conditions smooth, as a rule. Most trials are then made on thinner grids, whose root and
 * slopes start the next. The error falls as the square of the step, which says where the last root will be. */
static Status solve_on_ladder(Market *market, Point point, bool *met) {
    Engine *engine = market->engine;
    Slopes slopes = {.n = engine->model->unknowns};
    Point before = point;
    *met = true;
    for (int rung = 0, thinning = market->thinning; thinning && *met; rung++, thinning /= THINNING) {
        engine->thinning = thinning, market->earlier = market->trials;
        Status status = try_smooth(market, &slopes, &point, met);
        engine->thinning = 1;
        TRY(status);
        for (int u = 0; u < slopes.n; u++) {
            double found = point.x[u];
            point.x[u] = fmin(fmax(found + (rung ? found - before.x[u] : 0) / (THINNING * THINNING), 0), 1);
            before.x[u] = found;
        }
    }
    engine->provisional = !*met;
    market->tolerant = false;
    return OK;
}

static Status solve(Market *market, const double *override) {
    const Model *model = market->engine->model;
    Point start = {{0}, {0}};
    NEW(&market->arena, market->override, model->parameters + 1, market->engine->log);
    for (int p = 0; p <= model->parameters; p++)
        market->override[p] = override ? override[p] : NAN;
    TRY(read_ranges(market, override, &start));
    bool met = false;
    if (model->controls)
        TRY(solve_on_ladder(market, start, &met));
    return met ? OK : model->unknowns == 1 ? solve_one(market) : solve_several(market, start);
}

Status equilibrium_solve(Engine *engine, const double *override) {
    Market market = {.engine = engine, .start = host_seconds(), .warnings = engine->log->warnings.length};
    engine->provisional = true;
    Status status = solve(&market, override);
    if (status == OK && engine->solution.start_mattered) /* so the trials' distributions were not to be trusted */
        status = solve(&market, override);
    if (status == CANCELLED && market.thin && engine->solution.exists)
        log_warning(engine->log, "the interrupted result is that of a trial on thinner grids");
    engine->provisional = false;
    const Status caught_up = status == BAD_INPUT || status == MACHINE_FAULT ? OK : distribution_catch_up(engine);
    status = caught_up == OK ? status : caught_up;
    engine->solution.converged &= status == OK;
    arena_free(&market.arena);
    return status;
}
