/* Where the back end's own steps end, against a step whose prices the host makes. That one would correct any mistake
 * of theirs, so nothing else would show it. */
#include "solver/solve/recursion/recursion.h"
#include "tests/unit/bench.h"

#define INCOME(n) "`y`: {`process`: `rouwenhorst`, `n`: " #n ", `rho`: 0.9, `sigma`: 0.04, `exp`: true}"
#define DEBT(n) "`b`: {`min`: -0.3, `max`: 0.3, `n`: " #n "}"
#define EXCLUSION(back)                                                                                                \
    "`out`: {`values`: [0, 1], `next`: {`values`: [0, 1],"                                                             \
    " `weights`: [`1 - d * (1 - " back ")`, `d * (1 - " back ")`]}}"
#define SOVEREIGN(shocks, states, price)                                                                               \
    "{`shocks`: {" shocks "}, `states`: {" states "}, `choices`: {`d`: {`values`: [0, 1]}}, `discount`: 0.9,"          \
    " `define`: {`q`: `" price "`, `c`: `if(d, min(y, 0.95), y + b - q * b')`}, `reward`: `-1 / c`,"                   \
    " `feasible`: `c > 0 and d >= out and (d == 0 or abs(b') < 1e-9)`}"

static const char *const MODELS[] = {
    SOVEREIGN(INCOME(11), DEBT(301) ", " EXCLUSION("0.3"), "E(1 - d) / 1.02"),
    /* two forecasts, of which one is known in advance; a law that reads a shock and a state */
    SOVEREIGN(INCOME(5) ", `m`: {`values`: [0.9, 1], `transition`: [[0.5, 0.5], [0.25, 0.75]]}",
              EXCLUSION("0.3 * m * (1 + 0.5 * out)") ", " DEBT(21), "E(m * (1 - d + d * 0.1 * y / (1 - b))) * E(m)"),
    /* a price that the host tabulates */
    SOVEREIGN(INCOME(7), DEBT(41) ", " EXCLUSION("0.3"), "E(1 - d)^1.3 / 1.02"),
    /* a shock that is foreseen */
    SOVEREIGN(INCOME(7), DEBT(41) ", " EXCLUSION("0.3 * y'"), "E(1 - d) / 1.02"),
    /* no law of motion, no shock, and an x of the next state */
    "{`states`: {`a`: {`min`: 0, `max`: 4, `n`: 50}}, `discount`: 0.9, `define`: {`c`: `1 + 1.2 * a - a'`},"
    " `feasible`: `c > 0`, `reward`: `log(c) + 0.001 * E(a' > 2)`}",
    NULL,
};

static void check_sprint(Bench *bench) {
    Engine engine = {&bench->model, &bench->plan, bench->options, bench->period.backend, .log = &bench->log};
    Recursion recursion;
    bool arrived;
    SUCCEED(engine_solve(&engine, NULL));
    SUCCEED(recursion_open(&recursion, &engine));
    SUCCEED(recursion.choosing->age(&recursion));
    double *iterate = arena_alloc(&bench->arena, 2 * recursion.size, sizeof *iterate),
           *image = iterate + recursion.size;
    SUCCEED(recursion_start(&recursion, iterate));
    SUCCEED(recursion.choosing->sprint(&recursion, iterate, &arrived));
    ck_assert_msg(bench->plan.forecasts.simple && arrived, "in a model of %d x %d states", (int)bench->nz,
                  (int)bench->nx);
    recursion.at_end = false;
    SUCCEED(recursion_step(&recursion, iterate, RIGOUR_EXACT, image));
    double moved = 0, low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < recursion.size; i++)
        moved = fmax(moved, fabs(image[i] - iterate[i]));
    for (int64_t i = recursion.states; i < recursion.size; i++)
        low = fmin(low, image[i]), high = fmax(high, image[i]);
    ck_assert_double_lt(moved, 0.1 * engine.instance.tol);
    ck_assert_double_gt(high - low, 0.5);
    recursion_close(&recursion);
    engine_free(&engine);
}

START_TEST(a_sprint_ends_at_a_solution) { on_machine(_i, MODELS, false, check_sprint); }
END_TEST

Suite *sprint_suite(void) {
    const TTest *tests[] = {a_sprint_ends_at_a_solution};
    return suite_on_machines("sprint", tests, ROWS(tests));
}
