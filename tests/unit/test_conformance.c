/* What every back end must do, through the public interface. */
#include "solver/expr/functions.h"
#include "tests/unit/solving.h"

#include <stdlib.h>

static const int METHODS[] = {0, VFI, EXHAUSTIVE, BLAS, TEXTBOOK};
static const struct {
    int nk, nz;
} SIZES[] = {{2, 2}, {2, 1}, {3, 37}, {13, 5}, {33, 1}, {67, 9}, {129, 4}, {257, 3}, {1031, 2}};

static Text growth(int nk, int nz, double tol) {
    Text text = {0};
    text_printf(&text,
                "{`eta`: 2, `beta`: 0.9, `alpha`: 0.35, `delta`: 0.1, `rho`: 0.8, `sigma`: 0.05, `nk`: %d, `nz`: %d, "
                "`tol`: %g}",
                nk, nz, tol);
    return text;
}

static double solve_with(bellman_solver *solver, const char *text, int method) {
    set_method(solver, method);
    load_model(solver, text);
    ck_assert_msg(!bellman_solve(solver), "method %d: %.1000s\n%s", method, bellman_message(solver), text);
    ck_assert(bellman_number(solver, "converged") == 1);
    return bellman_number(solver, "error_bound");
}

static void assert_every_method_agrees(bellman_solver *solver, const char *text, int methods) {
    Reference reference;
    reference_solve(&reference, text);
    for (int m = 0; m < methods; m++) {
        ck_assert_double_le(solve_with(solver, text, METHODS[m]), reference.input.instance.tol);
        assert_agrees(solver, &reference);
        ck_assert_double_le(solve_with(solver, text, METHODS[m] | SINGLE), fmax(0.02, reference.input.instance.tol));
        assert_agrees(solver, &reference);
    }
    reference_free(&reference);
}

START_TEST(every_method_agrees_with_plain_loops_at_awkward_sizes) {
    bellman_solver *solver = open_solver(_i);
    for (int s = 0; solver && s < ROWS(SIZES); s++) {
        Text text = growth(SIZES[s].nk, SIZES[s].nz, 1e-9);
        assert_every_method_agrees(solver, text_string(&text), SIZES[s].nk < 1000 ? ROWS(METHODS) : 4);
        text_free(&text);
    }
    bellman_destroy(solver);
}
END_TEST

/* The shocks differ in size and are not symmetric, so that a transpose would show. */
START_TEST(several_shocks_states_and_choices_keep_their_axes) {
    bellman_solver *solver = open_solver(_i);
    if (solver)
        assert_every_method_agrees(
            solver,
            "{`shocks`: {`y`: {`values`: [0.1, 1, 2], `transition`: [[0.6, 0.4, 0], [0.1, 0.7, 0.2], [0, 0, 1]]},"
            "            `e`: {`values`: [1, 1.1], `transition`: [[0.9, 0.1], [0.4, 0.6]]}},"
            " `states`: {`b`: {`min`: 0, `max`: 1, `n`: 3}, `a`: {`min`: -2, `max`: 5, `n`: 17}},"
            " `choices`: {`h`: {`values`: [0.5, 1]}},"
            " `define`: {`c`: `e * a + b + y * h - a' - 0.9 * b'`}, `feasible`: `c > 0.01`,"
            " `reward`: `log(c) - h`, `discount`: 0.85}",
            ROWS(METHODS));
    bellman_destroy(solver);
}
END_TEST

START_TEST(a_loose_bound_is_still_true) {
    bellman_solver *solver = open_solver(_i);
    for (int digits = 0; solver && digits < 6; digits++) {
        Text text = growth(263, 3, pow(10, -digits));
        assert_every_method_agrees(solver, text_string(&text), 2);
        text_free(&text);
    }
    bellman_destroy(solver);
}
END_TEST

static void assert_bound_holds_when_cut_short(bellman_solver *solver, Reference *reference, int method) {
    static const char *const CAPS[] = {"1", "2", "3"};
    set_method(solver, method);
    for (int cap = 0; cap < ROWS(CAPS); cap++) {
        ck_assert_int_eq(bellman_set_option(solver, "max-iterations", CAPS[cap]), BELLMAN_OK);
        load_model(solver, reference->text);
        bellman_status status = bellman_solve(solver);
        ck_assert(status == BELLMAN_NOT_CONVERGED || (cap && status == BELLMAN_OK));
        ck_assert(bellman_number(solver, "converged") == (status == BELLMAN_OK));
        ck_assert_double_finite(bellman_number(solver, "error_bound"));
        assert_agrees(solver, reference);
    }
}

START_TEST(the_bound_of_an_unfinished_solve_is_true) {
    bellman_solver *solver = open_solver(_i);
    if (!solver)
        return;
    Text text = growth(331, 3, 1e-10);
    Reference reference;
    reference_solve(&reference, text_string(&text));
    for (int m = 0; m < 2 * ROWS(METHODS); m++)
        assert_bound_holds_when_cut_short(solver, &reference, METHODS[m / 2] | m % 2 * SINGLE);
    reference_free(&reference);
    text_free(&text);
    bellman_destroy(solver);
}
END_TEST

/* With log utility and full depreciation, k' = alpha beta z k^alpha, and V is linear in log k and log z. A grid can
 * only lose, and by the square of its step. */
static void assert_closed_form(bellman_solver *solver, int nk, int method) {
    const double alpha = 0.35, beta = 0.9, rho = 0.8, saved = alpha * beta;
    const int nz = 3;
    Text text = {0};
    text_printf(&text, "{`eta`: 1, `delta`: 1, `alpha`: %g, `beta`: %g, `rho`: %g, `sigma`: 0.05, `nk`: %d, `nz`: %d}",
                alpha, beta, rho, nk, nz);
    double bound = solve_with(solver, text_string(&text), method);
    double *k = read_dataset(solver, "k"), *z = read_dataset(solver, "z"), step = k[1] - k[0];
    double *value = read_dataset(solver, "value"), *next = read_dataset(solver, "k_next");
    double constant = (log(1 - saved) + saved / (1 - saved) * log(saved)) / (1 - beta), above = 0, below = 0, off = 0;
    for (int i = 0; i < nz * nk; i++) {
        double exact = constant + (alpha * log(k[i % nk]) + log(z[i / nk]) / (1 - beta * rho)) / (1 - saved);
        above = greater(above, value[i] - exact);
        below = greater(below, exact - value[i]);
        off = greater(off, fabs(next[i] - saved * z[i / nk] * pow(k[i % nk], alpha)));
    }
    ck_assert_double_le(above, bound + 1e-13);
    ck_assert_double_le(below, bound + step * step / (k[0] * k[0]) / (1 - beta));
    ck_assert_double_le(off, step + sqrt(bound));
    free(k), free(z), free(value), free(next);
    text_free(&text);
}

START_TEST(growth_with_full_depreciation_has_its_closed_form) {
    bellman_solver *solver = open_solver(_i);
    for (int single = 0; solver && single <= SINGLE; single += SINGLE) {
        assert_closed_form(solver, 211, TEXTBOOK | single);
        assert_closed_form(solver, 4099, VFI | single);
        assert_closed_form(solver, 4099, BLAS | single);
        assert_closed_form(solver, 100003, single);
    }
    bellman_destroy(solver);
}
END_TEST

Suite *conformance_suite(void) {
    const TTest *tests[] = {every_method_agrees_with_plain_loops_at_awkward_sizes,
                            several_shocks_states_and_choices_keep_their_axes, a_loose_bound_is_still_true,
                            the_bound_of_an_unfinished_solve_is_true,
                            growth_with_full_depreciation_has_its_closed_form};
    return suite_on_backends("conformance", tests, sizeof tests / sizeof(const TTest *));
}
