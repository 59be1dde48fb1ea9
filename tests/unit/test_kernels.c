/* NVRTC needs no card, so every kernel is compiled wherever it is installed. */
#include "config/config.h"
#include "gpu/compile.h"
#include "solver/base/embedded.h"
#include "solver/kernel/prices.h"
#include "solver/solve/period.h"

#include <check.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const Embedded gallery[];

static void assert_compiles(Recipe recipe, int architecture) {
    Log log = {0};
    Nvrtc compiler;
    Arena arena = {0};
    const void *cubin;
    bool compiled;
    Status status = nvrtc_load(&compiler, NEWEST_CUDA, architecture, &log);
    if (status == OK)
        status = compile_kernel(&compiler, recipe, architecture, false, &arena, &cubin, &compiled, &log);
    arena_free(&arena);
    if (status != OK && strstr(log_errors(&log), "was not found"))
        printf("skipped: %s", log_errors(&log));
    else
        ck_assert_msg(status == OK, "%.3000s", log_errors(&log));
    log_free(&log);
}

/* The model is `json`, unless that is NULL. */
static void assert_model_compiles(const char *json, const char *path, bool single, bool solo) {
    Log log = {0};
    Config *config;
    Model model;
    Instance instance;
    Plan plan;
    Environment environment;
    Program reward;
    const Outlook outlook = {0};
    ck_assert_int_eq(json ? config_read_text(&config, json, strlen(json), "model", &log)
                          : config_read_file(&config, path, &log),
                     OK);
    ck_assert_msg(config_model(config, false, true, &model, &log) == OK, "%s", log_errors(&log));
    ck_assert_int_eq(plan_create(&plan, &model, &log), OK);
    ck_assert_int_eq(instance_check(&instance, &model, NULL, &log), OK);
    ck_assert_int_eq(instance_build(&instance), OK);
    ck_assert_int_eq(plan_environment(&plan, &instance, NULL, &environment), OK);
    ck_assert_int_eq(program_compile(&reward, &instance.arena, &environment,
                                     plan.cuts.count ? objective_goal(&plan.cuts.objective) : plan.reward),
                     OK);
    Workspace work = {shape_of(&instance), single, .future = {.exists = plan.motion.exists}};
    if (model.controls) {
        work = (Workspace){work.shape, .smooth = {plan.controls.rank, .pitch = 1}};
        work.smooth.outlook = model.forecasts ? &outlook : NULL;
        memcpy(work.smooth.axis, plan.controls.axis, sizeof work.smooth.axis);
    }
    work.solo.room = solo;
    assert_compiles((Recipe){KERNEL_SEARCH, &work, &reward}, solo ? 75 : 90);
    if (!model.controls && !plan.motion.exists && !instance.horizon && !instance_recurses(&instance))
        assert_compiles((Recipe){KERNEL_CLIMBER, &work, &reward}, single ? 75 : 90);
    if (plan.means.count && instance.horizon) {
        ck_assert_int_eq(program_compile(&reward, &instance.arena, &environment, plan.means.goal), OK);
        work = (Workspace){work.shape, .future = {.exists = true}, .cohort = {.means = plan.means.count}};
        assert_compiles((Recipe){KERNEL_SEARCH, &work, &reward}, 90);
    }
    arena_free(&environment.arena);
    plan_free(&plan);
    instance_free(&instance);
    model_free(&model);
    config_free(config);
    log_free(&log);
}

START_TEST(operators_compile) {
    double vector;
    const Prices prices = {0};
    const Workspace kinds[] = {{.single = false},
                               {.single = true, .shape = {.shocks = 1, .nz = 4}},
                               {.shape = {.shocks = 1, .nz = 27}},
                               {.blas = true},
                               {.shape = {.shocks = 1, .nz = 7}, .future = {.exists = true}},
                               {.shape = {.shocks = 1, .nz = 7}, .smooth = {{1, 1}, .pitch = 1}},
                               {.shape = {.shocks = 1, .nz = 7}, .vectors = &vector, .future = {.exists = true}},
                               {.vectors = &vector, .blas = true},
                               {.prices = &prices, .future = {.exists = true}}};
    assert_compiles(_i < 9    ? (Recipe){KERNEL_RUNNER, &kinds[_i], NULL}
                    : _i == 9 ? (Recipe){KERNEL_BARE, kinds, NULL}
                              : (Recipe){.kernel = KERNEL_DELIVER},
                    _i == 1 ? 75 : 90);
}
END_TEST

START_TEST(gallery_compiles) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", SOURCE_ROOT, gallery[_i].path);
    assert_model_compiles(NULL, path, _i % 2, false);
}
END_TEST

START_TEST(a_solo_compiles) { assert_model_compiles(NULL, SOURCE_ROOT "/models/hank.json", false, true); }
END_TEST

START_TEST(every_function_compiles) {
    assert_model_compiles("{\"states\": {\"x\": {\"values\": [1, 2]}}, \"discount\": 0, \"reward\": \"if(x < x' or not "
                          "x >= x' and x != x', "
                          "min(abs(x - x'), exp(x - x')), max(log(x + x'), sqrt(x * x'))) + floor(x / x') + (x <= x') "
                          "+ (x > x') - (x == x')"
                          " + crra(x, x') + x^x' + -(x + x')^2.5 + (x + x')^0.3 + round(x / x') + mod(x, x') + "
                          "normcdf(x - x') + p[x - x'] + interp(x - x', p, p)\", \"parameters\": {\"p\": [1, 2]}}",
                          NULL, false, false);
    assert_model_compiles("{\"states\": {\"x\": {\"values\": [1, 2]}}, \"discount\": 0, \"reward\": 0}", NULL, false,
                          false);
}
END_TEST

Suite *kernels_suite(void) {
    Suite *suite = suite_create("kernels");
    TCase *tests = tcase_create("operators"), *rewards = tcase_create("gallery_kernels");
    int models = 0;
    while (gallery[models].path)
        models++;
    tcase_set_timeout(tests, 120);
    tcase_set_timeout(rewards, 120);
    if (getenv("BELLMAN_SANITIZED")) /* NVRTC takes most of the time, and has nothing new to say there */
        models = 1;
    tcase_add_loop_test(tests, operators_compile, 0, 11);
    tcase_add_loop_test(rewards, gallery_compiles, 0, models);
    tcase_add_test(tests, every_function_compiles);
    tcase_add_test(tests, a_solo_compiles);
    suite_add_tcase(suite, tests);
    suite_add_tcase(suite, rewards);
    return suite;
}
