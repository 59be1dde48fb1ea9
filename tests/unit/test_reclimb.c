/* A climb that goes by the last one's drops must end exactly as one that tries every state's neighbours. */
#include "solver/cpu/cpu.h"
#include "tests/unit/bench.h"

#include <string.h>

#define SAVER(points, reward)                                                                                          \
    "{`shocks`: {`y`: {`process`: `rouwenhorst`, `n`: 3, `rho`: 0.5, `sd`: 0.3, `exp`: true}},"                        \
    " `states`: {`a`: {`min`: -1, `max`: 6, `n`: " #points "}}, `define`: {`c`: `y + 1.02 * a - a'`},"                 \
    " `feasible`: `c > 0.1`, `discount`: 0.9, `reward`: `" reward "`}"

static const char *const SMOOTH[] = {SAVER(700, "log(c)"), NULL};
static const char *const MODELS[] = {SAVER(700, "log(c)"),
                                     SAVER(2, "log(c)"),
                                     SAVER(45, "-1 / c"),
                                     SAVER(300, "1e9 + log(c)"),
                                     SAVER(300, "1e-44 * log(c)"),
                                     SAVER(300, "1e41 * log(c)"),
                                     SAVER(300, "c"),
                                     SAVER(300, "0"),
                                     SAVER(300, "log(c) - 0.01 * (a' != a) + 0.05 * (a' < 2)"),
                                     NULL};

typedef struct {
    Workspace *work;
    Interpreter *interpreter;
    Drop *drop;
} Climber;

static void climb_plainly(const Climber *climber, const Workspace *work, bool rewarded, Drop *drop, double *reduced) {
    const int64_t count = state_count(&work->shape);
    reductions_clear(reduced);
    for (int64_t first = 0; first < count; first += LANES)
        cpu_search_loops()->climb(work, climber->interpreter, first, (int)least(LANES, count - first), rewarded, drop,
                                  reduced);
}

static void reclimb(const Climber *climber, double *reduced) {
    reductions_clear(reduced);
    cpu_search_loops()->reclimb(climber->work, climber->interpreter, 0, (int)state_count(&climber->work->shape),
                                climber->drop, reduced);
}

/* From the best actions for a concave W of the reward's own scale. */
static Climber first_climb(Bench *bench) {
    Climber climber = {&bench->period.work, .drop = room_for(bench, sizeof(Drop))};
    Workspace *work = climber.work;
    double *w = work->w, reduced[REDUCTIONS];
    Script script;
    SUCCEED(interpreter_create(&climber.interpreter, 1, &bench->arena, bench->period.reward.program, &bench->log));
    interpreter_set(climber.interpreter, 1, &bench->period.reward);
    memset(w, 0, (size_t)bench->count * sizeof *w);
    choose(bench, SEARCH_ALL, &script);
    const double scale =
        ((double *)work->reward)[bench->count - 1] - ((double *)work->reward)[bench->count - bench->nx];
    for (int64_t state = 0; state < bench->count; state++)
        w[state] = scale * log(0.2 + (double)(state % bench->nx) / (double)bench->nx);
    choose(bench, SEARCH_ALL, &script);
    work->search.huge = INFINITY;
    climb_plainly(&climber, work, false, climber.drop, reduced);
    return climber;
}

/* Some neighbours come to all but tie with a state's choice, and now and then one is lost. */
static void unsettle(Bench *bench, const Climber *climber, double nearness, int one_state_in) {
    for (int64_t state = 0; state < bench->count; state++) {
        const int32_t at = climber->work->next[state], side = one_in(&bench->random, 2) ? 1 : -1;
        double *w = (double *)climber->work->w + (state - state % bench->nx);
        const double drop = side > 0 ? climber->drop[state].up : climber->drop[state].down;
        if (at < 0 || at + side < 0 || at + side >= bench->nx || !one_in(&bench->random, one_state_in) || isnan(drop))
            continue;
        w[at + side] = one_in(&bench->random, 50)
                           ? -INFINITY
                           : w[at] + drop * (1 + random_between(&bench->random, -1, 1) * nearness);
    }
}

static void check_against_a_plain_climb(Bench *bench) {
    static const double NEARNESS[] = {0, 1e-7, 1e-6, 1e-4, 0.1, 3};
    for (int trial = 0; trial < 4 * ROWS(NEARNESS); trial++) {
        const Climber climber = first_climb(bench);
        for (int round = 0; round < 4; round++) {
            double got[REDUCTIONS], want[REDUCTIONS];
            unsettle(bench, &climber, NEARNESS[trial / 4], trial % 2 ? 2 : 40);
            climber.work->search.huge = trial % 4 < 2 ? INFINITY : 0.5;
            Workspace twin = *climber.work;
            twin.next = fetch(bench, twin.next, sizeof(int32_t)),
            twin.reward = fetch(bench, twin.reward, sizeof(double));
            climb_plainly(&climber, &twin, true, NULL, want);
            reclimb(&climber, got);
            ck_assert_mem_eq(climber.work->next, twin.next, (size_t)bench->count * sizeof(int32_t));
            ck_assert_mem_eq(climber.work->reward, twin.reward, (size_t)bench->count * sizeof(double));
            ck_assert_mem_eq(got, want, sizeof got);
        }
    }
}

/* A state that is climbed gets its drops afresh, which wipes out the mark. */
static void check_that_few_are_climbed(Bench *bench) {
    const Climber climber = first_climb(bench);
    double reduced[REDUCTIONS];
    int64_t climbed = 0;
    for (int64_t state = 0; state < bench->count; state++)
        climber.drop[state].up = nextafterf(climber.drop[state].up, -INFINITY);
    const Drop *marked = fetch(bench, climber.drop, sizeof(Drop));
    reclimb(&climber, reduced);
    for (int64_t state = 0; state < bench->count; state++)
        climbed += climber.work->next[state] >= 0 && climber.drop[state].up != marked[state].up;
    ck_assert_int_lt(climbed, bench->count / 100);
}

START_TEST(it_ends_as_a_plain_climb_does) { on_machine(_i, MODELS, false, check_against_a_plain_climb); }
END_TEST

START_TEST(it_leaves_settled_states_alone) { on_machine(_i, SMOOTH, false, check_that_few_are_climbed); }
END_TEST

Suite *reclimb_suite(void) {
    Suite *suite = suite_create("reclimb");
    TCase *tests = tcase_create("cpu");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, it_ends_as_a_plain_climb_does, 0, ISAS);
    tcase_add_loop_test(tests, it_leaves_settled_states_alone, 0, ISAS);
    suite_add_tcase(suite, tests);
    return suite;
}
