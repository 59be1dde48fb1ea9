/* Result files, as a program that links libbellman and has HDF5 files of its own meets them. */
#include "api/bellman.h"

#include <check.h>
#include <fcntl.h>
#include <hdf5.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECTOR = 512, SUPERBLOCK = 96, OWN_NUMBER = 42 };

/* The parameter's accent is a character of its own. */
static const char MODEL[] = "{\"parameters\": {\"e\\u0301\": 0.9}, \"discount\": \"e\\u0301\","
                            " \"states\": {\"a\": {\"min\": 0, \"max\": 1, \"n\": 900}},"
                            " \"reward\": \"log(2 + a - a')\"}";

static char folder[32];

static void enter_folder(void) {
    snprintf(folder, sizeof folder, "/tmp/bellman-test-XXXXXX");
    ck_assert(mkdtemp(folder) && !chdir(folder));
}

static void leave_folder(void) {
    unlink("result.h5");
    unlink("own.h5");
    ck_assert(!chdir(SOURCE_ROOT) && !rmdir(folder));
}

/* On one thread, so that a child process may use it. */
static bellman_solver *solved(void) {
    bellman_solver *solver = bellman_create();
    ck_assert(solver && !bellman_set_option(solver, "backend", "cpu") && !bellman_set_option(solver, "threads", "1"));
    ck_assert_msg(!bellman_load_string(solver, MODEL) && !bellman_solve(solver), "%s", bellman_message(solver));
    return solver;
}

static void assert_refused(bellman_solver *solver) {
    ck_assert_int_eq(bellman_show(solver, "result.h5", 80, 0, 0), BELLMAN_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(bellman_message(solver), "damaged"));
    ck_assert_int_eq(bellman_report(solver, "result.h5", "page.html"), BELLMAN_BAD_INPUT);
    ck_assert_int_eq(bellman_simulate(solver, "result.h5", 1, 1, 0, 0, NULL, NULL), BELLMAN_BAD_INPUT);
    ck_assert_int_eq(bellman_load_file(solver, "result.h5"), BELLMAN_BAD_INPUT);
}

static void assert_refused_with(bellman_solver *solver, int file, const unsigned char *damage, size_t most, off_t at) {
    unsigned char sound[SECTOR];
    ssize_t length = pread(file, sound, most, at);
    ck_assert_int_gt(length, 0);
    if (!memcmp(sound, damage, (size_t)length))
        return;
    ck_assert_int_eq(pwrite(file, damage, (size_t)length, at), length);
    assert_refused(solver);
    ck_assert_int_eq(pwrite(file, sound, (size_t)length, at), length);
}

START_TEST(any_zeroed_sector_or_flipped_bit_is_refused) {
    bellman_solver *solver = solved();
    ck_assert_int_eq(bellman_save(solver, "result.h5"), BELLMAN_OK);
    int file = open("result.h5", O_RDWR);
    off_t size = lseek(file, 0, SEEK_END);
    for (off_t at = 0; at < size; at += SECTOR)
        assert_refused_with(solver, file, (unsigned char[SECTOR]){0}, SECTOR, at);
    for (off_t bit = 0; bit / 8 < size; bit += bit / 8 < SUPERBLOCK ? 1 : 211) {
        unsigned char byte;
        ck_assert_int_eq(pread(file, &byte, 1, bit / 8), 1);
        byte ^= 1 << bit % 8;
        assert_refused_with(solver, file, &byte, 1, bit / 8);
    }
    ck_assert_int_eq(bellman_show(solver, "result.h5", 80, 0, 0), BELLMAN_OK);
    close(file);
    bellman_destroy(solver);
}
END_TEST

/* The host is a process of its own, since what matters is how it exits. */
static void assert_host_succeeds(bool (*host)(bellman_solver *)) {
    bellman_solver *solver = solved();
    pid_t child = fork();
    if (!child) {
        bool sound = host(solver);
        bellman_destroy(solver);
        exit(!sound);
    }
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    bellman_destroy(solver);
}

/* With the dataset still open, only HDF5's exit handler completes the file. */
static bool save_and_write_own_file(bellman_solver *solver) {
    if (bellman_save(solver, "result.h5"))
        return false;
    hid_t file = H5Fcreate("own.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t dataset = H5Dcreate2(file, "x", H5T_NATIVE_INT, H5Screate(H5S_SCALAR), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &(int){OWN_NUMBER}) >= 0 &&
           H5Fclose(file) >= 0;
}

START_TEST(a_host_keeps_its_own_files) {
    assert_host_succeeds(save_and_write_own_file);
    int number = 0;
    hid_t file = H5Fopen("own.h5", H5F_ACC_RDONLY, H5P_DEFAULT), dataset = H5Dopen2(file, "x", H5P_DEFAULT);
    ck_assert_int_ge(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &number), 0);
    ck_assert_int_eq(number, OWN_NUMBER);
    H5Dclose(dataset);
    H5Fclose(file);
}
END_TEST

static bool fail_to_save(bellman_solver *solver) {
    signal(SIGXFSZ, SIG_IGN);
    return !setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}) &&
           bellman_save(solver, "result.h5") == BELLMAN_MACHINE_FAULT;
}

START_TEST(a_host_exits_cleanly_after_a_failed_write) {
    assert_host_succeeds(fail_to_save);
    ck_assert(access("result.h5", F_OK));
}
END_TEST

START_TEST(a_name_is_found_in_either_form) {
    bellman_solver *solver = solved();
    const char *forms[] = {"\xc3\xa9", "e\xcc\x81"};
    for (int i = 0; i < 2; i++) {
        ck_assert(!bellman_set(solver, forms[i], 0.5 + 0.25 * i) && !bellman_solve(solver));
        ck_assert_double_eq(bellman_number(solver, forms[1 - i]), 0.5 + 0.25 * i);
    }
    bellman_destroy(solver);
}
END_TEST

Suite *result_files_suite(void) {
    Suite *suite = suite_create("result_files");
    TCase *tests = tcase_create("result_files");
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, any_zeroed_sector_or_flipped_bit_is_refused);
    tcase_add_test(tests, a_host_keeps_its_own_files);
    tcase_add_test(tests, a_host_exits_cleanly_after_a_failed_write);
    tcase_add_test(tests, a_name_is_found_in_either_form);
    suite_add_tcase(suite, tests);
    return suite;
}
