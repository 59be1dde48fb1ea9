/* A solver's life: loading a model, solving it, and reading the result. */
#include "api/solver.h"

#include "config/normal.h"
#include "config/number.h"
#include "output/result.h"
#include "solver/base/draft.h"
#include "solver/base/host.h"
#include "solver/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)BELLMAN_MAX_RANK == (int)MAX_RANK && (int)BELLMAN_CANCELLED == (int)CANCELLED,
               "the public header is out of step");

const char *bellman_version(void) { return BELLMAN_VERSION; }
const char *bellman_message(const bellman_solver *solver) { return log_errors(&solver->log); }
const char *bellman_warnings(const bellman_solver *solver) { return text_string(&solver->log.warnings); }
const char *bellman_text(const bellman_solver *solver) { return text_string(&solver->text); }
bellman_solver *bellman_create(void) { return calloc(1, sizeof(bellman_solver)); }

void bellman_destroy(bellman_solver *solver) {
    if (!solver)
        return;
    solver_close_file(solver);
    layout_free(&solver->layout);
    engine_free(&solver->engine);
    backend_destroy(solver->backend);
    gpu_close(solver->gpu);
    pool_destroy(solver->pool);
    plan_free(&solver->plan);
    model_free(&solver->model);
    config_free(solver->config);
    log_free(&solver->log);
    arena_free(&solver->accuracy.arena);
    Text *texts[] = {&solver->text, &solver->init, &solver->model_json, &solver->result_warnings,
                     &solver->reuse.warnings};
    for (size_t i = 0; i < sizeof texts / sizeof(Text *); i++)
        text_free(texts[i]);
    free(solver);
}

locale_t api_enter(bellman_solver *solver) {
    log_clear(&solver->log);
    text_truncate(&solver->text, 0);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : plain;
}

bellman_status api_leave(bellman_solver *solver, locale_t outer, Status status) {
    if (outer)
        freelocale(uselocale(outer));
    if ((status == OK || status == BAD_INPUT) && (solver->text.failed || log_ran_out(&solver->log)))
        status = OUT_OF_MEMORY(&solver->log);
    return (bellman_status)status;
}

void bellman_on_progress(bellman_solver *solver, bellman_progress_callback *callback, void *context) {
    solver->callback = callback;
    solver->callback_context = context;
}

bool solver_report(const bellman_solver *solver, const bellman_progress *progress) {
    return !solver->callback || !solver->callback(progress, solver->callback_context);
}

static bool relay_progress(void *context, const Progress *progress) {
    const bellman_solver *solver = context;
    int64_t steps = strcmp(progress->task, "period") ? 0 : solver->engine.instance.horizon;
    return solver_report(solver, &(bellman_progress){progress->task, progress->step, steps, progress->error,
                                                     progress->seconds_left, progress->note});
}

/* A path's are those of its first steady state. A sweep has no one value. */
static Status note_unknowns(Reader *reader, Config *config) {
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++) {
        int length = residual_stem(column);
        if (!length)
            continue;
        const char *dated = arena_printf(&reader->arena, BEFORE_PREFIX "%.*s", length, column->name);
        if (!dated)
            return OUT_OF_MEMORY(reader->log);
        const char *name = dated + strlen(BEFORE_PREFIX);
        const Column *unknown = reader_find(reader, column->rank ? dated : name);
        double value = NAN;
        if (unknown && !unknown->rank)
            TRY(reader_number(reader, unknown->name, &value));
        if (isfinite(value))
            TRY(config_note_found(config, name, value, reader->log));
    }
    return OK;
}

static Status read_result(bellman_solver *solver, Reader *reader, const char *path, Config **config) {
    const char *json;
    TRY(reader_open(reader, path, &solver->log));
    TRY(reader_text(reader, "config", &json));
    solver->from_distribution = reader_find(reader, "info_closed_classes");
    TRY(config_read_text(config, json, strlen(json), path, &solver->log));
    return note_unknowns(reader, *config);
}

static void unload(bellman_solver *solver) {
    config_free(solver->config);
    solver->config = NULL;
    solver->from_distribution = solver->reuse.possible = false;
    engine_forget(&solver->engine);
}

static Status load(bellman_solver *solver, const char *path, const char *json) {
    Reader reader = {0};
    unload(solver);
    Status status = json ? config_read_text(&solver->config, json, strlen(json), "model", &solver->log)
                    : reader_recognises(path) ? read_result(solver, &reader, path, &solver->config)
                                              : config_read_file(&solver->config, path, &solver->log);
    reader_close(&reader);
    return status;
}

bellman_status bellman_load_file(bellman_solver *solver, const char *path) {
    API_CALL(solver, load(solver, path, NULL));
}
bellman_status bellman_load_string(bellman_solver *solver, const char *json) {
    API_CALL(solver, load(solver, "", json));
}

static Status load_copy(bellman_solver *solver, const bellman_solver *other) {
    Config *copy;
    bool distribution = other->from_distribution;
    if (!other->config)
        return FAIL(&solver->log, BAD_INPUT, "no model is loaded in the solver to copy");
    TRY(config_copy(&copy, other->config, &solver->log));
    unload(solver);
    solver->config = copy, solver->from_distribution = distribution;
    return OK;
}

bellman_status bellman_load_copy(bellman_solver *solver, const bellman_solver *other) {
    API_CALL(solver, load_copy(solver, other));
}

Status solver_need_model(bellman_solver *solver) {
    return solver->config ? OK : FAIL(&solver->log, BAD_INPUT, "no model is loaded");
}

/* Where the loaded model takes a new number for `name` in its stride; -1 if it does not. */
static int override_index(const Model *model, const char *name) {
    int p = model_find_parameter(model, name);
    if (p < 0 && strcmp(name, "tol") != 0)
        return -1;
    const Node *node = model->graph.node;
    if (p < 0)
        return !field_given(model->tol) || node[model->tol.node].op == OP_NUMBER ? model->parameters : -1;
    const Node *parameter = &node[model->parameter[p].field.node];
    return parameter->op == OP_PARAMETER && node[parameter->operand[0]].op == OP_NUMBER ? p : -1;
}

static Status set(bellman_solver *solver, const char *name, const char *value) {
    TRY(solver_need_model(solver));
    TRY(config_set(solver->config, name, value, &solver->log));
    Reuse *reuse = &solver->reuse;
    Typed typed = number_read(span_trim((Span){value, strlen(value)}));
    int index = reuse->possible && !typed.flaw && isfinite(typed.value) ? override_index(&solver->model, name) : -1;
    reuse->possible = index >= 0;
    if (reuse->possible)
        reuse->override[index] = typed.value;
    return OK;
}

bellman_status bellman_set(bellman_solver *solver, const char *name, double value) {
    API_CALL(solver, set(solver, name, word_number(value).s));
}
bellman_status bellman_set_text(bellman_solver *solver, const char *name, const char *value) {
    API_CALL(solver, set(solver, name, value));
}

static Status fix(bellman_solver *solver, const char *name) {
    TRY(solver_need_model(solver));
    solver->reuse.possible = false;
    return config_fix(solver->config, name, &solver->log);
}

bellman_status bellman_fix(bellman_solver *solver, const char *name) { API_CALL(solver, fix(solver, name)); }

static Status load_and_plan(bellman_solver *solver, bool check_ranges) {
    Model *model = &solver->model;
    Reuse *reuse = &solver->reuse;
    size_t before = solver->log.warnings.length;
    reuse->possible = false;
    plan_free(&solver->plan);
    model_free(model);
    TRY(config_model(solver->config, reuse->distribution, check_ranges, model, &solver->log));
    TRY(plan_create(&solver->plan, model, &solver->log));
    NEW(&model->arena, reuse->override, model->parameters + 1, &solver->log);
    for (int p = 0; p <= model->parameters; p++)
        reuse->override[p] = NAN;
    text_truncate(&reuse->warnings, 0);
    text_printf(&reuse->warnings, "%s", bellman_warnings(solver) + before);
    reuse->possible = !reuse->warnings.failed;
    return OK;
}

static Status load_as(bellman_solver *solver, bool check_ranges, bool estimates) {
    Reuse *reuse = &solver->reuse;
    bool distribution = solver->distribution || solver->from_distribution;
    TRY(solver_need_model(solver));
    solver_close_file(solver);
    layout_free(&solver->layout);
    engine_drop_solution(&solver->engine);
    text_truncate(&solver->model_json, 0);
    solver->account = (Account){.kind = "solve"};
    arena_free(&solver->accuracy.arena);
    solver->accuracy = (Accuracy){0};
    bool kept = check_ranges && reuse->possible && reuse->distribution == distribution && !estimates &&
                !solver->model.estimates;
    config_estimate(solver->config, estimates);
    reuse->distribution = distribution;
    if (kept)
        text_printf(&solver->log.warnings, "%s", text_string(&reuse->warnings));
    else
        TRY(load_and_plan(solver, check_ranges));
    return config_print(solver->config, &solver->model_json, &solver->log);
}

Status solver_load_model(bellman_solver *solver, bool check_ranges) { return load_as(solver, check_ranges, false); }
Status solver_load_estimation(bellman_solver *solver, bool check_ranges) { return load_as(solver, check_ranges, true); }

int solver_threads(const bellman_solver *solver) { return solver->threads ? solver->threads : host_cores(); }

Pool *solver_pool(bellman_solver *solver) {
    if (!solver->pool)
        solver->pool = pool_create(solver_threads(solver));
    return solver->pool;
}

Heading solver_heading(bellman_solver *solver, const char *kind) {
    bool gpu = solver->account.on_gpu;
    return (Heading){kind,
                     gpu ? "gpu" : "cpu",
                     gpu ? gpu_name(solver->gpu) : name_cpu(solver),
                     BELLMAN_VERSION,
                     solver->model.name,
                     solver->model.description};
}

static Status attach_backend(bellman_solver *solver) {
    Instance instance;
    size_t warnings = solver->log.warnings.length;
    Status status = instance_check(&instance, &solver->model, solver->reuse.override, &solver->log);
    text_truncate(&solver->log.warnings, warnings); /* the solve repeats them */
    if (status == OK)
        status = solver_choose_backend(solver, &instance, 1);
    instance_free(&instance);
    TRY(status);
    if (solver->backend && solver->backend_is_gpu == solver->account.on_gpu)
        return OK;
    engine_free(&solver->engine);
    backend_destroy(solver->backend);
    solver->backend = NULL;
    solver->engine = (Engine){0};
    Backend *backend;
    status = solver->account.on_gpu ? gpu_create(&backend, solver->gpu, solver_pool(solver), &solver->log)
                                    : cpu_create(&backend, solver_pool(solver), &solver->log);
    if (status != OK)
        backend_destroy(backend);
    TRY(status);
    solver->backend = backend;
    solver->backend_is_gpu = solver->account.on_gpu;
    solver->engine = (Engine){.model = &solver->model,
                              .plan = &solver->plan,
                              .backend = backend,
                              .log = &solver->log,
                              .monitor = {.keep_going = relay_progress, .context = solver}};
    return OK;
}

static Status read_guess(bellman_solver *solver, Reader *reader, Guess *guess) {
    TRY(reader_open(reader, text_string(&solver->init), &solver->log));
    TRY(reader_need_kind(reader, "solve"));
    bool ages = field_given(solver->model.horizon);
    if (!ages && !solver->model.controls)
        return result_read_guess(reader, &solver->model, guess);
    log_warning(&solver->log, "a model with %s, so the result to start from is not used",
                ages ? "a horizon is solved back from its last period"
                     : "continuous choices starts from its own coarse grids");
    return OK;
}

static Status run_engine(bellman_solver *solver, Reader *reader, Job *job, void *context) {
    Engine *engine = &solver->engine;
    Account *account = &solver->account;
    Guess guess = {0};
    if (solver->init.length)
        TRY(read_guess(solver, reader, &guess));
    TRY(attach_backend(solver));
    engine->options = solver->options;
    engine->guess = guess.value ? &guess : NULL;
    engine->setup_seconds = engine->finesse = 0, engine->hands_back = false;
    double start = host_seconds() - (account->on_gpu ? gpu_counters(solver->gpu).setup_seconds : 0);
    Status status = job(solver, context);
    engine->guess = NULL;
    account->gpu = account->on_gpu ? gpu_counters(solver->gpu) : account->gpu;
    account->solve_seconds = host_seconds() - start - engine->setup_seconds - account->gpu.setup_seconds;
    if (account->on_gpu && (status == OK || status == UNCONVERGED))
        gpu_note_structure(solver->structure);
    return status;
}

Status solver_run(bellman_solver *solver, Job *job, void *context) {
    Reader reader = {0};
    Status status = run_engine(solver, &reader, job, context);
    reader_close(&reader);
    text_truncate(&solver->init, 0);
    return status;
}

Status solver_keep_warnings(bellman_solver *solver) {
    text_truncate(&solver->result_warnings, 0);
    text_printf(&solver->result_warnings, "%s%s", bellman_warnings(solver), bellman_message(solver));
    return solver->result_warnings.failed || log_ran_out(&solver->log) ? OUT_OF_MEMORY(&solver->log) : OK;
}

static Status solve_once(bellman_solver *solver, void *nothing) {
    (void)nothing;
    return engine_solve(&solver->engine, solver->reuse.override);
}

Status solver_solve_loaded(bellman_solver *solver) {
    Status status = solver_run(solver, solve_once, NULL);
    if (!solver->engine.solution.exists)
        return status;
    Status described = solver_keep_warnings(solver);
    if (described == OK)
        described = layout_of_solve(&solver->layout, &solver->engine, text_string(&solver->model_json),
                                    text_string(&solver->result_warnings), &solver->log);
    if (described != OK)
        layout_free(&solver->layout);
    return described == OK ? status : described;
}

Status solver_solve(bellman_solver *solver) {
    TRY(solver_load_model(solver, true));
    return solver_solve_loaded(solver);
}

bellman_status bellman_solve(bellman_solver *solver) { API_CALL(solver, solver_solve(solver)); }

int bellman_has_result(const bellman_solver *solver) { return solver->layout.count > 0; }

Status solver_save(bellman_solver *solver, const char *path) {
    if (!bellman_has_result(solver))
        return FAIL(&solver->log, BAD_INPUT, "there is no result to save");
    Heading heading = solver_heading(solver, solver->account.kind);
    return result_save(&solver->layout, &solver->engine, &heading, path, &solver->log);
}

bellman_status bellman_save(bellman_solver *solver, const char *path) { API_CALL(solver, solver_save(solver, path)); }

static Status check_output(bellman_solver *solver, const char *path, const char *const *inputs, int count) {
    const char *input = solver->config ? config_table_at(solver->config, path) : NULL;
    for (int i = 0; i < count && !input; i++)
        input = inputs[i] && same_file(path, inputs[i]) ? inputs[i] : NULL;
    if (input)
        return FAIL(&solver->log, BAD_INPUT,
                    "%s: is the same file as the input %s, which writing would destroy; name another output", path,
                    input);
    return draft_probe(path, &solver->log);
}

bellman_status bellman_check_output(bellman_solver *solver, const char *path, const char *const *inputs, int count) {
    API_CALL(solver, check_output(solver, path, inputs, count));
}
