#include "solver/solve/equilibrium/market.h"

#include "solver/base/host.h"
#include "solver/solve/distribution/moments.h"

enum { USUAL_TRIALS = 30 }; /* for each unknown; only to estimate the time left */

double market_unknown(const Market *market, const Point *point, int u) {
    return point->x[u] == 1 ? market->high[u] : market->low[u] + point->x[u] * (market->high[u] - market->low[u]);
}

void market_describe(const Market *market, const Point *point, bool conditions, Text *text) {
    const Model *model = market->engine->model;
    for (int u = 0; u < model->unknowns; u++) {
        text_printf(text, "%s%s = %.10g", u ? ", " : "", model->parameter[model->unknown[u].parameter].name,
                    market_unknown(market, point, u));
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

Status market_keep(void *context) { return keep_in(context, 0); }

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

double market_worst(const Market *market, const Point *point) {
    double worst = 0;
    for (int u = 0; u < market->engine->model->unknowns; u++)
        worst = fmax(worst, fabs(point->f[u]));
    return worst;
}

static Status announce(Market *market, const Point *point) {
    Engine *engine = market->engine;
    Text note = {0};
    double worst = market_worst(market, point), each = (host_seconds() - market->start) / (double)market->trials;
    market_describe(market, point, true, &note);
    double left = fmax((double)(USUAL_TRIALS * engine->model->unknowns - market->trials), 2);
    engine->monitor.progress = (Progress){"trial", market->trials, worst, left * each, text_string(&note)};
    Status status = monitor_poll(&engine->monitor);
    engine->monitor.progress.note = NULL;
    text_free(&note);
    return status;
}

Status market_try(void *context, Point *point) {
    Market *market = context;
    Engine *engine = market->engine;
    const Model *model = engine->model;
    Log *log = engine->log;
    for (int u = 0; u < model->unknowns; u++) {
        market->override[model->unknown[u].parameter] = market_unknown(market, point, u);
        point->f[u] = NAN;
    }
    text_truncate(&log->warnings, market->warnings); /* only the last trial's apply */
    bool brackets = model->unknowns == 1 && !market->probing;
    if (brackets)
        TRY(start_between(market, point->x[0]));
    Status status = engine_trial(engine, market->override);
    engine->solution.trials = ++market->trials;
    market->thin = engine->thinning > 1 || engine->rung;
    if (status == OK)
        status = read_conditions(engine, point);
    market->before = market->last, market->last = *point;
    if ((status == BAD_INPUT && market->tolerant) || (status == UNCONVERGED && market->hopeful)) {
        log_forget_errors(log);
    } else if (status == BAD_INPUT || status == UNCONVERGED) {
        Text where = {0};
        market_describe(market, point, false, &where);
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

Status market_restore_values(Market *market, int slot) {
    Engine *engine = market->engine;
    if (!engine->warm.values || !engine->instance.count || market->kept_bytes[slot] != w_bytes(engine))
        return OK;
    return engine->backend->operations->put(engine->backend, engine->period.work.w, market->kept[slot],
                                            w_bytes(engine));
}

Status market_return_to(Market *market, Point point, int slot) {
    Engine *engine = market->engine;
    bool there =
        engine->solution.exists && !(engine->provisional && engine->warm.values && engine->model->distribution);
    engine->provisional = false;
    for (int u = 0; u < engine->model->unknowns; u++)
        there &= point.x[u] == market->last.x[u];
    if (there)
        return OK;
    TRY(market_restore_values(market, slot));
    market->tolerant = false;
    return market_try(market, &point);
}
