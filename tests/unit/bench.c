#include "tests/unit/bench.h"

#include "gpu/gpu.h"
#include "solver/cpu/cpu.h"
#include "solver/solve/discounting.h"

#include <stdio.h>

void *room_for(Bench *bench, size_t size) {
    void *memory = arena_alloc(&bench->arena, bench->count, size);
    ck_assert_ptr_nonnull(memory);
    return memory;
}

static void open_bench(Bench *bench, const char *text, Backend *backend, Options options) {
    Text json = with_quotes(text);
    bool kept = false;
    *bench = (Bench){.options = options, .random = {7}, .tolerance = options.single ? 1e-5 : 1e-13};
    backend_set_log(backend, &bench->log);
    SUCCEED(config_read_text(&bench->config, json.data, json.length, "model", &bench->log));
    SUCCEED(config_model(bench->config, false, true, &bench->model, &bench->log));
    SUCCEED(plan_create(&bench->plan, &bench->model, &bench->log));
    SUCCEED(instance_check(&bench->instance, &bench->model, NULL, &bench->log));
    SUCCEED(instance_build(&bench->instance));
    bench->period = (Period){&bench->plan, &bench->instance, &bench->options, backend, .monitor = &bench->monitor};
    SUCCEED(period_open(&bench->period, &kept));
    if (!bench->model.controls && !bench->model.forecasts) {
        SUCCEED(period_bind(&bench->period));
        SUCCEED(period_set_grids(&bench->period, NULL));
        SUCCEED(period_discount(&bench->period));
    }
    bench->nz = bench->instance.nz, bench->nx = bench->instance.nx, bench->count = bench->instance.count;
    text_free(&json);
}

static void close_bench(Bench *bench) {
    period_close(&bench->period);
    instance_free(&bench->instance);
    plan_free(&bench->plan);
    model_free(&bench->model);
    config_free(bench->config);
    arena_free(&bench->arena);
    log_free(&bench->log);
}

void on_machine(int machine, const char *const *models, bool singles, void (*check)(Bench *bench)) {
    Log log = {0};
    Gpu *gpu = NULL;
    Backend *backend = NULL;
    isa_limit(machine < ISAS ? (Isa)machine : ISA_AVX512);
    if (machine < ISAS ? (int)isa_best() != machine : gpu_open(&gpu, 0, &log) != OK) {
        printf("skipped: this machine lacks %s\n", machine < ISAS ? isa_name((Isa)machine) : "a GPU");
        log_free(&log);
        return;
    }
    Pool *pool = pool_create(3);
    ck_assert_int_eq(gpu ? gpu_create(&backend, gpu, pool, &log) : cpu_create(&backend, pool, &log), OK);
    for (int m = 0; models[m]; m++)
        for (int single = 0; single <= singles; single++) {
            Bench bench;
            open_bench(&bench, models[m], backend, (Options){.blas = machine == ON_CARD_WITH_BLAS, .single = single});
            check(&bench);
            close_bench(&bench);
        }
    backend_destroy(backend);
    gpu_close(gpu);
    pool_destroy(pool);
    log_free(&log);
}

double *random_values(Bench *bench, int doomed_one_in) {
    double *values = room_for(bench, sizeof *values);
    for (int64_t state = 0; state < bench->count; state++)
        values[state] = doomed_one_in && one_in(&bench->random, doomed_one_in)
                            ? -INFINITY
                            : (float)random_between(&bench->random, -1, 1);
    return values;
}

void *fetch(Bench *bench, const void *held, size_t size) {
    void *copy = room_for(bench, size);
    Backend *backend = bench->period.backend;
    SUCCEED(backend_get(backend, copy, held, (size_t)bench->count * size));
    return copy;
}

double *fetch_array(Bench *bench, int name) {
    bool single = bench->options.single;
    const void *stored = fetch(bench, workspace_array(&bench->period.work, name), single ? 4 : 8);
    double *values = room_for(bench, sizeof *values);
    for (int64_t state = 0; state < bench->count; state++)
        values[state] = load_real(stored, state, single);
    return values;
}

void assert_near(const Bench *bench, double got, double want) {
    if (got != want && !(fabs(got - want) <= bench->tolerance * fmax(1, fabs(want))))
        ck_abort_msg("%.17g is not %.17g, in a model of %d x %d states", got, want, (int)bench->nz, (int)bench->nx);
}

const double *put_random_w(Bench *bench) {
    double *w = random_values(bench, 0);
    SUCCEED(period_put_values(&bench->period, w));
    workspace_swap(&bench->period.work);
    return w;
}

void choose(Bench *bench, SearchMethod method, Script *script) {
    const Stages *stages = &bench->plan.stages;
    Routine routine = routine_join(routine_of(DO_FORGET, 0, 0), stages_improve(stages));
    routine = routine_join(routine_join(routine, stages_value(stages)), routine_of(DO_SUMMARISE, ARRAY_VALUE, 0));
    SUCCEED(period_run(&bench->period, routine, method, script));
}

Suite *suite_on_machines(const char *name, const TTest *const *tests, int count) {
    Suite *suite = suite_create(name);
    for (int backend = 0; backend < BACKENDS; backend++) {
        TCase *cases = tcase_create(backend == ON_CPU ? "cpu" : "gpu");
        tcase_set_timeout(cases, 300);
        for (int t = 0; t < count; t++)
            tcase_add_loop_test(cases, tests[t], backend == ON_CPU ? 0 : ON_CARD,
                                backend == ON_CPU ? ON_CARD : MACHINES);
        suite_add_tcase(suite, cases);
    }
    return suite;
}
