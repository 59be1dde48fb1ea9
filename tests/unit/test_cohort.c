/* A life cycle that stays on the back end, against one that comes to the host and a plain loop over its masses. */
#include "solver/solve/engine.h"
#include "tests/unit/bench.h"

enum { AGES = 4 };

/* The tax is a kink, so the mesh has more knots than the grid. */
#define WORKER(n, tax, output)                                                                                         \
    "{`horizon`: 4, `shocks`: {`z`: {`values`: [0.5, 1.5], `transition`: [[0.75, 0.25], [0.5, 0.5]]}},"                \
    " `states`: {`a`: {`min`: 0, `max`: 6, `n`: " n                                                                    \
    ", `curvature`: 2, `continuous`: true}, `job`: {`values`: [0, 1]}},"                                               \
    " `choices`: {`l`: {`min`: 0, `max`: 1}, `aid`: {`values`: [0, 1]}},"                                              \
    " `define`: {`c`: `1.05 * a + z * l * (1 + job) + 0.1 + 0.2 * aid - a' - " tax "`}, `feasible`: `c > 0`,"          \
    " `reward`: `log(c) - l^2 - 0.3 * job' - 0.2 * aid`, `discount`: 0.95, `initial`: {`a`: 1, `job`: 0},"             \
    " `aggregates`: {`A`: `a`, `Y`: `" output "`}, `moments`: {`both`: `A + Y`}}"

#define WORKERS(n)                                                                                                     \
    { WORKER(n, "0", "l + 2 * job' + 4 * aid"), WORKER(n, "0.1 * max(a - 1.1, 0)", "l + 2 * job' + 4 * aid + t"), NULL }

/* A row of the long grid fills more than a block of the card. Its scans are slow, so one instruction set takes it. */
static const char *const LONG[] = WORKERS("300"), *const SHORT[] = WORKERS("40");

static void solve(Bench *bench, Engine *engine, bool moments_only) {
    *engine = (Engine){&bench->model,         &bench->plan, bench->options,
                       bench->period.backend, &bench->log,  .moments_only = moments_only};
    SUCCEED(engine_solve(engine, NULL));
    ck_assert(engine->solution.held == moments_only && !engine->solution.mass == moments_only);
    SUCCEED(solution_keep_policy(engine));
}

static double *move_on(Bench *bench, const double *mass, const int32_t *job, const double *saved) {
    const double *a = bench->instance.grid[STATE], *p = bench->instance.chain[0].transition;
    const int64_t points = bench->nx / 2;
    double *moved = room_for(bench, sizeof *moved);
    for (int64_t state = 0; state < bench->count; state++) {
        int64_t below = 0;
        while (below < points - 2 && a[below + 1] <= saved[state])
            below++;
        double share = (saved[state] - a[below]) / (a[below + 1] - a[below]);
        for (int64_t z = 0; z < 2; z++) {
            double flow = mass[state] * p[state / bench->nx * 2 + z],
                   *to = moved + (z * points + below) * 2 + job[state];
            to[0] += flow * (1 - share), to[2] += flow * share;
        }
    }
    return moved;
}

static void check_cohort(Bench *bench) {
    Engine held, whole;
    solve(bench, &held, true);
    solve(bench, &whole, false);
    const Solution *got = &held.solution, *want = &whole.solution;
    const int saves = bench->model.state[0].control;
    const double *mass = want->mass;
    for (int64_t t = 0, at = 0; t < AGES; t++) {
        double wealth = 0, output = bench->plan.means.ages ? (double)t : 0;
        for (int64_t state = 0; state < bench->count; state++, at++) {
            ck_assert(got->next[at] == want->next[at] && got->choice[at] == want->choice[at]);
            for (int k = 0; k < 2; k++)
                ck_assert_double_eq_tol(got->control[k][at], want->control[k][at], 1e-7);
            wealth += mass[state] * bench->instance.grid[STATE][state % bench->nx / 2];
            output += mass[state] * (got->control[!saves][at] + 2 * got->next[at] + 4 * got->choice[at]);
        }
        assert_near(bench, got->aggregate[t], wealth);
        assert_near(bench, got->aggregate[AGES + t], output);
        mass = move_on(bench, mass, got->next + t * bench->count, got->control[saves] + t * bench->count);
    }
    engine_free(&held);
    engine_free(&whole);
}

START_TEST(the_means_are_those_of_a_plain_loop) {
    on_machine(_i, _i >= ON_CARD || _i == ISA_AVX2 ? LONG : SHORT, false, check_cohort);
}
END_TEST

Suite *cohort_suite(void) {
    const TTest *tests[] = {the_means_are_those_of_a_plain_loop};
    return suite_on_machines("cohort", tests, ROWS(tests));
}
