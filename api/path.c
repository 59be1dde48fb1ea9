/* Transition paths and Jacobians. */
#include "api/solver.h"

#include "config/normal.h"
#include "config/number.h"
#include "output/dated.h"
#include "output/rows.h"
#include "solver/base/dense.h"
#include "solver/expr/spelling.h"
#include "solver/solve/path/jacobian.h"
#include "solver/solve/path/steps.h"

#include <string.h>

enum { MOST_INPUTS = 1000 };

static Status change(bellman_solver *solver, const char *name, const char *value) {
    TRY(solver_need_model(solver));
    solver->reuse.possible = false;
    return config_change(solver->config, name, value, &solver->log);
}

bellman_status bellman_change(bellman_solver *solver, const char *name, const char *value) {
    API_CALL(solver, change(solver, name, value));
}

static Status load(bellman_solver *solver, int64_t periods, const char *kind) {
    TRY(solver_need_model(solver));
    if (periods < 0 || periods > MOST_DATES)
        return FAIL(&solver->log, BAD_INPUT, "periods: must be a whole number from 1 to %d", MOST_DATES);
    solver->reuse.possible &= !periods;
    if (periods)
        TRY(config_set_periods(solver->config, periods, &solver->log));
    TRY(solver_load_model(solver, true));
    solver->account.kind = kind;
    return OK;
}

/* Both are differences of nearly equal solutions. A failure leaves no result. */
static Status run(bellman_solver *solver, Job *job, void *context) {
    bool single = solver->options.single;
    if (single)
        log_warning(&solver->log, "a %s needs double precision, so that is used", solver->account.kind);
    solver->options.single = false;
    Status status = solver_run(solver, job, context);
    solver->options.single = single;
    if (status != OK)
        layout_free(&solver->layout);
    return status;
}

typedef struct {
    bool linear, keep_all;
    Path path;
    Dated dated;
} PathJob;

static Status find_deviation(PathJob *job, int described) {
    double share[2];
    TRY(path_small_shares(&job->path, share));
    for (int side = 1; side >= 0; side--) /* the warnings that stay are of the way that the change goes */
        if (share[side] != 0) {
            TRY(path_solve_small(&job->path, share[side], !job->keep_all));
            TRY(path_conclude(&job->path, described, 1 / fabs(share[side])));
            TRY(dated_add(&job->dated, (side ? -1 : 1) / (share[0] - share[1])));
        }
    return OK;
}

static Status find_path(bellman_solver *solver, void *context) {
    PathJob *job = context;
    TRY(path_open(&job->path, &solver->engine, solver->reuse.override, !job->linear || job->keep_all));
    TRY(dated_open(&job->dated, &solver->layout, &job->path, job->keep_all, text_string(&solver->model_json)));
    int described = job->keep_all ? job->path.timeline.dates : 1;
    if (job->linear) {
        TRY(find_deviation(job, described));
    } else {
        TRY(path_solve(&job->path, !job->keep_all));
        TRY(path_conclude(&job->path, described, 1));
        TRY(dated_take(&job->dated));
    }
    TRY(solver_keep_warnings(solver));
    dated_finish(&job->dated, job->linear, text_string(&solver->result_warnings));
    return OK;
}

static Status path(bellman_solver *solver, int64_t periods, bool linear, bool keep_all) {
    PathJob job = {linear, .keep_all = keep_all};
    TRY(load(solver, periods, "path"));
    Status status = run(solver, find_path, &job);
    path_close(&job.path);
    return status;
}

bellman_status bellman_path(bellman_solver *solver, int64_t periods, int linear, int keep_all) {
    API_CALL(solver, path(solver, periods, linear, keep_all));
}

static Status save_table(bellman_solver *solver, const char *file) {
    if (!bellman_has_result(solver) || strcmp(solver->account.kind, "path") != 0)
        return FAIL(&solver->log, BAD_INPUT, "there is no path to write as a table");
    return layout_to_csv(&solver->layout, file, &solver->log);
}

bellman_status bellman_save_table(bellman_solver *solver, const char *file) {
    API_CALL(solver, save_table(solver, file));
}

typedef struct {
    int inputs, parameter[MOST_INPUTS];
    Timeline timeline;
    Jacobian jacobian;
} JacobianJob;

static Status read_input(bellman_solver *solver, JacobianJob *job, const char *name) {
    const Model *model = &solver->model;
    Span wanted = span_trim((Span){name, strlen(name)});
    Nearest nearest = {.text = wanted.text, .length = wanted.length};
    int p = model->parameters - 1;
    for (; p >= 0 && !same_name(model->parameter[p].name, wanted.text, wanted.length); p--)
        nearest_offer(&nearest, model->parameter[p].name);
    const char *fault = p < 0 ? "there is no such parameter"
                        : model->parameter[p].indexed
                            ? "it is a list; write its entries in terms of a parameter, and take that"
                            : NULL;
    for (int k = 0; k < job->inputs; k++)
        fault = job->parameter[k] == p ? "it is given twice" : fault;
    if (fault)
        return FAIL(&solver->log, BAD_INPUT, "%s: cannot take \"%s\" for an input: %s%s", model->source,
                    excerpt(wanted.text, wanted.length).s, fault, p < 0 ? nearest_suggestion(&nearest).s : "");
    job->parameter[job->inputs++] = p;
    return OK;
}

static Status find_jacobian(bellman_solver *solver, void *context) {
    JacobianJob *job = context;
    Engine *engine = &solver->engine;
    const Model *model = &solver->model;
    const char **warnings;
    double *numbers;
    Output *output;
    Node *node;
    TRY(ends_solve_first(engine, solver->reuse.override));
    int64_t dates = instance_dates(&engine->instance);
    TRY(layout_of_jacobian(&solver->layout, engine, job->parameter, job->inputs, text_string(&solver->model_json),
                           &numbers, &warnings));
    TRY(timeline_open(&job->timeline, &engine->instance, solver->reuse.override, (int)dates, false));
    timeline_rest(&job->timeline, &engine->instance, &engine->instance);
    NEW(&job->timeline.arena, output, model->aggregates, &solver->log);
    NEW(&job->timeline.arena, node, model->aggregates, &solver->log);
    for (int a = 0; a < model->aggregates; a++) { /* the graph has only those that an expression reads */
        node[a] = (Node){.op = OP_AGGREGATE, .index = a};
        output[a].node = &node[a];
    }
    engine->monitor.progress = (Progress){"jacobian", 0, NAN, NAN, NULL};
    TRY(jacobian_open(&job->jacobian, engine, &job->timeline, output, model->aggregates));
    for (int k = 0; k < job->inputs; k++)
        TRY(jacobian_by(&job->jacobian, &model->parameter[job->parameter[k]], numbers + k * dates * dates,
                        job->inputs * dates * dates));
    TRY(warn_of_steps(engine, job->parameter, job->inputs));
    TRY(solver_keep_warnings(solver));
    *warnings = text_string(&solver->result_warnings);
    return OK;
}

static Status jacobian(bellman_solver *solver, const char *const *inputs, int count, int64_t periods) {
    JacobianJob job = {0};
    TRY(load(solver, periods, "jacobian"));
    if (count < 1 || count > MOST_INPUTS)
        return FAIL(&solver->log, BAD_INPUT, "a Jacobian takes from 1 to %d inputs", MOST_INPUTS);
    if (!solver->model.aggregates)
        return FAIL(&solver->log, BAD_INPUT, "%s: a Jacobian is of the \"aggregates\", and the model has none",
                    solver->model.source);
    for (int k = 0; k < count; k++)
        TRY(read_input(solver, &job, inputs[k]));
    TRY(dense_open(&solver->log));
    Status status = run(solver, find_jacobian, &job);
    jacobian_close(&job.jacobian);
    arena_free(&job.timeline.arena);
    return status;
}

bellman_status bellman_jacobian(bellman_solver *solver, const char *const *inputs, int count, int64_t periods) {
    API_CALL(solver, jacobian(solver, inputs, count, periods));
}

static bool is_summarised(const bellman_solver *solver, const Column *column) {
    bool wanted = column->role == ROLE_AGGREGATE || column->role == ROLE_MOMENT;
    for (int u = 0; u < solver->model.unknowns; u++)
        wanted |= !strcmp(column->name, solver->model.parameter[solver->model.unknown[u].parameter].name);
    return wanted && column->rank == 1;
}

/* Each such column is followed by its two steady states. */
Status describe_dated(bellman_solver *solver) {
    const Layout *layout = &solver->layout;
    Text *text = &solver->text;
    if (strcmp(solver->account.kind, "path") != 0) {
        text_printf(text, "\njacobian  %lld outputs x %lld inputs x %lld periods x as many dates\n",
                    (long long)layout->column[0].shape[0], (long long)layout->column[1].shape[0],
                    (long long)layout->column[2].shape[0]);
        return OK;
    }
    double passes = bellman_number(solver, "iterations");
    text_printf(text, "\npath      %lld periods", (long long)layout->column->shape[0]);
    text_printf(text, passes > 0 ? ", after %.0f passes\n" : "\n", passes);
    for (int c = 0, shown = 0; c < layout->count; c++)
        if (is_summarised(solver, &layout->column[c]))
            text_printf(text, "%-10s%s: %.7g before, %.7g in period 0, %.7g after\n", shown++ ? "" : "moves",
                        layout->column[c].name, *layout->source[c + 1].list, *layout->source[c].list,
                        *layout->source[c + 2].list);
    return OK;
}
