/* An estimation, as a sweep whose runs come in rounds. The journal holds every point, so the search can be run again
 * from its start to where it was interrupted, with nothing solved twice. */
#include "api/sweep.h"

#include "output/append.h"
#include "output/estimate.h"
#include "solver/base/fingerprint.h"
#include "solver/base/host.h"

#include <stdlib.h>
#include <string.h>

struct Estimating {
    Estimation estimation;
    Text round;   /* its first run, and then each run's values */
    Text failure; /* of the last run that could not be solved */
    int64_t last_failed;
    double best; /* the least fit so far, and as it was last announced */
    double announced;
};

void estimate_free(bellman_sweep *sweep) {
    struct Estimating *job = sweep->estimating;
    if (!job)
        return;
    rounds_free(&job->estimation.rounds);
    text_free(&job->round);
    text_free(&job->failure);
    free(job);
}

static Status set_option(bellman_sweep *sweep, const char *name, const char *value) {
    Rounds *rounds = &sweep->estimating->estimation.rounds;
    Log *log = &sweep->solver->log;
    bool seed = !strcmp(name, "seed"), draws = !strcmp(name, "draws");
    int64_t number;
    if (!seed && !draws && strcmp(name, "starts") != 0)
        return FAIL(log, BAD_INPUT, "an estimation has no option called %s", name);
    TRY(option_whole(name, value, !seed, seed ? (int64_t)1 << 53 : draws ? MOST_DRAWS : MOST_STARTS, &number, log));
    rounds->seed = seed ? (uint64_t)number : rounds->seed;
    rounds->draws = draws ? number : rounds->draws;
    rounds->starts = seed || draws ? rounds->starts : (int)number;
    return OK;
}

/* The first round is empty. */
static Status plan(bellman_sweep *sweep, Instance *typical) {
    bellman_solver *solver = sweep->solver;
    Estimation *estimation = &sweep->estimating->estimation;
    const Rounds *rounds = &estimation->rounds;
    TRY(solver_load_estimation(solver, false));
    text_truncate(&solver->log.warnings, 0); /* the solve at the estimate repeats them */
    TRY(estimation_open(estimation, &solver->model, typical, &solver->log));
    const int64_t own[] = {rounds->draws, rounds->starts, (int64_t)rounds->seed};
    Hash fingerprint = sweep_hash_settings(sweep, fingerprint_bytes((Hash){0}, own, sizeof own));
    sweep->shape.total = rounds->draws;
    TRY(layout_of_point(&sweep->layout, &solver->model, &solver->log));
    TRY(journal_plan(&sweep->journal, &sweep->layout, fingerprint, 0, MOST_RUNS, &solver->log));
    sweep->journal.work = "estimation";
    return OK;
}

static Status may_replace(bellman_sweep *sweep, Reader *reader) {
    const char *fingerprint = "";
    TRY(reader_open(reader, sweep->output, &sweep->solver->log));
    if (reader_find(reader, "info_fingerprint"))
        TRY(reader_text(reader, "info_fingerprint", &fingerprint));
    return strcmp(fingerprint, sweep->solver->account.fingerprint.s) == 0
               ? OK
               : FAIL(reader->log, BAD_INPUT,
                      "%s: cannot resume: it is the result of another model or other options; run without --resume to "
                      "replace it",
                      reader->path);
}

static const double *values_of(const bellman_sweep *sweep, int64_t run) {
    return (const double *)sweep->estimating->round.data + 1 +
           (run - sweep->shape.first) * sweep->solver->model.estimates;
}

static void override_estimates(const bellman_sweep *sweep, int64_t run, double *override) {
    const Model *model = &sweep->solver->model;
    for (int p = 0; p <= model->parameters; p++)
        override[p] = NAN;
    for (int e = 0; e < model->estimates; e++)
        override[model->estimated[e].parameter] = values_of(sweep, run)[e];
}

static const void *part_of(const bellman_sweep *sweep, const void *record, int column) {
    return (const char *)record + sweep->journal.offset[column];
}

static void describe_wild(const Model *model, const Datum *target, Text *text) {
    text_printf(text, "%s is not a finite number", target_formula(model, target)->name);
    if (target->age != ALL_AGES)
        text_printf(text, " at t = %d%s", target->age, field_given(model->survival) ? ", or nobody is alive then" : "");
}

static bool note_point(bellman_sweep *sweep, const void *record) {
    struct Estimating *job = sweep->estimating;
    const Model *model = &sweep->solver->model;
    const RecordHead *head = record;
    const double *moments = part_of(sweep, record, model->estimates + RECORD_TARGETS);
    bool same = head->run >= sweep->shape.first && head->run < sweep->shape.first + sweep->shape.count;
    for (int e = 0; e < model->estimates && same; e++)
        same = *(const double *)part_of(sweep, record, e) == values_of(sweep, head->run)[e];
    if (!same)
        return false;
    estimation_note(&job->estimation, head->run, head->status == OK ? moments : NULL);
    double fit = *tried_fit(&job->estimation.rounds.tried, head->run);
    job->best = fmin(job->best, fit);
    if (isfinite(fit) || head->run < job->last_failed)
        return true;
    int wild = 0;
    while (wild < model->targets && isfinite(moments[wild]))
        wild++;
    job->last_failed = head->run;
    text_truncate(&job->failure, 0);
    if (head->status == OK && wild == model->targets)
        text_printf(&job->failure, "the fit overflows");
    else if (head->status == OK)
        describe_wild(model, &model->target[wild], &job->failure);
    else
        text_printf(&job->failure, "%s", (const char *)part_of(sweep, record, model->estimates + RECORD_MESSAGE));
    return true;
}

static bellman_progress progress_of(const bellman_sweep *sweep) {
    double best = sweep->estimating->best;
    return (bellman_progress){"estimate", sweep_done(sweep), 0, isfinite(best) ? best : NAN, NAN, NULL};
}

static void announce(bellman_sweep *sweep) {
    struct Estimating *job = sweep->estimating;
    bellman_progress progress = progress_of(sweep);
    Text note = {0};
    if (!(job->best < 0.99 * job->announced))
        return;
    job->announced = job->best;
    text_printf(&note, "the fit is %.6g at ", job->best);
    estimation_name_point(&job->estimation, &sweep->solver->model, tried_best(&job->estimation.rounds.tried), &note);
    progress.note = text_string(&note);
    if (!solver_report(sweep->solver, &progress))
        sweep->cancelled = true;
    text_free(&note);
}

static void open_round(bellman_sweep *sweep) {
    const Text *round = &sweep->estimating->round;
    sweep->cursor = sweep->shape.first = (int64_t) * (const double *)round->data;
    sweep->shape.count = (int64_t)(round->length / sizeof(double) - 1) / sweep->solver->model.estimates;
}

Status estimate_next_round(bellman_sweep *sweep, const double **round, int64_t *length) {
    struct Estimating *job = sweep->estimating;
    Log *log = &sweep->solver->log;
    *round = NULL, *length = 0;
    if (!job || !sweep->record || sweep->cancelled || sweep_done(sweep) < job->estimation.rounds.tried.count)
        return OK;
    const Tried *tried = &job->estimation.rounds.tried;
    TRY(rounds_next(&job->estimation.rounds, log));
    announce(sweep);
    if (tried->count == tried->solved)
        return OK;
    int64_t count = 1 + (tried->count - tried->solved) * tried->parameters;
    text_truncate(&job->round, 0);
    double *numbers = text_extend(&job->round, (size_t)count * sizeof *numbers);
    if (!numbers)
        return OUT_OF_MEMORY(log);
    numbers[0] = (double)tried->solved;
    for (int64_t k = 0; k + 1 < count; k++)
        numbers[k + 1] =
            estimation_value(&job->estimation, tried->solved + k / tried->parameters, (int)(k % tried->parameters));
    open_round(sweep);
    *round = numbers, *length = count;
    return OK;
}

bellman_status bellman_sweep_next_round(bellman_sweep *sweep, const double **round, int64_t *length) {
    API_CALL(sweep->solver, estimate_next_round(sweep, round, length));
}

static Status take_round(bellman_sweep *sweep, const double *round, int64_t length) {
    struct Estimating *job = sweep->estimating;
    if (!job || !sweep->record || length < 1)
        return FAIL(&sweep->solver->log, BAD_INPUT, "only an estimation that has been joined takes a round");
    text_truncate(&job->round, 0);
    text_append(&job->round, (const char *)round, (size_t)length * sizeof *round);
    if (job->round.failed)
        return OUT_OF_MEMORY(&sweep->solver->log);
    open_round(sweep);
    return OK;
}

bellman_status bellman_sweep_take_round(bellman_sweep *sweep, const double *round, int64_t length) {
    API_CALL(sweep->solver, take_round(sweep, round, length));
}

static Status refuse_all(const bellman_sweep *sweep) {
    Log *log = &sweep->solver->log;
    Text where = {0};
    estimation_name_point(&sweep->estimating->estimation, &sweep->solver->model, sweep->estimating->last_failed,
                          &where);
    log_error(log, "none of the %s points could be solved; at %s: %s", word_count((double)sweep_done(sweep)).s,
              log_part(log, &where), log_part(log, &sweep->estimating->failure));
    text_free(&where);
    return UNCONVERGED;
}

/* The estimates go into the model, so that the result stands alone. */
static Status solve_at_estimate(bellman_sweep *sweep) {
    bellman_solver *solver = sweep->solver;
    const Estimation *estimation = &sweep->estimating->estimation;
    const Model *model = &solver->model;
    Account account = solver->account;
    for (int e = 0; e < model->estimates; e++)
        TRY(config_set(solver->config, model->parameter[model->estimated[e].parameter].name,
                       word_number(estimation_value(estimation, estimation->rounds.best, e)).s, &solver->log));
    engine_forget(&solver->engine);
    TRY(solver_load_estimation(solver, true));
    solver->account.fingerprint = account.fingerprint;
    Status status = solver_solve_loaded(solver);
    if (status == OK)
        status = layout_add_estimate(&solver->layout, &solver->engine, estimation);
    if (status == OK)
        status = append_room(&solver->layout, 1, &solver->log);
    if (status == OK)
        append_text(&solver->layout, "info_fingerprint", solver->account.fingerprint.s);
    if (status != OK)
        layout_free(&solver->layout);
    solver->account.solve_seconds += account.solve_seconds;
    solver->account.is_estimate = true, solver->account.resumed = account.resumed;
    return status;
}

static Status finish(bellman_sweep *sweep) {
    bellman_solver *solver = sweep->solver;
    struct Estimating *job = sweep->estimating;
    if (job->estimation.rounds.kind != ROUND_OVER)
        return FAIL(&solver->log, CANCELLED, "stopped after %s points%s", word_count((double)sweep_done(sweep)).s,
                    sweep->output ? "; the same command with --resume goes on from there" : "");
    if (!isfinite(job->best)) {
        journal_close(&sweep->journal, true);
        return refuse_all(sweep);
    }
    Status status =
        estimation_conclude(&job->estimation, &solver->model, log_part(&solver->log, &job->failure), &solver->log);
    if (status == MACHINE_FAULT)
        return status;
    TRY(solve_at_estimate(sweep));
    solver->engine.solution.converged &= status == OK;
    if (sweep->output)
        TRY(solver_save(solver, sweep->output));
    if (sweep->csv)
        TRY(estimate_to_csv(&solver->layout, &solver->engine, sweep->csv));
    journal_close(&sweep->journal, true);
    return status;
}

bellman_sweep *bellman_estimate_create(bellman_solver *solver) {
    static const SweepKind kind = {set_option, plan, may_replace, override_estimates, note_point, progress_of, finish};
    bellman_sweep *sweep = bellman_sweep_create(solver);
    if (sweep && (sweep->estimating = calloc(1, sizeof *sweep->estimating))) {
        sweep->kind = &kind;
        sweep->estimating->best = sweep->estimating->announced = INFINITY;
        return sweep;
    }
    bellman_sweep_destroy(sweep);
    return NULL;
}
