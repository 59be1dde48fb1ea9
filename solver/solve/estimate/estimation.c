#include "solver/solve/estimate/estimation.h"

#include "solver/base/host.h"
#include "solver/model/ranges.h"
#include "solver/model/steps.h"
#include "solver/solve/estimate/errors.h"

enum { DRAWS_A_PARAMETER = 32, USUAL_STARTS = 4 };
static const double ON_THE_BOX = 1e-6; /* a share of it */
static const double BESIDE = 1.5e-3;   /* likewise */
static const double FAINT = 1e-6;      /* a share of the moments, by which the solver's own error may move them */

static double value_at(const Estimation *estimation, int e, double place) {
    return place == 1 ? estimation->high[e] : estimation->low[e] + place * (estimation->high[e] - estimation->low[e]);
}

double estimation_value(const Estimation *estimation, int64_t point, int e) {
    return value_at(estimation, e, tried_place(&estimation->rounds.tried, point)[e]);
}

static Status read_box(Estimation *estimation, Instance *instance) {
    const Model *model = instance->model;
    bool sound = true;
    for (int e = 0; e < model->estimates; e++) {
        const Estimated *estimated = &model->estimated[e];
        double *low = &estimation->low[e], *high = &estimation->high[e];
        sound &= range_read(instance, estimated->min, ANY_NUMBER, low) &&
                 range_read(instance, estimated->max, (Range){*low, INFINITY, true, true, false}, high) &&
                 range_read(instance, estimated->max, (Range){*low, *low + 1e300, true, true, false}, high);
        double share =
            (instance_value(instance, model->parameter[estimated->parameter].field, NAN) - *low) / (*high - *low);
        estimation->rounds.guess[e] = share >= 0 && share <= 1 ? share : 0.5;
    }
    for (int i = 0; i < model->targets; i++) {
        sound &= range_read(instance, model->target[i].value, ANY_NUMBER, &estimation->data[i]);
        sound &= range_read_or(instance, model->target[i].se, POSITIVE, 1, &estimation->se[i]);
    }
    return sound ? OK : BAD_INPUT;
}

/* The file's own values need make no sense if the middle of the box does. */
static Status find_typical(Estimation *estimation, const Model *model, Instance *typical, Log *log) {
    double *middle;
    Log ignored = {0};
    size_t warnings = log->warnings.length;
    NEW(&estimation->rounds.arena, middle, model->parameters + 1, log);
    for (int p = 0; p <= model->parameters; p++)
        middle[p] = NAN;
    for (int e = 0; e < model->estimates; e++)
        middle[model->estimated[e].parameter] = value_at(estimation, e, 0.5);
    instance_free(typical);
    Status status = instance_check(typical, model, middle, &ignored);
    log_free(&ignored);
    if (status != OK) {
        instance_free(typical);
        status = instance_check(typical, model, NULL, log);
    }
    typical->log = log;
    text_truncate(&log->warnings, warnings); /* the solve at the estimate gives its own */
    return status;
}

static Status find_raggedness(Estimation *estimation, const Instance *typical) {
    const Model *model = typical->model;
    int moving[MOST_ESTIMATED + MAX_UNKNOWNS], count = 0;
    bool *moves, *steps, *ragged = &estimation->rounds.ragged;
    for (int e = 0; e < model->estimates; e++)
        moving[count++] = model->estimated[e].parameter;
    for (int u = 0; u < model->unknowns; u++)
        moving[count++] = model->unknown[u].parameter;
    TRY(steps_moving(model, moving, count, &estimation->rounds.arena, typical->log, &moves));
    TRY(steps_find(model, moves, &estimation->rounds.arena, typical->log, &steps));
    *ragged = !instance_is_smooth(typical);
    for (int i = 0; i < model->targets; i++)
        *ragged |= steps[target_formula(model, &model->target[i])->field.node];
    for (int u = 0; u < model->unknowns; u++)
        *ragged |= steps[model->unknown[u].zero.node];
    return OK;
}

Status estimation_open(Estimation *estimation, const Model *model, Instance *typical, Log *log) {
    Rounds *rounds = &estimation->rounds;
    rounds->tried = (Tried){model->estimates, .targets = model->targets};
    rounds->starts = rounds->starts ? rounds->starts : USUAL_STARTS;
    if (!rounds->draws) /* Sobol's points are most even at a power of 2 */
        rounds->draws = (int64_t)exp2(ceil(log2(DRAWS_A_PARAMETER * model->estimates)));
    NEW(&rounds->arena, estimation->data, model->targets, log);
    NEW(&rounds->arena, estimation->se, model->targets, log);
    TRY(instance_evaluate(typical, model, NULL, NULL, log));
    TRY(read_box(estimation, typical));
    TRY(find_typical(estimation, model, typical, log));
    for (const Datum *target = model->target; target < model->target + model->targets; target++)
        if (target->age >= typical->horizon)
            return FAIL(log, BAD_INPUT, "%s: %s: lies past the horizon, whose last t is %d", model->source,
                        target->value.path, typical->horizon - 1);
    TRY(host_require(16.0 * (double)rounds->draws * (1 + model->estimates + model->targets), "the points to try", log));
    return find_raggedness(estimation, typical);
}

void estimation_note(Estimation *estimation, int64_t point, const double *moments) {
    Tried *tried = &estimation->rounds.tried;
    for (int i = 0; i < tried->targets; i++)
        tried_miss(tried, point)[i] = moments ? (moments[i] - estimation->data[i]) / estimation->se[i] : NAN;
    tried_note(tried, point);
}

void estimation_name_point(const Estimation *estimation, const Model *model, int64_t point, Text *text) {
    for (int e = 0; e < model->estimates; e++)
        text_printf(text, "%s%s = %.7g", e ? ", " : "", model->parameter[model->estimated[e].parameter].name,
                    estimation_value(estimation, point, e));
}

static int count_given_errors(const Model *model) {
    int given = 0;
    for (int i = 0; i < model->targets; i++)
        given += field_given(model->target[i].se);
    return given;
}

/* With the data's own errors, a fit that is worse by less than 1 cannot be told from the best. */
static void warn_of_rival(const Estimation *estimation, const Model *model, Log *log) {
    const Rounds *rounds = &estimation->rounds;
    double fit = *tried_fit(&rounds->tried, rounds->rival);
    bool close = count_given_errors(model) == model->targets && fit < *tried_fit(&rounds->tried, rounds->best) + 1;
    Text where = {0};
    estimation_name_point(estimation, model, rounds->rival, &where);
    if (!rounds_is_better(rounds, rounds->best, rounds->rival))
        log_warning(log, "the parameters are not identified: the fit is as good at %s", log_part(log, &where));
    else if (close)
        log_warning(log, "another search ended far away with a fit of %.3g, which is nearly as good, at %s", fit,
                    log_part(log, &where));
    text_free(&where);
}

static void warn_of_failures(const Rounds *rounds, const char *failure, Log *log) {
    const Tried *tried = &rounds->tried;
    int64_t failed = 0;
    bool beside = false;
    for (int64_t point = 0; point < tried->count; point++)
        if (!isfinite(*tried_fit(tried, point)))
            failed++, beside |= tried_distance(tried, point, rounds->best) < BESIDE;
    if (beside)
        log_warning(log,
                    "points beside the estimate cannot be solved, so the search may have stopped short of a better "
                    "fit; the last said: %s",
                    failure);
    else if (2 * failed > tried->count)
        log_warning(
            log, "%s of the %s points could not be solved, so the search has seen little of the box; the last said: %s",
            word_count((double)failed).s, word_count((double)tried->count).s, failure);
}

Status estimation_conclude(Estimation *estimation, const Model *model, const char *failure, Log *log) {
    const Rounds *rounds = &estimation->rounds;
    const Tried *tried = &rounds->tried;
    double *faint;
    bool identified = true;
    NEW(&estimation->rounds.arena, faint, model->targets, log);
    for (int i = 0; i < model->targets; i++)
        faint[i] = FAINT * fabs(tried_miss(tried, rounds->best)[i] + estimation->data[i] / estimation->se[i]);
    TRY(standard_errors(model->estimates, model->targets, rounds->slope, faint, rounds->ragged,
                        estimation->standard_error, log));
    for (int e = 0; e < model->estimates; e++) {
        const char *name = model->parameter[model->estimated[e].parameter].name;
        double place = tried_place(tried, rounds->best)[e], *error = &estimation->standard_error[e];
        *error *= estimation->high[e] - estimation->low[e];
        identified &= isfinite(*error);
        if (!isfinite(*error))
            log_warning(log,
                        "%s is not identified: it moves no target, or moves them only as the other parameters can; add "
                        "a target, or fix it",
                        name);
        else if (fmin(place, 1 - place) <= ON_THE_BOX)
            log_warning(log,
                        "%s lies on its box, at its %s, so its standard error means little; widen the box unless that "
                        "bound is meant",
                        name, place < 0.5 ? "min" : "max");
    }
    if (identified && rounds->rival >= 0)
        warn_of_rival(estimation, model, log);
    if (rounds->ragged)
        log_warning(log, "the moments are ragged, from choices on a grid, a percentile or a threshold, so the estimate "
                         "and its standard errors are rough; a narrower box and finer grids sharpen them");
    if (count_given_errors(model) % model->targets)
        log_warning(log, "only some targets have an \"se\"; that of the rest is 1");
    warn_of_failures(rounds, failure, log);
    return rounds->tired
               ? FAIL(
                     log, UNCONVERGED,
                     "the search ran out of steps while the fit was still falling; the result is the best point so far")
               : OK;
}
