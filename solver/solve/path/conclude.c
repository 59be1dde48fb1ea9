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
    warn_of_ends(date);
    TRY(warn_of_laws(date));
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
        TRY(period_rest(&path->date[t].period));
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
    const char *name;
    double excess, own, last; /* the first: how many times too far it is */
} Gap;

/* The series ends with the last steady state. A quantity that rests at 0 has no level of its own. */
static void measure_gap(const Path *path, const char *name, const double *series, double level, Gap *widest) {
    int dates = path->timeline.dates;
    double peak = 0, own = series[dates - 1], last = series[dates];
    for (int t = 0; t < dates; t++)
        peak = fmax(peak, fabs(series[t] - last));
    level = fmax(level, fmax(fabs(last), peak));
    double far = fmax(fmin(FAR_OF_PEAK * peak, FAR_OF_LEVEL * level),
                      (date_is_smooth(path->ends.first) ? NOISE : STEP_NOISE) * level);
    if (fabs(own - last) > widest->excess * far)
        *widest = (Gap){name, fabs(own - last) / far, own, last};
}

static Status warn_if_short(const Path *path, double magnified, Arena *scratch) {
    const Timeline *timeline = &path->timeline;
    const Model *model = timeline->model;
    int dates = timeline->dates;
    Gap widest = {.excess = 1};
    double *series;
    NEW(scratch, series, dates + 1, timeline->log);
    for (int k = 0; k < model->aggregates + path->system.unknowns; k++) {
        int u = k - model->aggregates;
        double first =
            u < 0 ? path->ends.first->instance.mean[k] : path->ends.first->instance.scalar[path->system.node[u]];
        for (int t = 0; t <= dates; t++) {
            double x = u < 0 ? (t < dates ? &path->date[t] : path->ends.last)->instance.mean[k]
                             : *timeline_at(timeline, t, path->system.node[u]);
            series[t] = first + magnified * (x - first);
        }
        measure_gap(path, u < 0 ? model->aggregate[k].name : path->system.name[u], series,
                    u < 0 ? 1e-3 : path->system.unit[u], &widest);
    }
    if (widest.name)
        log_warning(timeline->log,
                    "the path has not come near the last steady state by period %d: %s is %.6g there, against %.6g; "
                    "give it more periods",
                    dates - 1, widest.name, widest.own, widest.last);
    return OK;
}

Status path_conclude(Path *path, int described, double magnified) {
    Timeline *timeline = &path->timeline;
    if (path->ends.flat)
        return OK;
    for (int t = 0; t < timeline->dates && timeline->model->moments; t++) {
        TRY(date_blame(timeline->log, moments_for_all(&path->date[t]), t));
        path_record(path, t);
    }
    TRY(timeline_conclude(timeline));
    for (int t = 0; t < timeline->dates; t++)
        for (int u = 0; u < timeline->model->unknowns; u++)
            path->date[t].solution.residual[u] = timeline->condition[(int64_t)u * timeline->dates + t];
    TRY(inspect_dates(path, described));
    return warn_if_short(path, magnified, &path->arena);
}
