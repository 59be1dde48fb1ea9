#include "solver/solve/path/system.h"

#include "solver/base/dense.h"
#include "solver/base/host.h"
#include "solver/solve/path/winding.h"

#include <string.h>

static const double STEP = 1e-5, SINGULAR = 1e-12;

typedef struct {
    System *system;
    Engine *rest;
    const Timeline *like;
    Timeline window;
    Responses *responses;
    Arena scratch;
    int outputs;  /* that the conditions read */
    double *band; /* [unknowns, then outputs][condition][date in the window, where they move at its leads] */
    int terms, middle;
    double *term;     /* as in winding.h */
    const double *by; /* [output][period][date], of one unknown */
} Assembly;

/* An unknown that rests at 0 takes its unit from its range. */
Status system_open(System *system, const Engine *first, int dates) {
    const Model *model = first->model;
    *system = (System){.dates = dates};
    for (int u = 0; u < model->unknowns; u++) {
        const Unknown *unknown = &model->unknown[u];
        Field own = model->parameter[unknown->parameter].field;
        double x = fabs(instance_value(&first->instance, own, NAN));
        double range =
            instance_value(&first->instance, unknown->max, NAN) - instance_value(&first->instance, unknown->min, NAN);
        if (unknown->calibrated)
            continue;
        system->unknown[system->unknowns] = u, system->node[system->unknowns] = own.node;
        system->name[system->unknowns] = model->parameter[unknown->parameter].name;
        system->unit[system->unknowns++] = x < 1e-6 * range ? range / 10 : fmax(x, fmin(range / 10, 0.01));
    }
    if (system->unknowns * dates > MOST_PATH_UNKNOWNS)
        return FAIL(first->log, BAD_INPUT,
                    "%s: path.periods: %d unknowns in each of %d periods are too many; the limit is %d in all",
                    model->source, system->unknowns, dates, MOST_PATH_UNKNOWNS);
    return OK;
}

static double *band_of(const Assembly *job, int variable, int u) {
    return job->band + ((int64_t)variable * job->system->unknowns + u) * job->window.dates;
}

static Status find_band(Assembly *job, int variable, int node, double unit) {
    System *system = job->system;
    Timeline *window = &job->window;
    for (int sign = 1; sign >= -1; sign -= 2) {
        timeline_rest_like(window, job->like);
        window->dating[window->leads].nudged = node, window->dating[window->leads].nudge = sign * STEP * unit;
        TRY(timeline_shift(window));
        TRY(timeline_conclude(window));
        for (int u = 0; u < system->unknowns; u++)
            for (int date = 0; date < window->dates; date++) {
                double *slope = band_of(job, variable, u) + date;
                double own = window->condition[system->unknown[u] * window->dates + date];
                *slope = sign > 0 ? own : (*slope - own) / (2 * STEP * unit);
                system->size[u] += sign > 0 ? 0 : fabs(*slope) * unit;
            }
    }
    return OK;
}

/* Adds what follows from a variable that is higher by `amount` at so many dates from `first` on. */
static void add_band(const Assembly *job, int variable, int first, int count, const double *amount, double *column) {
    const System *system = job->system;
    for (int u = 0; u < system->unknowns; u++, column += system->dates)
        for (int date = 0, start = first - job->window.leads; date < job->window.dates; date++, start++) {
            double slope = band_of(job, variable, u)[date] / system->size[u];
            for (int64_t i = greatest(-start, 0); i < least(count, system->dates - start) && slope != 0; i++)
                column[start + i] += amount[i] * slope;
        }
}

static Status find_reach(Assembly *job, int v) {
    System *system = job->system;
    int delay = job->window.lags;
    for (int u = 0; u < system->unknowns; u++)
        for (int date = 0; date < job->window.dates; date++)
            if (band_of(job, v, u)[date] != 0)
                delay = (int)fmax(fmin(delay, date - job->window.leads), 0);
    if (job->outputs)
        TRY(news_delay(&job->responses->jacobian.news, delay, &delay));
    system->reach[v] = (int)fmax(system->dates - delay, 0);
    return OK;
}

/* Far from period 0 a derivative depends only on the distance between its dates, so the last row and column are taken.
 */
static void add_terms(const Assembly *job, int v) {
    const System *system = job->system;
    int64_t last = system->dates - 1, dates = system->dates;
    for (int u = 0; u < system->unknowns; u++)
        for (int date = 0; date < job->window.dates; date++) {
            double *term = job->term + ((int64_t)v * system->unknowns + u) * job->terms + last + date;
            double scale = system->unit[v] / system->size[u];
            *term += scale * band_of(job, v, u)[date];
            for (int64_t o = 0; o < job->outputs; o++)
                for (int64_t k = -last; k <= last; k++)
                    term[k] += scale * band_of(job, system->unknowns + (int)o, u)[date] *
                               job->by[(o * dates + last + least(k, 0)) * dates + last + least(-k, 0)];
        }
}

static Status add_columns(Assembly *job, int v) {
    const Model *model = job->rest->model;
    System *system = job->system;
    int64_t dates = system->dates, rows = system->unknowns * dates;
    if (job->outputs)
        TRY(responses_add(job->responses, &model->parameter[model->unknown[system->unknown[v]].parameter], &job->by));
    TRY(find_reach(job, v));
    add_terms(job, v);
    for (int s = 0; s < system->reach[v]; s++) {
        double *column = system->factors + system->columns * rows, most = 0;
        add_band(job, v, s, 1, &(double){1}, column);
        for (int o = 0; o < job->outputs; o++) {
            for (int t = 0; t < dates; t++)
                system->spare[t] = job->by[(o * dates + t) * dates + s];
            add_band(job, system->unknowns + o, 0, (int)dates, system->spare, column);
        }
        for (int64_t row = 0; row < rows; row++)
            most = larger(fabs(column[row]), most);
        for (int64_t row = 0; row < rows && most > 0; row++)
            column[row] /= most;
        system->scale[system->columns++] = most * system->unit[v];
    }
    return OK;
}

/* An unknown that acts late has as many conditions to spare, which the first steady state meets. */
static Status judge(Assembly *job) {
    System *system = job->system;
    double winding = NAN;
    if (date_is_smooth(job->rest))
        TRY(winding_find(system->unknowns, job->terms, job->middle, job->term, &job->scratch, job->rest->log,
                         &winding));
    system->doubt =
        winding < 0 ? "near the steady state the model seems to have many paths, as under a passive Taylor rule, so "
                      "which one is found turns on the number of periods"
        : winding > system->unknowns * system->dates - system->columns
            ? "near the steady state the model seems explosive, as where nothing holds a debt in check, or a goods "
              "market stands in for an asset market; errors then grow along the path"
            : NULL;
    return OK;
}

static Status factor(System *system, const Engine *rest) {
    int rows = system->unknowns * system->dates;
    for (int done = 0; done < system->columns;) {
        done = dense_factor(rest->backend->pool, rows, system->columns, system->factors, system->pivot, done);
        TRY(monitor_poll(&(rest->first ? rest->first : rest)->monitor));
    }
    const double *diagonal = system->factors;
    for (int v = 0; v < system->unknowns; v++)
        for (int s = 0; s < system->reach[v]; s++, diagonal += rows + 1)
            if (!(fabs(*diagonal) > SINGULAR))
                return FAIL(
                    rest->log, UNCONVERGED,
                    "no path was found: near the steady state, the conditions do not settle %s in period %d. One "
                    "of them may follow from the others, or be meant only for the steady state (then give it "
                    "\"calibrate\": true), or the model may have many paths",
                    system->name[v], s);
    return OK;
}

static Status assemble(Assembly *job) {
    System *system = job->system;
    Log *log = job->rest->log;
    int64_t dates = system->dates, rows = system->unknowns * dates;
    const Output *output = job->responses->output;
    TRY(dense_open(log));
    TRY(host_require(8 * (double)(rows * rows), "the path's Jacobian", log));
    TRY(timeline_open_like(&job->window, job->like, job->like->leads + job->like->lags + 1));
    NEW(&job->scratch, job->band, (int64_t)(system->unknowns + job->outputs) * system->unknowns * job->window.dates,
        log);
    job->terms = 2 * system->dates + job->window.dates - 2, job->middle = system->dates - 1 + job->window.leads;
    NEW(&job->scratch, job->term, (int64_t)system->unknowns * system->unknowns * job->terms, log);
    NEW_SOON(job->rest->backend->pool, &system->arena, system->factors, rows * rows, log);
    NEW(&system->arena, system->scale, rows, log);
    NEW(&system->arena, system->spare, rows, log);
    NEW(&system->arena, system->pivot, rows, log);
    for (int v = 0; v < system->unknowns; v++)
        TRY(find_band(job, v, system->node[v], system->unit[v]));
    for (int o = 0; o < job->outputs; o++)
        TRY(find_band(job, system->unknowns + o, (int)(output[o].node - job->rest->model->graph.node), output[o].unit));
    for (int u = 0; u < system->unknowns; u++) {
        if (!isfinite(system->size[u]))
            return FAIL(log, UNCONVERGED,
                        "no path was found: the condition of %s has no derivative in the steady state",
                        system->name[u]);
        system->size[u] = system->size[u] > 0 ? system->size[u] : 1;
    }
    for (int v = 0; v < system->unknowns; v++)
        TRY(add_columns(job, v));
    TRY(judge(job));
    return factor(system, job->rest);
}

Status system_find(System *system, Engine *rest, const Timeline *like, Responses *responses) {
    Assembly job = {system, rest, like, .responses = responses, .outputs = responses->read};
    arena_free(&system->arena);
    memset(system->size, 0, sizeof system->size);
    system->columns = 0;
    Status status = assemble(&job);
    arena_free(&job.window.arena);
    arena_free(&job.scratch);
    return status;
}

void system_solve(const System *system, const double *conditions, double *move) {
    int rows = system->unknowns * system->dates;
    for (int row = 0; row < rows; row++)
        system->spare[row] = conditions[row] / system->size[row / system->dates];
    dense_solve(rows, system->columns, system->factors, system->pivot, system->spare);
    for (int v = 0, column = 0; v < system->unknowns; v++)
        for (int s = 0; s < system->dates; s++, column += s <= system->reach[v])
            *move++ = s < system->reach[v] ? system->spare[column] / system->scale[column] : 0;
}

bool system_spares(const System *system, int row) {
    for (int i = 0; i < system->columns; i++)
        row = row == i ? system->pivot[i] - 1 : row == system->pivot[i] - 1 ? i : row;
    return row >= system->columns;
}
