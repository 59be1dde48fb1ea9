/* Structure once, numbers often: new numbers parse, plan and compile nothing, and give what a fresh solver gives. */
#include "api/solver.h"
#include "tests/unit/solving.h"

#include <string.h>

#define HOUSEHOLD(parameters, rest)                                                                                    \
    "{`parameters`: {`r`: 0.02, `gamma`: 1.7, `n`: 60" parameters "}, `discount`: 0.9, "                               \
    "`shocks`: {`z`: {`process`: `rouwenhorst`, `n`: 3, `rho`: 0.5, `sigma`: 0.3, `exp`: true}}, "                     \
    "`states`: {`a`: {`min`: 0, `max`: 9, `n`: `n`}}, `feasible`: `c > 0`, `reward`: `crra(c, gamma)`, " rest "}"

static const char SAVER[] = HOUSEHOLD("", "`define`: {`c`: `z + (1 + r) * a - a'`}");
static const char AGES[] =
    HOUSEHOLD(", `T`: 2", "`horizon`: `T`, `define`: {`c`: `z * exp(t / 20) + (1 + r) * a - a'`}");
static const char MARKET[] = HOUSEHOLD("", "`define`: {`c`: `z + (1 + r) * a - a'`}, `aggregates`: {`A`: `a`}, "
                                           "`equilibrium`: {`r`: {`min`: 0, `max`: 0.1, `zero`: `A - 1`}}");

static int solve_and_count_programs(bellman_solver *solver) {
    ck_assert_msg(bellman_solve(solver) == BELLMAN_OK, "%s", bellman_message(solver));
    return solver->plan.programs.count;
}

/* Loading the model again would wipe out this mark. */
static const char *mark_model(bellman_solver *solver) { return solver->model.description = "marked"; }

START_TEST(new_numbers_keep_the_model_and_its_programs) {
    bellman_solver *solver = open_solver(_i);
    if (!solver)
        return;
    bellman_solver *fresh = open_solver(_i);
    load_model(solver, SAVER);
    load_model(fresh, SAVER);
    int programs = solve_and_count_programs(solver);
    int64_t compiles = solver->account.gpu.compiles;
    const char *mark = mark_model(solver), *name[] = {"gamma", "r", "n", "tol"};
    const double value[] = {2.3, 0.04, 75, 1e-10};
    for (int p = 0; p < ROWS(name); p++) {
        ck_assert(!bellman_set(solver, name[p], value[p]) && !bellman_set(fresh, name[p], value[p]));
        ck_assert_int_eq(solve_and_count_programs(solver), programs);
    }
    ck_assert_ptr_eq(solver->model.description, mark);
    ck_assert_int_eq(solver->account.gpu.compiles, compiles);
    solve_and_count_programs(fresh);
    ck_assert_str_eq(text_string(&solver->model_json), text_string(&fresh->model_json));
    ck_assert_double_le(bellman_number(solver, "error_bound"), 1e-10);
    ck_assert_double_eq_tol(bellman_number(solver, "value"), bellman_number(fresh, "value"), 2e-10);
    bellman_destroy(solver);
    bellman_destroy(fresh);
}
END_TEST

START_TEST(an_expression_or_a_mistake_is_still_seen) {
    bellman_solver *solver = open_solver(_i);
    if (!solver)
        return;
    load_model(solver, SAVER);
    solve_and_count_programs(solver);
    ck_assert_int_eq(bellman_set(solver, "n", -3), BELLMAN_OK);
    ck_assert_int_eq(bellman_solve(solver), BELLMAN_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(bellman_message(solver), "states.a.n"));
    ck_assert(!bellman_set(solver, "n", 40) && !bellman_set_text(solver, "r", "n / 1000"));
    solve_and_count_programs(solver);
    ck_assert_int_eq(bellman_set(solver, "n", 50), BELLMAN_OK);
    solve_and_count_programs(solver);
    ck_assert_double_eq(bellman_number(solver, "r"), 0.05);
    bellman_destroy(solver);
}
END_TEST

START_TEST(more_ages_and_trials_compile_no_more) {
    bellman_solver *solver = open_solver(_i);
    if (!solver)
        return;
    load_model(solver, AGES);
    int programs = solve_and_count_programs(solver);
    ck_assert_int_eq(bellman_set(solver, "T", 40), BELLMAN_OK);
    ck_assert_int_eq(solve_and_count_programs(solver), programs);
    load_model(solver, MARKET);
    programs = solve_and_count_programs(solver);
    ck_assert_int_lt(programs, solver->engine.solution.trials);
    ck_assert_int_eq(bellman_set(solver, "gamma", 2.2), BELLMAN_OK);
    ck_assert_int_eq(solve_and_count_programs(solver), programs);
    bellman_destroy(solver);
}
END_TEST

Suite *reuse_suite(void) {
    const TTest *tests[] = {new_numbers_keep_the_model_and_its_programs, an_expression_or_a_mistake_is_still_seen,
                            more_ages_and_trials_compile_no_more};
    return suite_on_backends("reuse", tests, ROWS(tests));
}
