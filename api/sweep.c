/* The books of a sweep or an estimation: which runs are done, and which comes next. */
#include "api/sweep.h"

#include "solver/base/fingerprint.h"
#include "solver/base/host.h"
#include "solver/solve/footprint.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bellman_sweep *bellman_sweep_create(bellman_solver *solver) {
    bellman_sweep *sweep = malloc(sizeof *sweep);
    if (sweep)
        *sweep =
            (bellman_sweep){.solver = solver, .kind = &SWEEP_OF_POINTS, .shape = {.shards = 1}, .mutex = BRIEF_MUTEX};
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

static Status set_option(bellman_sweep *sweep, const char *name, const char *value) {
    Log *log = &sweep->solver->log;
    bool output = !strcmp(name, "output");
    int index;
    if (output || !strcmp(name, "csv"))
        return (*(output ? &sweep->output : &sweep->csv) = arena_printf(&sweep->arena, "%s", value))
                   ? OK
                   : OUT_OF_MEMORY(log);
    if (strcmp(name, "resume") != 0)
        return sweep->kind->set_option(sweep, name, value);
    TRY(option_word(name, value, "no|yes", &index, log));
    sweep->resume = index;
    return OK;
}

bellman_status bellman_sweep_set_option(bellman_sweep *sweep, const char *name, const char *value) {
    API_CALL(sweep->solver, set_option(sweep, name, value));
}

Hash sweep_hash_settings(const bellman_sweep *sweep, Hash seed) {
    const bellman_solver *solver = sweep->solver;
    const Options *options = &solver->options;
    int64_t settings[] = {options->textbook,       options->exhaustive,        options->blas,        options->single,
                          options->max_iterations, solver->model.distribution, sweep->shape.keep_all};
    seed = fingerprint_bytes(seed, settings, sizeof settings);
    return fingerprint_bytes(seed, text_string(&solver->model_json), solver->model_json.length);
}

static Status plan_with(bellman_sweep *sweep, Instance *typical) {
    bellman_solver *solver = sweep->solver;
    TRY(sweep->kind->plan(sweep, typical));
    solver->account.fingerprint = hash_word(sweep->journal.fingerprint);
    Footprint bytes = footprint(typical, &solver->options);
    sweep->states = instance_points(typical, USES_TODAY);
    sweep->run_bytes = bytes.backend;
    sweep->run_host_bytes = bytes.host + (double)sweep->journal.record_bytes;
    TRY(host_require(3 * (double)sweep->journal.record_bytes, "a run's arrays", &solver->log));
    if (!(sweep->record = arena_alloc(&sweep->arena, 1, sweep->journal.record_bytes)))
        return OUT_OF_MEMORY(&solver->log);
    return solver_choose_backend(solver, typical, (double)sweep->shape.total);
}

static Status plan(bellman_sweep *sweep) {
    bellman_solver *solver = sweep->solver;
    if (sweep->layout.count)
        return FAIL(&solver->log, BAD_INPUT, "a sweep runs once; create another");
    if (solver->init.length)
        return FAIL(&solver->log, BAD_INPUT,
                    "--init does not apply to a sweep or an estimation, whose runs are independent");
    Instance typical = {0};
    sweep->start = host_seconds();
    Status status = plan_with(sweep, &typical);
    instance_free(&typical);
    sweep->start = host_seconds();
    sweep->cursor = sweep->shape.first;
    return status;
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
        Status status = sweep->kind->meet_result(sweep, &reader);
        reader_close(&reader);
        if (status != OK || sweep->complete)
            return status;
    }
    sweep->journal.on_gpu = sweep->solver->account.on_gpu;
    return path || sweep->needs_journal ? journal_open(&sweep->journal, path, sweep->resume, log) : OK;
}

bellman_status bellman_sweep_begin(bellman_sweep *sweep) { API_CALL(sweep->solver, begin(sweep)); }
bellman_status bellman_sweep_join(bellman_sweep *sweep) { API_CALL(sweep->solver, plan(sweep)); }
size_t bellman_sweep_record_size(const bellman_sweep *sweep) { return sweep->journal.record_bytes; }

bool sweep_keep_going(bellman_sweep *sweep) {
    if (!sweep->solver->callback || host_seconds() < sweep->last_report + 0.02 || pthread_mutex_trylock(&sweep->mutex))
        return !sweep->cancelled;
    sweep->last_report = host_seconds();
    bellman_progress progress = sweep->kind->progress(sweep);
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
        !sweep->kind->note(sweep, head))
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
    whole = whole && sweep->kind->note(sweep, record);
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

bellman_status bellman_sweep_work(bellman_sweep *sweep, const bellman_exchange *exchange) {
    API_CALL(sweep->solver, sweep_work(sweep, exchange));
}

static Status finish(bellman_sweep *sweep) {
    Account *account = &sweep->solver->account;
    Log *log = &sweep->solver->log;
    account->solve_seconds = host_seconds() - sweep->start - account->gpu.setup_seconds;
    if (account->on_gpu)
        gpu_end_batches(sweep->solver->gpu);
    if (sweep->book_status != OK)
        return FAIL(log, sweep->book_status, "%.*s", (int)strcspn(log_errors(&sweep->book_log), "\n"),
                    log_errors(&sweep->book_log));
    return sweep->kind->finish(sweep);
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
