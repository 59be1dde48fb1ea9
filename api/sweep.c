/* A sweep's plan and its books: which runs there are, which are done, and the files at the end. */
#include "api/sweep.h"

#include "output/rows.h"
#include "output/sweep/merge.h"
#include "solver/base/draft.h"
#include "solver/base/fingerprint.h"
#include "solver/base/host.h"
#include "solver/solve/footprint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLED_RUNS = 16 };

bellman_sweep *bellman_sweep_create(bellman_solver *solver) {
    bellman_sweep *sweep = malloc(sizeof *sweep);
    if (sweep)
        *sweep = (bellman_sweep){.solver = solver, .shape = {.shards = 1}, .mutex = BRIEF_MUTEX};
    return sweep;
}

void bellman_sweep_destroy(bellman_sweep *sweep) {
    if (!sweep)
        return;
    journal_close(&sweep->journal, false);
    estimate_free(sweep);
    layout_free(&sweep->layout);
    points_free(&sweep->points);
    log_free(&sweep->book_log);
    arena_free(&sweep->arena);
    free(sweep);
}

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
    bool keep = !strcmp(name, "keep"), output = !strcmp(name, "output");
    int index;
    if (sweep->estimating && !output && strcmp(name, "csv") != 0 && strcmp(name, "resume") != 0)
        return estimate_set_option(sweep, name, value);
    if (!strcmp(name, "vary") || !strcmp(name, "points"))
        return add_points(sweep, *name == 'p', value);
    if (!strcmp(name, "shard"))
        return set_shard(sweep, value);
    if (output || !strcmp(name, "csv"))
        return (*(output ? &sweep->output : &sweep->csv) = arena_printf(&sweep->arena, "%s", value))
                   ? OK
                   : OUT_OF_MEMORY(log);
    if (!keep && strcmp(name, "resume") != 0)
        return FAIL(log, BAD_INPUT, "a sweep has no option called %s", name);
    TRY(option_word(name, value, keep ? "summary|all" : "no|yes", &index, log));
    *(keep ? &sweep->shape.keep_all : &sweep->resume) = index;
    return OK;
}

bellman_status bellman_sweep_set_option(bellman_sweep *sweep, const char *name, const char *value) {
    API_CALL(sweep->solver, set_option(sweep, name, value));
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

static Hash hash_settings(const bellman_sweep *sweep, Hash seed) {
    const bellman_solver *solver = sweep->solver;
    const Options *options = &solver->options;
    int64_t settings[] = {options->textbook,       options->exhaustive,        options->blas,        options->single,
                          options->max_iterations, solver->model.distribution, sweep->shape.keep_all};
    seed = fingerprint_bytes(seed, settings, sizeof settings);
    return fingerprint_bytes(seed, text_string(&solver->model_json), solver->model_json.length);
}

static Status name_sweep(bellman_sweep *sweep, Hash *fingerprint) {
    const bellman_solver *solver = sweep->solver;
    *fingerprint = points_hash(&sweep->points, hash_settings(sweep, (Hash){0}));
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

static Status plan_runs(bellman_sweep *sweep, Instance *typical, Log *quiet, Hash *fingerprint) {
    bellman_solver *solver = sweep->solver;
    SweepShape *shape = &sweep->shape;
    shape->total = sweep->points.runs;
    shape->first = shape->total * shape->shard / shape->shards;
    shape->count = shape->total * (shape->shard + 1) / shape->shards - shape->first;
    TRY(survey_runs(sweep, typical, quiet));
    TRY(name_sweep(sweep, fingerprint));
    return layout_of_sweep(&sweep->layout, typical, &solver->options, shape, text_string(&solver->model_json),
                           &solver->log);
}

static Status plan_with(bellman_sweep *sweep, Instance *typical, Log *quiet) {
    bellman_solver *solver = sweep->solver;
    const SweepShape *shape = &sweep->shape;
    Hash fingerprint;
    TRY(sweep->estimating ? estimate_plan(sweep, typical, &fingerprint)
                          : plan_runs(sweep, typical, quiet, &fingerprint));
    TRY(journal_plan(&sweep->journal, &sweep->layout,
                     sweep->estimating ? hash_settings(sweep, fingerprint) : fingerprint, shape->first,
                     sweep->estimating ? MOST_RUNS : shape->count, &solver->log));
    solver->account.fingerprint = hash_word(sweep->journal.fingerprint);
    sweep->journal.work = sweep->estimating ? "estimation" : sweep->journal.work;
    Footprint bytes = footprint(typical, &solver->options);
    sweep->states = instance_points(typical, USES_TODAY);
    sweep->run_bytes = bytes.backend;
    sweep->run_host_bytes = bytes.host + (double)sweep->journal.record_bytes;
    TRY(host_require(3 * (double)sweep->journal.record_bytes, "a run's arrays", &solver->log));
    if (!(sweep->record = arena_alloc(&sweep->arena, 1, sweep->journal.record_bytes)))
        return OUT_OF_MEMORY(&solver->log);
    typical->log = &solver->log;
    return solver_choose_backend(solver, typical, (double)shape->total);
}

static Status plan(bellman_sweep *sweep) {
    bellman_solver *solver = sweep->solver;
    if (!sweep->points.columns && !sweep->estimating)
        return FAIL(&solver->log, BAD_INPUT, "a sweep needs --vary NAME=SPEC or --points TABLE.csv");
    if (sweep->layout.count)
        return FAIL(&solver->log, BAD_INPUT, "a sweep runs once; create another");
    if (solver->init.length)
        return FAIL(&solver->log, BAD_INPUT,
                    "--init does not apply to a sweep or an estimation, whose runs are independent");
    Instance typical = {0};
    Log quiet = {0};
    sweep->start = host_seconds();
    Status status = plan_with(sweep, &typical, &quiet);
    instance_free(&typical);
    log_free(&quiet);
    sweep->start = host_seconds();
    sweep->cursor = sweep->shape.first;
    return status;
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

static Status begin(bellman_sweep *sweep) {
    Log *log = &sweep->solver->log;
    if (sweep->resume && !sweep->output)
        return FAIL(log, BAD_INPUT, "--resume needs a result to go on with, but none is to be written");
    TRY(plan(sweep));
    const char *path = sweep->output ? arena_printf(&sweep->arena, "%s.journal", sweep->output) : NULL;
    if (sweep->output && !path)
        return OUT_OF_MEMORY(log);
    if (sweep->resume && sweep->output && access(path, F_OK) && !access(sweep->output, F_OK)) {
        Reader reader;
        Status status = (sweep->estimating ? estimate_may_replace : adopt_result)(sweep, &reader);
        reader_close(&reader);
        if (status != OK || sweep->complete)
            return status;
    }
    sweep->journal.on_gpu = sweep->solver->account.on_gpu;
    return path || (sweep->csv && !sweep->estimating) ? journal_open(&sweep->journal, path, sweep->resume, log) : OK;
}

bellman_status bellman_sweep_begin(bellman_sweep *sweep) { API_CALL(sweep->solver, begin(sweep)); }
bellman_status bellman_sweep_join(bellman_sweep *sweep) { API_CALL(sweep->solver, plan(sweep)); }
size_t bellman_sweep_record_size(const bellman_sweep *sweep) { return sweep->journal.record_bytes; }

bool sweep_keep_going(bellman_sweep *sweep) {
    if (!sweep->solver->callback || host_seconds() < sweep->last_report + 0.02 || pthread_mutex_trylock(&sweep->mutex))
        return !sweep->cancelled;
    double now = host_seconds();

    int64_t done = sweep->stored + sweep->solver->account.resumed;
    double left =
        sweep->stored ? (now - sweep->start) * (double)(sweep->shape.count - done) / (double)sweep->stored : NAN;
    sweep->last_report = now;
    bellman_progress progress = sweep->estimating
                                    ? estimate_progress(sweep)
                                    : (bellman_progress){"sweep", done, sweep->shape.count, NAN, left, NULL};
    if (!solver_report(sweep->solver, &progress))
        sweep->cancelled = true;
    pthread_mutex_unlock(&sweep->mutex);
    return !sweep->cancelled;
}

/* A run that the machine could not take is tried again, since this may be another machine. */
static bool was_finished(bellman_sweep *sweep, int64_t run) {
    const RecordHead *head = sweep->record;
    if (!sweep->resume || sweep->journal.file < 0 ||
        (sweep->book_status = journal_read(&sweep->journal, run, 1, sweep->record, &sweep->book_log)) != OK)
        return false;
    if (!record_is_whole(&sweep->journal, head) || head->run != run || head->status == MACHINE_FAULT ||
        (sweep->estimating && !estimate_note(sweep, head)))
        return false;
    sweep->solver->account.resumed++;
    sweep->solver->account.failed += head->status != OK;
    return true;
}

int64_t bellman_sweep_claim(bellman_sweep *sweep) {
    int64_t run = -1;
    pthread_mutex_lock(&sweep->mutex);
    while (run < 0 && !sweep->complete && !sweep->cancelled && sweep->book_status == OK &&
           sweep->cursor < sweep->shape.first + sweep->shape.count) {
        run = was_finished(sweep, sweep->cursor) ? -1 : sweep->cursor;
        sweep->cursor++;
    }
    pthread_mutex_unlock(&sweep->mutex);
    return run;
}

bellman_status bellman_sweep_store(bellman_sweep *sweep, const void *record) {
    bool whole = record_is_whole(&sweep->journal, record);
    pthread_mutex_lock(&sweep->mutex);
    whole = whole && (!sweep->estimating || estimate_note(sweep, record));
    if (sweep->book_status == OK)
        sweep->book_status =
            whole && sweep->journal.file < 0 ? OK
            : whole                          ? journal_write(&sweep->journal, record, &sweep->book_log)
                                             : FAIL(&sweep->book_log, BAD_INPUT,
                                                    "a run came from another model or other options; every process must read the same files");
    Status status = sweep->book_status;
    sweep->stored += status == OK;
    sweep->solver->account.failed += status == OK && ((const RecordHead *)record)->status != OK;
    pthread_mutex_unlock(&sweep->mutex);
    return (bellman_status)(status == OK && !sweep_keep_going(sweep) ? CANCELLED : status);
}

void sweep_override(const bellman_sweep *sweep, int64_t run, double *override) {
    if (sweep->estimating)
        estimate_override(sweep, run, override);
    else
        points_override(&sweep->points, &sweep->solver->model, run, override);
}

bellman_status bellman_sweep_work(bellman_sweep *sweep, const bellman_exchange *exchange) {
    API_CALL(sweep->solver, sweep_work(sweep, exchange));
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
    int64_t done = sweep->stored + account->resumed;
    account->solve_seconds = host_seconds() - sweep->start - account->gpu.setup_seconds;
    if (sweep->book_status != OK)
        return FAIL(log, sweep->book_status, "%.*s", (int)strcspn(log_errors(&sweep->book_log), "\n"),
                    log_errors(&sweep->book_log));
    if (sweep->estimating)
        return estimate_finish(sweep);
    if (done < sweep->shape.count)
        return FAIL(log, CANCELLED, "stopped after %s of %s runs%s", word_count((double)done).s,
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

bellman_status bellman_sweep_finish(bellman_sweep *sweep) { API_CALL(sweep->solver, finish(sweep)); }

static Status run(bellman_sweep *sweep) {
    TRY(begin(sweep));
    const double *round;
    for (int64_t length = 1; length;) {
        TRY(sweep_work(sweep, NULL));
        TRY(estimate_next_round(sweep, &round, &length));
    }
    return finish(sweep);
}

bellman_status bellman_sweep_run(bellman_sweep *sweep) { API_CALL(sweep->solver, run(sweep)); }
