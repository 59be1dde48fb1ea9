/* One pass through a path's dates. */
#include "solver/solve/path/path.h"

#include <string.h>

void path_record(const Path *path, Timeline *timeline, int date) {
    for (const int *i = timeline->node; i < timeline->node + timeline->slots; i++) {
        const Node *node = &timeline->model->graph.node[*i];
        if (node->op == OP_AGGREGATE || node->op == OP_STATISTIC)
            timeline_set(timeline, date, *i, date_output(&path->date[date], node));
    }
}

/* The dates that no move reaches, even by a lag, keep their choices. */
static Status go_back(Path *path, const Timeline *timeline, int unmoved) {
    int64_t kept = tasks_for(unmoved + timeline->lags, RESUMED_EVERY) * RESUMED_EVERY;
    for (int t = (int)least(kept, timeline->dates) - 1; t >= 0; t--) {
        Engine *tomorrow = t + 1 < timeline->dates ? &path->date[t + 1] : path->ends.last;
        TRY(date_blame(timeline->log, date_choose(&path->date[t], timeline->override, &timeline->dating[t], tomorrow),
                       t));
        if (tomorrow != path->ends.last && t && (t + 1) % RESUMED_EVERY)
            date_drop_handover(tomorrow);
    }
    return OK;
}

static Status go_forth(Path *path, Timeline *timeline) {
    for (int t = 0; t < timeline->dates; t++) {
        TRY(date_blame(timeline->log, date_carry(t ? &path->date[t - 1] : path->ends.first, path->carried), t - 1));
        TRY(date_blame(timeline->log, date_populate(&path->date[t], path->carried), t));
        path_record(path, timeline, t);
    }
    return OK;
}

/* The agents see the inputs of the early dates alone, and the responses add the rest. */
static Status go_briefly(Path *path) {
    Timeline *timeline = &path->timeline, *early = &path->early;
    Responses *responses = &path->responses;
    arena_free(&early->arena);
    TRY(timeline_open_like(early, timeline, path->searched + timeline->lags));
    for (const int *input = responses->node; input < responses->node + responses->inputs; input++)
        for (int t = 0; t < path->searched; t++)
            timeline_set(early, t, *input, *timeline_at(timeline, t, *input));
    TRY(timeline_shift(early));
    TRY(go_back(path, early, early->dates));
    TRY(go_forth(path, early));
    TRY(date_carry(&path->date[early->dates - 1], path->carried));
    responses_correct(responses, timeline, path->date, path->searched, path->carried);
    responses_sum(responses, timeline, responses->read);
    return OK;
}

/* The steady state stands in for date 1, with that date's V. */
static Status step_back_to_start(Path *path, Arena *scratch) {
    Engine *first = path->ends.first;
    Handover *handover = first->solution.handover;
    const Handover steady = *handover;
    double *moved;
    int64_t numbers = news_numbers(&path->responses.jacobian.news);
    NEW(scratch, moved, numbers, first->log);
    TRY(responses_add_values(&path->responses, &path->timeline,
                             memcpy(moved, steady.iterate, (size_t)numbers * sizeof *moved)));
    handover->iterate = moved;
    for (int t = path->timeline.dates - 1; t > 0; t--)
        handover->offset = offset_today(&path->date[t].instance, first->plan->reward_offset, handover->offset);
    Status status = date_choose(path->date, path->timeline.override, path->timeline.dating, first);
    *handover = steady;
    return status;
}

/* After a brief pass, date 0 answers the V that date 1 then had. */
static Status populate_start(Path *path) {
    const Timeline *timeline = &path->timeline;
    Arena scratch = {0};
    Status status = path_is_summed(path)
                        ? step_back_to_start(path, &scratch)
                        : date_choose(path->date, timeline->override, timeline->dating, path->date + 1);
    arena_free(&scratch);
    TRY(status);
    TRY(date_carry(path->ends.first, path->carried));
    return date_populate(path->date, path->carried);
}

/* The dates of a brief pass keep their agents for the sake of warnings. */
Status path_fill_dates(Path *path) {
    Timeline *timeline = &path->timeline;
    responses_sum(&path->responses, timeline, path->responses.outputs);
    for (int t = timeline->dates - 1; t >= 0; t--) {
        Engine *date = &path->date[t];
        TRY(date_blame(timeline->log,
                       !t                   ? populate_start(path)
                       : t < path->searched ? date_renumber(date, timeline->override, &timeline->dating[t])
                                            : date_without_agents(date, timeline->override, &timeline->dating[t]),
                       t));
        date_assume(date, path->responses.mean + t, timeline->dates);
    }
    return OK;
}

/* What the last steady state leaves of a condition is its own error, which no path should chase. */
static Status find_residuals(Path *path) {
    const System *system = &path->system;
    const Timeline *timeline = &path->timeline;
    path->error = 0;
    for (int u = 0, row = 0; u < system->unknowns; u++)
        for (int t = 0; t < timeline->dates; t++, row++) {
            path->residual[row] = timeline->condition[(int64_t)system->unknown[u] * timeline->dates + t] -
                                  path->ends.last->solution.residual[system->unknown[u]];
            if (!isfinite(path->residual[row]))
                return FAIL(timeline->log, UNCONVERGED, "the condition of %s is %s in period %d", system->name[u],
                            word_number(path->residual[row]).s, t);
            if (fabs(path->residual[row]) > path->error * system->size[u])
                path->error = fabs(path->residual[row]) / system->size[u], path->worst = row;
        }
    return OK;
}

void path_set_unknowns(Path *path) {
    const System *system = &path->system;
    for (int u = 0, row = 0; u < system->unknowns; u++)
        for (int t = 0; t < path->timeline.dates; t++)
            timeline_set(&path->timeline, t, system->node[u], system->unit[u] * path->unknown[row++]);
}

static Status pass(Path *path, int unmoved) {
    Timeline *timeline = &path->timeline;
    path_set_unknowns(path);
    TRY(timeline_shift(timeline));
    if (path_is_summed(path)) {
        responses_sum(&path->responses, timeline, path->responses.read);
    } else if (!path_is_whole(path)) {
        TRY(go_briefly(path));
    } else {
        TRY(go_back(path, timeline, unmoved));
        TRY(go_forth(path, timeline));
    }
    TRY(timeline_conclude(timeline));
    return find_residuals(path);
}

Status path_pass(Path *path, int unmoved) {
    Monitor *monitor = &path->ends.first->monitor;
    Log *log = path->timeline.log;
    size_t warnings = log->warnings.length;
    monitor->progress = (Progress){"path", path->passes += !path_is_summed(path), path->error, NAN, NULL};
    Status status = pass(path, unmoved);
    text_truncate(&log->warnings, warnings); /* each date repeats the steady state's */
    if (status != OK || !path->system.unknowns || path_is_summed(path))
        return status;
    Text note = {0};
    text_printf(&note, "the condition of %s is %.3g in period %d",
                path->system.name[path->worst / path->timeline.dates], path->residual[path->worst],
                path->worst % path->timeline.dates);
    if (!path_is_whole(path))
        text_printf(&note, " (a brief pass, of %d periods)", path->searched);
    Monitor finished = {
        monitor->keep_going, monitor->context, {"path", path->passes, path->error, NAN, text_string(&note)}};
    status = monitor_poll(&finished);
    text_free(&note);
    return status;
}
