/* The public functions, used as a program that links libbellman would. */
#include "api/bellman.h"

#include <check.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NZ = 3, NK = 211, STATES = NZ * NK };

static const char GROWTH[] = "{\"eta\": 2, \"beta\": 0.95, \"alpha\": 0.35, \"delta\": 0.1, \"rho\": 0.9,"
                             " \"sigma\": 0.02, \"nk\": 211, \"nz\": 3}";

static void expect(bellman_solver *solver, bellman_status status, bellman_status wanted) {
    ck_assert_msg(status == wanted, "status %d, not %d: %s", status, wanted, bellman_message(solver));
}

static void succeed(bellman_solver *solver, bellman_status status) { expect(solver, status, BELLMAN_OK); }

static bellman_solver *growth(double beta) {
    bellman_solver *solver = bellman_create();
    ck_assert_ptr_nonnull(solver);
    succeed(solver, bellman_set_option(solver, "backend", "cpu"));
    succeed(solver, bellman_load_string(solver, GROWTH));
    succeed(solver, bellman_set(solver, "beta", beta));
    return solver;
}

static bellman_solver *solved(double beta) {
    bellman_solver *solver = growth(beta);
    succeed(solver, bellman_solve(solver));
    return solver;
}

static double distance(bellman_solver *first, bellman_solver *second) {
    double a[STATES], b[STATES], most = 0;
    succeed(first, bellman_read(first, "value", 0, STATES, a));
    succeed(second, bellman_read(second, "value", 0, STATES, b));
    for (int i = 0; i < STATES; i++) {
        ck_assert(isfinite(a[i]) && isfinite(b[i]));
        most = fmax(most, fabs(a[i] - b[i]));
    }
    return most;
}

static void assert_within_bounds(bellman_solver *first, bellman_solver *second) {
    ck_assert_double_le(distance(first, second),
                        bellman_number(first, "error_bound") + bellman_number(second, "error_bound"));
}

START_TEST(a_file_and_a_string_give_the_same_solution) {
    bellman_solver *string = solved(0.95), *file = growth(0.5);
    const char *changes[][2] = {{"beta", "0.95"},  {"delta", "10%"}, {"rho", "0.9"},
                                {"sigma", "0.02"}, {"nk", "211"},    {"nz", "1 + eta"}};
    succeed(file, bellman_load_file(file, SOURCE_ROOT "/params.json"));
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++)
        succeed(file, bellman_set_text(file, changes[i][0], changes[i][1]));
    succeed(file, bellman_solve(file));
    ck_assert_double_eq(distance(string, file), 0);
    bellman_destroy(string);
    bellman_destroy(file);
}
END_TEST

START_TEST(a_copy_has_the_overrides_and_a_life_of_its_own) {
    bellman_solver *first = solved(0.93), *second = growth(0.93), *copy = growth(0.5), *empty = bellman_create();
    expect(copy, bellman_load_copy(copy, empty), BELLMAN_BAD_INPUT);
    succeed(copy, bellman_load_copy(copy, second));
    succeed(second, bellman_set(second, "beta", 0.5));
    bellman_destroy(second);
    succeed(copy, bellman_solve(copy));
    ck_assert_double_eq(distance(first, copy), 0);
    bellman_destroy(first);
    bellman_destroy(copy);
    bellman_destroy(empty);
}
END_TEST

START_TEST(a_warm_solve_is_shorter_and_agrees_with_a_cold_one) {
    bellman_solver *warm = solved(0.95), *cold = solved(0.951);
    succeed(warm, bellman_set(warm, "beta", 0.951));
    succeed(warm, bellman_solve(warm));
    ck_assert_double_eq(bellman_number(warm, "beta"), 0.951);
    assert_within_bounds(warm, cold);
    succeed(warm, bellman_solve(warm));
    ck_assert_double_lt(bellman_number(warm, "iterations"), bellman_number(cold, "iterations"));

    succeed(warm, bellman_load_string(warm, GROWTH));
    succeed(warm, bellman_set(warm, "beta", 0.951));
    succeed(warm, bellman_solve(warm));
    ck_assert_double_eq(distance(warm, cold), 0);
    bellman_destroy(warm);
    bellman_destroy(cold);
}
END_TEST

START_TEST(sizes_may_change_between_solves) {
    bellman_solver *solver = growth(0.95), *fresh = solved(0.95);
    const int sizes[] = {17, 3001, NK};
    for (int i = 0; i < 3; i++) {
        succeed(solver, bellman_set(solver, "nk", sizes[i]));
        succeed(solver, bellman_solve(solver));
    }
    assert_within_bounds(solver, fresh);
    bellman_destroy(solver);
    bellman_destroy(fresh);
}
END_TEST

START_TEST(arrays_are_read_by_name_in_c_order) {
    bellman_solver *solver = solved(0.95);
    int64_t shape[BELLMAN_MAX_RANK];
    ck_assert_int_eq(bellman_shape(solver, "value", shape), 2);
    ck_assert(shape[0] == NZ && shape[1] == NK);
    ck_assert_int_eq(bellman_shape(solver, "beta", NULL), 0);
    for (int i = 0; bellman_dataset(solver, i); i++)
        ck_assert_int_ge(bellman_shape(solver, bellman_dataset(solver, i), NULL), 0);

    double z[NZ], k[NK], index[NK], next[NK], c[NK];
    succeed(solver, bellman_read(solver, "z", 0, NZ, z));
    succeed(solver, bellman_read(solver, "k", 0, NK, k));
    for (int64_t row = 0; row < NZ; row++) {
        succeed(solver, bellman_read(solver, "k_next_index", row * NK, NK, index));
        succeed(solver, bellman_read(solver, "k_next", row * NK, NK, next));
        succeed(solver, bellman_read(solver, "c", row * NK, NK, c));
        for (int i = 0; i < NK; i++) {
            ck_assert_double_eq(next[i], k[(int)index[i]]);
            ck_assert_double_eq_tol(c[i], z[row] * pow(k[i], 0.35) + 0.9 * k[i] - next[i], 1e-12);
        }
    }

    expect(solver, bellman_read(solver, "k", 1, NK, k), BELLMAN_BAD_INPUT);
    expect(solver, bellman_read(solver, "k", -1, 1, k), BELLMAN_BAD_INPUT);
    expect(solver, bellman_read(solver, "config", 0, 1, k), BELLMAN_BAD_INPUT);
    ck_assert_int_eq(bellman_shape(solver, "absent", shape), -1);
    ck_assert_double_nan(bellman_number(solver, "absent"));
    bellman_destroy(solver);
}
END_TEST

START_TEST(a_saved_result_loads_as_its_model_and_opens) {
    char folder[] = "/tmp/bellman-library-XXXXXX", path[64];
    ck_assert_ptr_nonnull(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/result.h5", folder);
    bellman_solver *first = solved(0.93), *second = growth(0.5);
    succeed(first, bellman_save(first, path));
    succeed(second, bellman_load_file(second, path));
    succeed(second, bellman_solve(second));
    ck_assert_double_eq(distance(first, second), 0);
    succeed(second, bellman_set(second, "beta", 0.5));
    succeed(second, bellman_solve(second));
    succeed(second, bellman_open(second, path));
    ck_assert_double_eq(distance(first, second), 0);
    for (int k = 0; k < 2; k++) {
        succeed(first, bellman_contents(k ? first : second));
        ck_assert_ptr_nonnull(strstr(bellman_text(k ? first : second), "\"shape\": [3,211], \"name\": \"value\""));
    }
    ck_assert(!unlink(path) && !rmdir(folder));
    expect(second, bellman_open(second, path), BELLMAN_BAD_INPUT);
    ck_assert_int_ne(bellman_save(first, path), BELLMAN_OK);
    ck_assert_ptr_nonnull(strstr(bellman_message(first), path));
    bellman_destroy(first);
    bellman_destroy(second);
}
END_TEST

START_TEST(a_mistake_is_explained_and_leaves_the_solver_usable) {
    bellman_solver *solver = bellman_create();
    expect(solver, bellman_solve(solver), BELLMAN_BAD_INPUT);
    expect(solver, bellman_save(solver, "never.h5"), BELLMAN_BAD_INPUT);
    expect(solver, bellman_load_string(solver, "{"), BELLMAN_BAD_INPUT);
    expect(solver, bellman_set_option(solver, "backend", "abacus"), BELLMAN_BAD_INPUT);
    succeed(solver, bellman_load_string(solver, GROWTH));
    expect(solver, bellman_set(solver, "bta", 0.9), BELLMAN_BAD_INPUT);
    succeed(solver, bellman_set(solver, "beta", 1.2));
    expect(solver, bellman_solve(solver), BELLMAN_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(bellman_message(solver), "beta"));
    ck_assert(!bellman_has_result(solver));
    succeed(solver, bellman_set(solver, "beta", 0.9));
    succeed(solver, bellman_solve(solver));
    ck_assert_str_eq(bellman_message(solver), "");
    bellman_destroy(solver);
    bellman_destroy(NULL);
}
END_TEST

static int stop_at_step_five(const bellman_progress *progress, void *calls) {
    ++*(int *)calls;
    return !strcmp(progress->task, "value") && progress->step >= 5;
}

START_TEST(the_callback_cancels_and_the_next_solve_finishes) {
    bellman_solver *solver = growth(0.95), *whole = solved(0.95);
    int calls = 0;
    succeed(solver, bellman_set_option(solver, "method", "vfi"));
    bellman_on_progress(solver, stop_at_step_five, &calls);
    expect(solver, bellman_solve(solver), BELLMAN_CANCELLED);
    ck_assert(calls > 0 && bellman_has_result(solver));
    ck_assert_double_eq(bellman_number(solver, "converged"), 0);
    assert_within_bounds(solver, whole);

    bellman_on_progress(solver, NULL, NULL);
    succeed(solver, bellman_solve(solver));
    ck_assert_double_le(bellman_number(solver, "error_bound"), 1e-8);
    assert_within_bounds(solver, whole);
    bellman_destroy(solver);
    bellman_destroy(whole);
}
END_TEST

typedef struct {
    bellman_solver *solver;
    double beta;
    char path[64];
    bool failed;
} Errand;

/* Saves as it goes, since HDF5 is what two solvers share. */
static void *solve_repeatedly(void *context) {
    Errand *errand = context;
    for (int i = 0; i < 20 && !errand->failed; i++)
        errand->failed = bellman_set(errand->solver, "beta", errand->beta + 0.001 * i) ||
                         bellman_solve(errand->solver) || bellman_save(errand->solver, errand->path);
    return NULL;
}

START_TEST(two_solvers_in_two_threads_give_what_each_gives_alone) {
    char folder[] = "/tmp/bellman-library-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(folder));
    Errand errands[4]; /* two together, then the same two in turn */
    pthread_t threads[2];
    for (int i = 0; i < 4; i++) {
        errands[i] = (Errand){.solver = growth(0.5), .beta = i % 2 ? 0.9 : 0.95};
        snprintf(errands[i].path, sizeof errands[i].path, "%s/%d.h5", folder, i);
    }
    for (int i = 0; i < 2; i++)
        ck_assert(!pthread_create(&threads[i], NULL, solve_repeatedly, &errands[i]));
    for (int i = 0; i < 2; i++)
        ck_assert(!pthread_join(threads[i], NULL));
    for (int i = 2; i < 4; i++)
        solve_repeatedly(&errands[i]);
    for (int i = 0; i < 4; i++)
        ck_assert_msg(!errands[i].failed && !unlink(errands[i].path), "%s", bellman_message(errands[i].solver));
    for (int i = 0; i < 2; i++)
        ck_assert_double_eq(distance(errands[i].solver, errands[i + 2].solver), 0);
    for (int i = 0; i < 4; i++)
        bellman_destroy(errands[i].solver);
    ck_assert(!rmdir(folder));
}
END_TEST

Suite *library_suite(void) {
    Suite *suite = suite_create("library");
    TCase *tests = tcase_create("library");
    tcase_set_timeout(tests, 60);
    tcase_add_test(tests, a_file_and_a_string_give_the_same_solution);
    tcase_add_test(tests, a_warm_solve_is_shorter_and_agrees_with_a_cold_one);
    tcase_add_test(tests, a_copy_has_the_overrides_and_a_life_of_its_own);
    tcase_add_test(tests, sizes_may_change_between_solves);
    tcase_add_test(tests, arrays_are_read_by_name_in_c_order);
    tcase_add_test(tests, a_saved_result_loads_as_its_model_and_opens);
    tcase_add_test(tests, a_mistake_is_explained_and_leaves_the_solver_usable);
    tcase_add_test(tests, the_callback_cancels_and_the_next_solve_finishes);
    tcase_add_test(tests, two_solvers_in_two_threads_give_what_each_gives_alone);
    suite_add_tcase(suite, tests);
    return suite;
}
