/* Solves a sweep's runs: one a thread on the CPU, and a batch a thread on the GPU. Large models go in turn, with all
 * the threads on each. A run's numbers do not depend on which of these happens. */
#include "api/sweep.h"

#include "solver/cpu/cpu.h"
#include "solver/solve/footprint.h"

#include <string.h>

static const double LARGE_STATES = 1 << 19; /* for the CPU: one model this size already keeps its threads busy */
enum { MOST_GPU_THREADS = 16, FEW_THREADS = 4, SMALLEST_BATCH = 16, LASTING_RUNS = 4, MANY_RUNS = 512 };

typedef struct {
    bellman_sweep *sweep;
    bellman_exchange exchange;
    int members, batches; /* of each thread */
    int doubled;          /* so many threads have twice as many of both */
    bool in_turn, batched;
    pthread_mutex_t mutex; /* for the exchange, the solver's log, and what follows */
    Status status;
    int64_t warned;
} Workers;

static int64_t claim_own(void *context) { return bellman_sweep_claim(context); }
static int store_own(void *context, const void *record) { return bellman_sweep_store(context, record); }

static bool poll(void *context, const Progress *progress) {
    (void)progress;
    return sweep_keep_going(context);
}

static void give_up(Workers *workers, Status status, const Log *log) {
    pthread_mutex_lock(&workers->mutex);
    if (workers->status == OK) {
        workers->status = status;
        log_error(&workers->sweep->solver->log, "%.*s", (int)strlen(log_errors(log)) - 1, log_errors(log));
    }
    workers->sweep->cancelled = true;
    pthread_mutex_unlock(&workers->mutex);
}

/* Stores the last run's record, if there is one, and claims the next run. */
static int64_t exchange_runs(Workers *workers, const void *record, bool warned) {
    pthread_mutex_lock(&workers->mutex);
    workers->warned += warned;
    if (record && workers->exchange.store(workers->exchange.context, record))
        workers->sweep->cancelled = true;
    int64_t run = workers->sweep->cancelled ? -1 : workers->exchange.claim(workers->exchange.context);
    pthread_mutex_unlock(&workers->mutex);
    return run;
}

/* Even a run that failed early has its parameters recorded. */
static Status evaluate_parameters(Engine *engine, const double *override) {
    Log repeated = {0};
    instance_check(&engine->instance, engine->model, override, &repeated);
    engine->instance.log = engine->log;
    Status status = log_ran_out(&repeated) ? OUT_OF_MEMORY(engine->log) : OK;
    log_free(&repeated);
    return status;
}

static Status solve_runs(Workers *workers, Engine *engine, Arena *arena) {
    bellman_sweep *sweep = workers->sweep;
    double *override;
    char *record;
    NEW(arena, override, engine->model->parameters + 1, engine->log);
    NEW(arena, record, sweep->journal.record_bytes, engine->log);
    for (int64_t run = exchange_runs(workers, NULL, false); run >= 0;) {
        sweep->kind->override(sweep, run, override);
        log_clear(engine->log);
        engine_forget(engine);
        Status outcome = engine_solve(engine, override);
        if (outcome == CANCELLED)
            return OK;
        if (outcome == MACHINE_FAULT && !engine->too_large)
            return outcome;
        if (log_ran_out(engine->log))
            return OUT_OF_MEMORY(engine->log);
        if (!engine->instance.scalar)
            TRY(evaluate_parameters(engine, override));
        TRY(record_make(&sweep->journal, engine, run, outcome, record));
        run = exchange_runs(workers, record, outcome == OK && engine->log->warnings.length);
    }
    return OK;
}

static void member(void *context, Backend *backend) {
    Workers *workers = context;
    bellman_solver *solver = workers->sweep->solver;
    Log log = {0};
    Arena arena = {0};
    backend_set_log(backend, &log);
    Engine engine = {.model = &solver->model,
                     .plan = &solver->plan,
                     .options = solver->options,
                     .backend = backend,
                     .log = &log,
                     .moments_only = workers->sweep->estimating,
                     .monitor = {.keep_going = poll, .context = workers->sweep}};
    Status status = solve_runs(workers, &engine, &arena);
    if (status != OK)
        give_up(workers, status, &log);
    engine_free(&engine);
    backend_set_log(backend, NULL);
    arena_free(&arena);
    log_free(&log);
}

static void worker(void *context, int64_t task, int thread) {
    Workers *workers = context;
    bellman_solver *solver = workers->sweep->solver;
    Pool *pool = workers->in_turn ? solver->pool : NULL;
    Log log = {0};
    Backend *backend = NULL;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), outer = uselocale(plain);
    const int times = task < workers->doubled ? 2 : 1;
    (void)thread;
    Status status = workers->batched ? gpu_batch(solver->gpu, times * workers->members, times * workers->batches,
                                                 member, workers, &log)
                    : solver->account.on_gpu ? gpu_create(&backend, solver->gpu, pool, &log)
                                             : cpu_create(&backend, pool, &log);
    if (status != OK)
        give_up(workers, status, &log);
    else if (backend)
        member(workers, backend);
    backend_destroy(backend);
    log_free(&log);
    if (plain)
        freelocale(uselocale(outer));
}

/* A GPU solves one in a few rounds at most. */
static bool is_bare_fixed_point(const Model *model) {
    return !field_given(model->horizon) && !model->controls && !model->distribution && !model_recurses(model) &&
           !model_has_taste(model);
}

static bool host_limits(const Model *model, int threads) {
    return threads <= FEW_THREADS / 2 && is_bare_fixed_point(model);
}

/* More batches fill a thread's waits, if those are long or the threads few. Otherwise they only add launches. */
static int batches_a_thread(const Model *model, int threads, int members) {
    const int wanted = host_limits(model, threads)                    ? MOST_BATCHES
                       : threads <= FEW_THREADS || may_be_solo(model) ? 2
                                                                      : 1;
    return (int)greatest(least(wanted, members / SMALLEST_BATCH), 1);
}

/* Where the host is what limits them, it gains more from a cache that holds them than the card loses. */
static int runs_on_card(const bellman_sweep *sweep, int threads) {
    const Model *model = &sweep->solver->model;
    const int runs =
        gpu_batch_size(sweep->solver->gpu, sweep->states, may_be_solo(model) || is_bare_fixed_point(model));
    return host_limits(model, threads) && runs >= MANY_RUNS ? runs / 2 : runs;
}

/* How many runs to have in hand at once. */
static Status runs_at_once(bellman_sweep *sweep, int threads, double *runs) {
    bellman_solver *solver = sweep->solver;
    double host = sweep->run_host_bytes + 2e5, room;
    *runs = (double)sweep->shape.count;
    if (solver->account.on_gpu) {
        *runs = fmin(*runs, runs_on_card(sweep, threads));
    } else {
        host += sweep->run_bytes;
        *runs = sweep->states >= LARGE_STATES && *runs < 2 * threads ? 1 : fmin(*runs, threads);
    }
    TRY(share_runs(solver, host, sweep->run_bytes, &room));
    *runs = fmin(fmax(1, *runs), room);
    return OK;
}

Status sweep_work(bellman_sweep *sweep, const bellman_exchange *exchange) {
    bellman_solver *solver = sweep->solver;
    Workers workers = {.sweep = sweep,
                       .exchange = exchange ? *exchange : (bellman_exchange){claim_own, store_own, sweep},
                       .mutex = BRIEF_MUTEX};
    if (!sweep->record)
        return FAIL(&solver->log, BAD_INPUT, "the sweep has not begun");
    if (sweep->estimating && !sweep->shape.count)
        return OK;
    double runs;
    int threads = pool_size(solver_pool(solver));
    TRY(runs_at_once(sweep, threads, &runs));
    if (runs < 1)
        return OK;
    int count = (int)fmin(runs, solver->account.on_gpu ? fmin(threads, MOST_GPU_THREADS) : threads);
    /* Equilibria keep the host busy, so a few are best kept apart, each with its share of the card. A thread that has
     * two works on one while it would wait for the other. */
    bool singly = solver->account.on_gpu && solver->model.unknowns && count > 1 && runs < 2 * count;
    workers.members = singly ? 1 : (int)ceil(runs / count);
    workers.doubled = singly ? (int)runs - count : 0;
    workers.batched = singly || workers.members > 1;
    workers.in_turn = count == 1;
    workers.batches = batches_a_thread(&solver->model, count, workers.members);
    if (workers.batched)
        gpu_expect_batches(solver->gpu, count * workers.batches + workers.doubled,
                           (double)sweep->shape.count >= LASTING_RUNS * runs);
    pool_for(solver->pool, count, worker, &workers);
    if (solver->account.on_gpu)
        solver->account.gpu = gpu_counters(solver->gpu);
    if (solver->account.on_gpu && workers.status == OK)
        gpu_note_structure(solver->structure);
    if (workers.warned && !sweep->estimating)
        log_warning(&solver->log, "%s run%s gave warnings, which are in info_message in the result",
                    word_count((double)workers.warned).s, workers.warned == 1 ? "" : "s");
    return workers.status;
}
