#include "solver/solve/equilibrium/equilibrium.h"

#include "solver/base/host.h"
#include "solver/solve/distribution/moments.h"
#include "solver/solve/equilibrium/roots.h"

#include <string.h>

static const double BRACKET_WIDTH = 1e-8;
/* Of smooth conditions: what multiplies the values' tolerance at the end, on thin grids, and for each share of its
 * range by which an unknown has moved; what multiplies the conditions' on thin grids; and the size of a condition after
 * which the next trial may meet it. */
static const double SHARP = 0.5, ROUGH = 1e3, ROUGH_A_STEP = 5e5, ROUGH_SLACK = 1e4, NEARLY_MET = 3e-6;
enum { USUAL_TRIALS = 30 }; /* for each unknown; only to estimate the time left */

typedef struct {
    Engine *engine;
    Arena arena;
    double *override, low[MAX_UNKNOWNS], high[MAX_UNKNOWNS];
    double origin[MAX_UNKNOWNS]; /* the share of its range at which each unknown is 0 */
    Point last, before;          /* the last two trials */
    int64_t trials, full_count;
    int thinning; /* of the first rung */
    double start;
    size_t warnings; /* the length of the log before any trial */
    bool probing;    /* the trial is no candidate for the answer */
    bool tolerant;   /* a point where the model makes no sense is merely a bad point */
    bool hopeful;    /* and so is one where it does not converge */
    /* Next to a jump the policy turns on the last digits of W, so the answer is solved again from the very W that
     * gave its residual. One unknown keeps a W for each sign. */
    void *kept[2];
    size_t kept_bytes[2];
    double kept_at[2]; /* one unknown's x */
} Market;

static double unknown_at(const Market *market, const Point *point, int u) {
    return point->x[u] == 1 ? market->high[u] : market->low[u] + point->x[u] * (market->high[u] - market->low[u]);
}

static void describe(const Market *market, const Point *point, bool conditions, Text *text) {
    const Model *model = market->engine->model;
    for (int u = 0; u < model->unknowns; u++) {
        text_printf(text, "%s%s = %.10g", u ? ", " : "", model->parameter[model->unknown[u].parameter].name,
                    unknown_at(market, point, u));
        if (conditions)
            text_printf(text, " (condition %.6g)", point->f[u]);
    }
}

static Status read_conditions(Engine *engine, Point *point) {
    TRY(moments_for_conditions(engine));
    for (int u = 0; u < engine->model->unknowns; u++) {
        double f = instance_value(&engine->instance, engine->model->unknown[u].zero, NAN);
        engine->solution.residual[u] = point->f[u] = isnan(f) ? NAN : f; /* never printed as "-nan" */
    }
    return OK;
}

static size_t w_bytes(const Engine *engine) {
    return (size_t)engine->instance.count * (engine->period.work.single ? sizeof(float) : sizeof(double));
}

static Status keep_in(Market *market, int slot) {
    Engine *engine = market->engine;
    if (!engine->warm.values || !engine->solution.exists || engine->model->controls)
        return OK;
    if (market->kept_bytes[slot] != w_bytes(engine)) {
        market->kept_bytes[slot] = w_bytes(engine);
        if (!(market->kept[slot] = arena_alloc(&market->arena, (int64_t)w_bytes(engine), 1)))
            return OUT_OF_MEMORY(engine->log);
    }
    return backend_get(engine->backend, market->kept[slot], engine->period.work.w, w_bytes(engine));
}

static Status keep(void *context) { return keep_in(context, 0); }

/* A trial inside the bracket starts on the line between its ends' W, which misses by the square of its width. */
static Status start_between(Market *market, double x) {
    Engine *engine = market->engine;
    const bool single = engine->period.work.single;
    const double share = (x - market->kept_at[0]) / (market->kept_at[1] - market->kept_at[0]);
    const size_t bytes = w_bytes(engine);
    if (!engine->warm.values || !bytes || market->kept_bytes[0] != bytes || market->kept_bytes[1] != bytes ||
        !(share > 0 && share < 1))
        return OK;
    Arena scratch = {0};
    char *w;
    NEW(&scratch, w, bytes, engine->log);
    for (int64_t state = 0; state < engine->instance.count; state++) {
        double low = load_real(market->kept[0], state, single), high = load_real(market->kept[1], state, single);
        store_real(w, state, isfinite(high - low) ? low + share * (high - low) : fmax(low, high), single);
    }
    Status status = engine->backend->operations->put(engine->backend, engine->period.work.w, w, bytes);
    arena_free(&scratch);
    return status;
}

static double worst_condition(const Market *market, const Point *point) {
    double worst = 0;
    for (int u = 0; u < market->engine->model->unknowns; u++)
        worst = fmax(worst, fabs(point->f[u]));
    return worst;
}

static Status announce(Market *market, const Point *point) {
    Engine *engine = market->engine;
    Text note = {0};
    double worst = worst_condition(market, point), each = (host_seconds() - market->start) / (double)market->trials;
    describe(market, point, true, &note);
    double left = fmax((double)(USUAL_TRIALS * engine->model->unknowns - market->trials), 2);
    engine->monitor.progress = (Progress){"trial", market->trials, worst, left * each, text_string(&note)};
    Status status = monitor_poll(&engine->monitor);
    engine->monitor.progress.note = NULL;
    text_free(&note);
    return status;
}

static Status evaluate(void *context, Point *point) {
    Market *market = context;
    Engine *engine = market->engine;
    const Model *model = engine->model;
    Log *log = engine->log;
    for (int u = 0; u < model->unknowns; u++) {
        market->override[model->unknown[u].parameter] = unknown_at(market, point, u);
        point->f[u] = NAN;
    }
    text_truncate(&log->warnings, market->warnings); /* only the last trial's apply */
    bool brackets = model->unknowns == 1 && !market->probing;
    if (brackets)
        TRY(start_between(market, point->x[0]));
    Status status = engine_trial(engine, market->override);
    engine->solution.trials = ++market->trials;
    if (status == OK)
        status = read_conditions(engine, point);
    market->before = market->last, market->last = *point;
    if ((status == BAD_INPUT && market->tolerant) || (status == UNCONVERGED && market->hopeful)) {
        log_forget_errors(log);
    } else if (status == BAD_INPUT || status == UNCONVERGED) {
        Text where = {0};
        describe(market, point, false, &where);
        log_error(log, "that was in the search for an equilibrium, at %s", log_part(market->engine->log, &where));
        text_free(&where);
        return status;
    } else {
        TRY(status);
    }
    if (brackets) {
        market->kept_at[point->f[0] > 0] = point->x[0];
        TRY(keep_in(market, point->f[0] > 0));
    }
    return announce(market, point);
}

static Status return_to(Market *market, Point point, int slot) {
    Engine *engine = market->engine;
    bool there =
        engine->solution.exists && !(engine->provisional && engine->warm.values && engine->model->distribution);
    engine->provisional = false;
    for (int u = 0; u < engine->model->unknowns; u++)
        there &= point.x[u] == market->last.x[u];
    if (there)
        return OK;
    if (engine->warm.values && engine->instance.count && market->kept_bytes[slot] == w_bytes(engine))
        TRY(engine->backend->operations->put(engine->backend, engine->period.work.w, market->kept[slot],
                                             w_bytes(engine)));
    market->tolerant = false;
    return evaluate(market, &point);
}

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

/* A trial that is likely to be the last is made in full, and those far from the root roughly. */
static Status evaluate_smooth(void *context, Point *point) {
    Market *market = context;
    Engine *engine = market->engine;
    double last = market->trials ? worst_condition(market, &market->last) : 1;
    double far = fmin(ROUGH_A_STEP * measure_move(market, point, &engine->momentum), 30 * ROUGH);
    engine->provisional = engine->thinning > 1 || !(last < NEARLY_MET) || engine->instance.count != market->full_count;
    engine->sharpening = !engine->provisional ? SHARP : fmax(far, engine->thinning > 1 ? ROUGH : 1);
    Status status = evaluate(context, point);
    bool rough = engine->thinning == 1 && engine->sharpening > 1;
    engine->momentum = 0;
    return status == OK && rough && worst_condition(market, point) <= CONDITION_GOAL ? evaluate_smooth(context, point)
                                                                                     : status;
}

/* If the conditions are met, the engine is left at that point. */
static Status try_smooth(Market *market, Slopes *slopes, Point *point, bool *met) {
    Engine *engine = market->engine;
    bool rough = engine->thinning > 1;
    market->probing = market->tolerant = market->hopeful = engine->steers = true;
    Status status = root_smooth(evaluate_smooth, market, market->origin,
                                rough                 ? ROUGH_SLACK
                                : engine->finesse > 0 ? engine->finesse
                                                      : 1,
                                slopes, point, met);
    market->probing = market->hopeful = engine->steers = false;
    TRY(status);
    if (*met && !rough) {
        TRY(return_to(market, *point, 0));
        for (int u = 0; u < slopes->n; u++) /* a hasty trial may have missed a slow part of the distribution */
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
    TRY(bracket ? crossing_of_bracket(evaluate, market, bracket, &crossing)
                : crossing_at(evaluate, market, model->unknowns, &point, &crossing, &worst));
    market->probing = false;
    if (crossing == CROSSING_ROOT && worst_condition(market, &point) > CONDITION_GOAL) {
        Point nearer = point;
        bool met;
        TRY(try_smooth(market, &(Slopes){.n = model->unknowns}, &nearer, &met));
        if (met)
            return OK;
    }
    TRY(return_to(market, point, bracket && point.f[0] > 0));
    engine->solution.crossing = crossing_name(crossing);
    const char *name = model->parameter[model->unknown[worst].parameter].name;
    Text where = {0};
    describe(market, &market->last, true, &where);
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
    TRY(root_bracket(evaluate, market, (Point){{0}, {0}}, 0, BRACKET_WIDTH, market->origin[0], &bracket));
    Point failed = isnan(bracket.ends[0].f[0]) ? bracket.ends[0] : market->last;
    if (bracket.found)
        return conclude(market, bracket.point, &bracket);
    TRY(return_to(market, bracket.point, bracket.point.f[0] > 0));
    if (isnan(failed.f[0]))
        return FAIL(market->engine->log, UNCONVERGED,
                    "no equilibrium: the condition of %s is NaN at %s = %.10g; narrow the range", name, name,
                    unknown_at(market, &failed, 0));
    return FAIL(market->engine->log, UNCONVERGED,
                "no equilibrium: the condition of %s has no sign change between the ends of its range: it is %.6g at "
                "%s = %.10g and %.6g at %s = %.10g. Widen the range or, if it may hold two roots, narrow it",
                name, bracket.ends[0].f[0], name, market->low[0], bracket.ends[1].f[0], name, market->high[0]);
}

static Status solve_several(Market *market, Point point) {
    bool found;
    market->tolerant = true;
    TRY(root_system(evaluate, keep, market, market->engine->model->unknowns, market->origin, &point, &found,
                    market->engine->log));
    if (found)
        return conclude(market, point, NULL);
    TRY(return_to(market, point, 0));
    Text where = {0};
    describe(market, &market->last, true, &where);
    log_error(market->engine->log,
              "no equilibrium: the conditions do not vanish together: there is no sign change in some mix of them near "
              "the closest point found, %s",
              log_part(market->engine->log, &where));
    text_free(&where);
    return UNCONVERGED;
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
    market->full_count = (int64_t)fmin(instance_points(&instance, USES_TODAY), 1e18);
    market->thinning = sound ? engine_most_thinning(market->engine, &instance) : 1;
    if (!sound)
        log_error(market->engine->log, "%.*s", (int)strlen(log_errors(&ignored)) - 1, log_errors(&ignored));
    log_free(&ignored);
    instance_free(&instance);
    return sound ? OK : status;
}

/* Continuous choices make the conditions smooth, as a rule. Most trials are then made on thinner grids, whose root and
 * slopes start the next. The error falls as the square of the step, which says where the last root will be. */
static Status solve_on_ladder(Market *market, Point point, bool *met) {
    Engine *engine = market->engine;
    Slopes slopes = {.n = engine->model->unknowns};
    Point before = point;
    *met = true;
    for (int rung = 0, thinning = market->thinning; thinning && *met; rung++, thinning /= THINNING) {
        engine->thinning = thinning;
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
    engine->provisional = false;
    engine->solution.converged &= status == OK;
    arena_free(&market.arena);
    return status;
}
