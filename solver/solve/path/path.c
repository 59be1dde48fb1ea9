#include "solver/solve/path/path.h"

#include "solver/base/dense.h"
#include "solver/base/host.h"
#include "solver/solve/footprint.h"
#include "solver/solve/path/steps.h"

/* How far the two paths of a first-order deviation move the parameters, as a share: where policies are smooth, and
 * where they move in steps. The last steady state must then be found more exactly than is usual. */
static const double SMALL = 5e-4, SMALL_FOR_STEPS = 1e-2, SMALL_FINESSE = 1e-2;
static const double SHORTEST_STRIDE = 1.0 / 32;
enum { EARLY_BYTES = 16 << 20 };

/* A date holds its values, its policy, its mass, and each E(...). */
static double bytes_of_date(const Engine *first) {
    const Model *model = first->model;
    double options = (double)solution_options(first);
    return (double)date_points(first) * (34 + 9 * model->controls) + options * 8 * model->expectations +
           (first->solution.menu ? menu_bytes(options, model->controls, model->forecasts) : 0) + (double)sizeof(Engine);
}

/* The dates' arrays lie in one block, which every pass uses again. Its first pages, which even a brief pass will need,
 * are found while the steady state is. A model that is at fault or too large is left for that to say so. */
static Arena reserve_dates(Path *path, const Engine *first, const double *override) {
    Instance instance;
    Log ignored = {0};
    Arena room = {0};
    if (instance_check(&instance, first->model, override, &ignored) == OK) {
        double points = instance_points(&instance, USES_TODAY) * fmax(instance.horizon, 1);
        double each = ceil(points * (20 + 8 * first->model->controls) / ARENA_ALIGNMENT + 8) * ARENA_ALIGNMENT;
        double bytes = each * instance_dates(&instance);
        if (host_can_spare(bytes) && (room.lent = arena_alloc(&path->arena, (int64_t)bytes, 1))) {
            room.left = (size_t)each;
            pool_send(first->backend->pool, arena_populate, room.lent, (size_t)fmin(bytes, EARLY_BYTES));
        }
    }
    instance_free(&instance);
    log_free(&ignored);
    return room;
}

Status path_open(Path *path, Engine *first, const double *override, bool passes) {
    Log *log = first->log;
    if (first->model->unknowns)
        dense_open_soon(first->backend->pool);
    Arena room = passes ? reserve_dates(path, first, override) : (Arena){0};
    TRY(ends_solve_first(first, override));
    int dates = instance_dates(&first->instance);
    TRY(system_open(&path->system, first, dates));
    TRY(host_require(dates * bytes_of_date(first), "the path", log));
    TRY(timeline_open(&path->timeline, &first->instance, override, dates, true));
    TRY(ends_open(&path->ends, first, &path->timeline));
    NEW(&path->arena, path->carried, date_points(first), log);
    NEW(&path->arena, path->unknown, path->system.unknowns * dates, log);
    NEW(&path->arena, path->away, path->system.unknowns * dates, log);
    NEW(&path->arena, path->residual, path->system.unknowns * dates, log);
    NEW(&path->arena, path->date, dates, log);
    for (int t = 0; t < dates; t++) {
        date_open(&path->date[t], first);
        if (room.lent)
            path->date[t].room = (Arena){.lent = room.lent + t * room.left, room.left};
    }
    if (!first->model->changes)
        log_warning(log, "nothing changes, so the path is flat; give \"change\" under \"path\", or --change");
    path->searched = dates, path->warnings = log->warnings.length;
    return OK;
}

void path_close(Path *path) {
    for (int t = 0; t < path->timeline.dates && path->date; t++)
        engine_free(&path->date[t]);
    responses_close(&path->responses);
    ends_close(&path->ends);
    arena_free(&path->system.arena);
    arena_free(&path->timeline.arena);
    arena_free(&path->early.arena);
    arena_free(&path->arena);
}

static double unknown_at_rest(const Path *path, int row) {
    int u = row / path->timeline.dates;
    return *timeline_at(&path->timeline, path->timeline.dates, path->system.node[u]) / path->system.unit[u];
}

static Status differentiate(Path *path, Engine *rest, Purpose purpose) {
    TRY(responses_open(&path->responses, rest, &path->timeline,
                       path->ends.last == path->ends.first ? purpose : TO_STEER));
    TRY(system_find(&path->system, rest, &path->timeline, &path->responses));
    Status status = responses_complete(&path->responses);
    if (purpose == TO_REPORT || (status != BAD_INPUT && status != UNCONVERGED))
        return status;
    log_forget_errors(rest->log); /* a change may have no derivative, as an index has none */
    responses_close(&path->responses);
    return OK;
}

/* Finds the last steady state and the derivatives in it. The last path found, scaled, is where the unknowns start. */
static Status prepare(Path *path, double share, bool small, Purpose purpose) {
    Engine *first = path->ends.first;
    text_truncate(&first->log->warnings, path->warnings);
    TRY(ends_solve_last(&path->ends, &path->timeline, share, small ? SMALL_FINESSE : ends_finesse(first->model)));
    first->monitor.progress = (Progress){"jacobian", 0, NAN, NAN, NULL};
    if (path->system.unknowns && (!path->system.factors || (path->ends.last != first && !small)))
        TRY(differentiate(path, small ? first : path->ends.last, purpose));
    if (path->system.doubt)
        log_warning(first->log, "%s", path->system.doubt);
    for (int row = 0; row < path->system.unknowns * path->timeline.dates; row++)
        path->unknown[row] =
            unknown_at_rest(path, row) + (path->share != 0 ? share / path->share * path->away[row] : 0);
    path->error = NAN;
    return OK;
}

static void keep_found(Path *path, double share) {
    for (int row = 0; row < path->system.unknowns * path->timeline.dates; row++)
        path->away[row] = path->unknown[row] - unknown_at_rest(path, row);
    path->share = share;
}

/* Continuation: the path of a share of the changes, scaled up, starts that of a larger share. */
Status path_solve(Path *path, bool summary) {
    Log *log = path->timeline.log;
    for (double stride = 1; path->share < 1 && !path->ends.flat;) {
        double done = path->share, share = fmin(done + stride, 1);
        TRY(prepare(path, share, false, summary ? TO_FINISH : TO_PREDICT));
        Status status = path->responses.purpose == TO_STEER ? OK : path_predict(path);
        responses_close(&path->responses);
        status = status == OK && path_is_whole(path) ? path_newton(path, 1) : status;
        if ((status == BAD_INPUT || status == UNCONVERGED) && path->system.unknowns && !path->hopeless &&
            share - done > SHORTEST_STRIDE) {
            log_forget_errors(log);
            stride = (share - done) / 2;
            continue;
        }
        if (done > 0 && (status == BAD_INPUT || status == UNCONVERGED))
            return FAIL(log, UNCONVERGED, "that was for %.3g%% of the change; %.3g%% of it has a path", 100 * share,
                        100 * done);
        TRY(status);
        keep_found(path, share);
    }
    return OK;
}

/* A parameter at an end of its range can only move the way that the change takes it. */
Status path_small_shares(Path *path, double share[2]) {
    bool smooth = date_is_smooth(path->ends.first);
    Log *log = path->timeline.log;
    share[0] = path->ends.flat ? 1 : ends_small_share(&path->ends, &path->timeline, smooth ? SMALL : SMALL_FOR_STEPS);
    share[1] = path->ends.flat || ends_check(&path->ends, &path->timeline, -share[0]) != OK ? 0 : -share[0];
    if (log_ran_out(log))
        return MACHINE_FAULT;
    log_forget_errors(log);
    TRY(warn_of_steps(path->ends.first, NULL, 0));
    path->warnings = log->warnings.length;
    return share[0] > 0 ? OK
                        : FAIL(log, BAD_INPUT, "%s: path.change: an infinite change has no first-order deviation",
                               path->timeline.model->source);
}

Status path_solve_small(Path *path, double share, bool summary) {
    if (path->ends.flat)
        return OK;
    TRY(prepare(path, share, true, summary ? TO_REPORT : TO_STEER));
    path->searched = path->responses.purpose == TO_REPORT ? 0 : path->timeline.dates;
    TRY(path_newton(path, 1 / share));
    keep_found(path, share);
    return path_is_summed(path) ? path_fill_dates(path) : OK;
}
