/* What a solved path reports beyond its conditions. */
#include "solver/solve/distribution/moments.h"
#include "solver/solve/path/path.h"
#include "solver/solve/warnings.h"

#include <stdio.h>

/* The last period is far from the last steady state if its gap is the first share of the path's largest, or the second
 * of the level. Gaps under the next two shares of the level are noise: of smooth policies, and of those that step. */
static const double FAR_OF_PEAK = 1e-2, FAR_OF_LEVEL = 2e-3, NOISE = 1e-6, STEP_NOISE = 5e-3;

/* Says how many warnings there are. */
static Status inspect(Engine *date, int *count) {
    size_t before = date->log->warnings.length;
    instance_set_period(&date->instance, 0);
    if (date_has_agents(date)) {
        warn_of_ends(date);
        TRY(warn_of_laws(date));
    }
    instance_set_period(&date->instance, 0);
    TRY(moments_keep(date));
    *count = 0;
    for (size_t i = before; i < date->log->warnings.length; i++)
        *count += date->log->warnings.data[i] == '\n';
    return OK;
}

/* Only a date that has more warnings than the steady states, and the dates before it, gives them. */
static Status inspect_dates(Path *path, int described) {
    Log *log = path->timeline.log;
    size_t before = log->warnings.length;
    int most, count;
    TRY(inspect(path->ends.first, &most));
    TRY(inspect(path->ends.last, &count));
    for (int t = 0; t < path->timeline.dates; t++) {
        char place[32];
        most = (int)fmax(most, count);
        if (t < described)
            TRY(engine_describe(&path->date[t]));
        text_truncate(&log->warnings, before);
        TRY(inspect(&path->date[t], &count));
        TRY(date_rest(&path->date[t]));
        snprintf(place, sizeof place, "in period %d", t);
        if (count > most) {
            log_place_warnings(log, before, place);
            before = log->warnings.length;
        }
    }
    text_truncate(&log->warnings, before);
    return OK;
}

typedef struct {
    const Path *path;
    double magnified;
    double *series; /* by date, and then in the last steady state */
    const char *name;
    double excess, own, last; /* of the widest gap so far; the first is how many times too far it is */
} Gaps;

static void measure_gap(Gaps *gaps, const char *name, double first, double unit) {
    int dates = gaps->path->timeline.dates;
    double *series = gaps->series, peak = 0;
    for (int t = dates; t >= 0; t--) {
        series[t] = first + gaps->magnified * (series[t] - first);
        peak = fmax(peak, fabs(series[t] - series[dates]));
    }
    double gap = fabs(series[dates - 1] - series[dates]);
    double far = fmax(fmin(FAR_OF_PEAK * peak, FAR_OF_LEVEL * fmax(unit, peak)),
                      (date_is_smooth(gaps->path->ends.first) ? NOISE : STEP_NOISE) * unit);
    if (gap > gaps->excess * far)
        gaps->name = name, gaps->excess = gap / far, gaps->own = series[dates - 1], gaps->last = series[dates];
}

static Status warn_if_short(Path *path, double magnified) {
    const Timeline *timeline = &path->timeline;
    const System *system = &path->system;
    Engine *first = path->ends.first, *last = path->ends.last;
    int dates = timeline->dates;
    Gaps gaps = {path, magnified, .excess = 1};
    NEW(&path->arena, gaps.series, dates + 1, timeline->log);
    for (int a = 0; a < timeline->model->aggregates; a++) {
        double unit;
        TRY(date_weigh(last, &(Node){.op = OP_AGGREGATE, .index = a}, path->carried, &unit));
        for (int t = 0; t <= dates; t++)
            gaps.series[t] = (t < dates ? &path->date[t] : last)->instance.mean[a];
        measure_gap(&gaps, timeline->model->aggregate[a].name, first->instance.mean[a], unit);
    }
    for (int u = 0; u < system->unknowns; u++) {
        for (int t = 0; t <= dates; t++)
            gaps.series[t] = *timeline_at(timeline, t, system->node[u]);
        measure_gap(&gaps, system->name[u], first->instance.scalar[system->node[u]], system->unit[u]);
    }
    if (gaps.name)
        log_warning(timeline->log,
                    "the path has not come near the last steady state by period %d: %s is %.6g there, against %.6g; "
                    "%s",
                    dates - 1, gaps.name, gaps.own, gaps.last,
                    system->doubt ? "more periods may not help" : "give it more periods");
    return OK;
}

Status path_conclude(Path *path, int described, double magnified) {
    Timeline *timeline = &path->timeline;
    if (path->ends.flat)
        return OK;
    for (int t = 0; t < timeline->dates && timeline->model->moments && path_is_whole(path); t++) {
        TRY(date_blame(timeline->log, moments_for_all(&path->date[t]), t));
        path_record(path, timeline, t);
    }
    TRY(timeline_conclude(timeline));
    for (int t = 0; t < timeline->dates; t++)
        for (int u = 0; u < timeline->model->unknowns; u++)
            path->date[t].solution.residual[u] = timeline->condition[(int64_t)u * timeline->dates + t];
    TRY(inspect_dates(path, described));
    return warn_if_short(path, magnified);
}
