/* A sweep of points that the user lists: which runs there are, and the files at the end. */
#include "api/sweep.h"

#include "output/rows.h"
#include "output/sweep/merge.h"
#include "solver/base/draft.h"
#include "solver/base/host.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLED_RUNS = 16 };

static Status set_shard(bellman_sweep *sweep, const char *value) {
    char *slash, *end;
    long index = strtol(value, &slash, 10), count = *slash == '/' ? strtol(slash + 1, &end, 10) : 0;
    if (slash == value || count < 1 || *end || count > MOST_RUNS || index < 0 || index >= count)
        return FAIL(&sweep->solver->log, BAD_INPUT, "--shard: must be I/N with I from 0 to N - 1, but is \"%s\"",
                    value);
    sweep->shape.shard = (int)index;
    sweep->shape.shards = (int)count;
    return OK;
}

static Status add_points(bellman_sweep *sweep, bool table, const char *value) {
    bellman_solver *solver = sweep->solver;
    if (sweep->from_table || (table && sweep->points.columns))
        return FAIL(&solver->log, BAD_INPUT, "a sweep takes either --vary or one --points, not both");
    if (!sweep->loaded)
        TRY(solver_load_model(solver, false));
    sweep->loaded = true;
    sweep->from_table = table;
    return (table ? points_read_file : points_vary)(&sweep->points, &solver->model, value, &solver->log);
}

static Status set_option(bellman_sweep *sweep, const char *name, const char *value) {
    Log *log = &sweep->solver->log;
    int index;
    if (!strcmp(name, "vary") || !strcmp(name, "points"))
        return add_points(sweep, *name == 'p', value);
    if (!strcmp(name, "shard"))
        return set_shard(sweep, value);
    if (strcmp(name, "keep") != 0)
        return FAIL(log, BAD_INPUT, "a sweep has no option called %s", name);
    TRY(option_word(name, value, "summary|all", &index, log));
    sweep->shape.keep_all = index;
    return OK;
}

static Status refuse_sizes(const Instance *typical, const Instance *other, Log *log) {
    for (int v = 0; v <= TOMORROW; v++) {
        double a = v < TOMORROW ? typical->points[v] : typical->horizon,
               b = v < TOMORROW ? other->points[v] : other->horizon;
        if (a != b)
            return FAIL(log, BAD_INPUT,
                        "--keep all needs the same sizes in every run, but the size of %s is %.0f in one and %.0f in "
                        "another; use --keep summary",
                        v < TOMORROW ? model_variable_name(typical->model, v) : "t", a, b);
    }
    return OK;
}

/* Finds the largest of a sample of the sound runs, or of all of them where the result's shape depends on it. Every
 * shard looks at the same runs, so all agree on the shape and the back end. */
static Status survey_runs(bellman_sweep *sweep, Instance *typical, Log *quiet) {
    const Model *model = &sweep->solver->model;
    Log *log = &sweep->solver->log;
    int64_t runs = sweep->points.runs;
    bool all = sweep->shape.keep_all || field_given(model->horizon);
    double *override;
    NEW(&sweep->arena, override, model->parameters + 1, log);
    for (int64_t run = 0; run < runs;
         run += all || !typical->model || run + 1 == runs ? 1 : 1 + (runs - run - 2) % (runs / SAMPLED_RUNS + 1)) {
        Instance instance;
        log_clear(quiet);
        points_override(&sweep->points, model, run, override);
        bool sound = instance_check(&instance, model, override, quiet) == OK;
        Status status = log_ran_out(quiet)                                 ? OUT_OF_MEMORY(log)
                        : sound && typical->model && sweep->shape.keep_all ? refuse_sizes(typical, &instance, log)
                                                                           : OK;
        sweep->shape.horizon =
            sound && instance.horizon > sweep->shape.horizon ? instance.horizon : sweep->shape.horizon;
        if (sound &&
            (!typical->model || instance_points(&instance, USES_TODAY) > instance_points(typical, USES_TODAY))) {
            instance_free(typical);
            *typical = instance;
        } else {
            instance_free(&instance);
        }
        TRY(status);
        if (run % 1024 == 1023 && !sweep_keep_going(sweep))
            return CANCELLED;
    }
    if (typical->model)
        return OK;
    /* Every run is bad. They are reported one by one if the file itself is sound. */
    TRY(instance_check(typical, model, NULL, log));
    sweep->shape.horizon = typical->horizon;
    return OK;
}

static Status name_sweep(bellman_sweep *sweep, Hash *fingerprint) {
    const bellman_solver *solver = sweep->solver;
    *fingerprint = points_hash(&sweep->points, sweep_hash_settings(sweep, (Hash){0}));
    const char *varied = "";
    for (int c = 0; c < sweep->points.columns && varied; c++) {
        int p = sweep->points.parameter[c];
        varied = arena_printf(&sweep->arena, "%s%s%s", varied, c ? " " : "",
                              p < solver->model.parameters ? solver->model.parameter[p].name : "tol");
    }
    sweep->shape.varied = varied;
    sweep->shape.fingerprint = arena_printf(&sweep->arena, "%s", hash_word(*fingerprint).s);
    return varied && sweep->shape.fingerprint ? OK : OUT_OF_MEMORY(&sweep->solver->log);
}

static Status plan(bellman_sweep *sweep, Instance *typical) {
    bellman_solver *solver = sweep->solver;
    SweepShape *shape = &sweep->shape;
    Hash fingerprint;
    Log quiet = {0};
    if (!sweep->points.columns)
        return FAIL(&solver->log, BAD_INPUT, "a sweep needs --vary NAME=SPEC or --points TABLE.csv");
    shape->total = sweep->points.runs;
    shape->first = shape->total * shape->shard / shape->shards;
    shape->count = shape->total * (shape->shard + 1) / shape->shards - shape->first;
    Status status = survey_runs(sweep, typical, &quiet);
    log_free(&quiet);
    typical->log = &solver->log;
    TRY(status);
    TRY(name_sweep(sweep, &fingerprint));
    TRY(layout_of_sweep(&sweep->layout, typical, &solver->options, shape, text_string(&solver->model_json),
                        &solver->log));
    sweep->needs_journal = sweep->csv;
    return journal_plan(&sweep->journal, &sweep->layout, fingerprint, shape->first, shape->count, &solver->log);
}

static Status adopt_result(bellman_sweep *sweep, Reader *reader) {
    Account *account = &sweep->solver->account;
    const char *fingerprint;
    double shard, shards;
    TRY(reader_open(reader, sweep->output, &sweep->solver->log));
    TRY(reader_need_kind(reader, "sweep"));
    TRY(reader_text(reader, "info_fingerprint", &fingerprint));
    TRY(reader_number(reader, "info_shard", &shard));
    TRY(reader_number(reader, "info_shards", &shards));
    if (strcmp(fingerprint, sweep->shape.fingerprint) != 0 || shard != sweep->shape.shard ||
        shards != sweep->shape.shards)
        return FAIL(
            reader->log, BAD_INPUT,
            "%s: cannot resume: the model, the points, the options or the shard have changed since it was written; "
            "run the sweep without --resume to replace it",
            reader->path);
    sweep->complete = true;
    return sweep_count_failures(reader, &account->resumed, &account->failed);
}

static void override(const bellman_sweep *sweep, int64_t run, double *values) {
    points_override(&sweep->points, &sweep->solver->model, run, values);
}

static bool note(bellman_sweep *sweep, const void *record) {
    (void)sweep, (void)record;
    return true;
}

static bellman_progress progress(const bellman_sweep *sweep) {
    int64_t done = sweep_done(sweep);
    double each = sweep->stored ? (host_seconds() - sweep->start) / (double)sweep->stored : NAN;
    return (bellman_progress){"sweep", done, sweep->shape.count, NAN, each * (double)(sweep->shape.count - done), NULL};
}

static Status write_csv(const bellman_sweep *sweep, const char *result) {
    Reader reader;
    Status status = reader_open(&reader, result, &sweep->solver->log);
    if (status == OK)
        status = sweep_to_csv(&reader, sweep->csv);
    reader_close(&reader);
    return status;
}

/* The table is drawn from the result file, so one is made for the moment even if none is wanted. */
static Status publish(bellman_sweep *sweep) {
    Log *log = &sweep->solver->log;
    Heading heading = solver_heading(sweep->solver, "sweep");
    Draft scratch;
    if (!sweep->output && !sweep->csv)
        return OK;
    if (!sweep->output)
        TRY(draft_begin(&scratch, sweep->csv, log));
    const char *result = sweep->output ? sweep->output : scratch.temporary;
    Status status = sweep->complete ? OK : journal_publish(&sweep->journal, &heading, result, log);
    if (status == OK && sweep->csv)
        status = write_csv(sweep, result);
    if (!sweep->output)
        unlink(result);
    return status;
}

static Status finish(bellman_sweep *sweep) {
    Account *account = &sweep->solver->account;
    Log *log = &sweep->solver->log;
    if (sweep_done(sweep) < sweep->shape.count)
        return FAIL(log, CANCELLED, "stopped after %s of %s runs%s", word_count((double)sweep_done(sweep)).s,
                    word_count((double)sweep->shape.count).s,
                    sweep->output ? "; the same command with --resume goes on from there" : "");
    TRY(publish(sweep));
    journal_close(&sweep->journal, true);
    account->is_sweep = true;
    account->runs = sweep->shape.count;
    if (account->failed)
        return FAIL(log, UNCONVERGED, "%s of %s runs failed; status and info_message in the result say which and why",
                    word_count((double)account->failed).s, word_count((double)account->runs).s);
    return OK;
}

const SweepKind SWEEP_OF_POINTS = {set_option, plan, adopt_result, override, note, progress, finish};
