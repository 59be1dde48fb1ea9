/* Each stage and each link against a plain loop, on every back end and instruction set. */
#include "solver/cpu/cpu.h"
#include "solver/kernel/summary.h"
#include "solver/solve/simulation/economy.h"
#include "tests/unit/bench.h"

/* All have the reward of plain_reward. The last three are large enough for several threads or blocks. */
#define SAVER(shocks, z, n, rest)                                                                                      \
    "{`shocks`: {" shocks "}, `states`: {`a`: {`min`: 0, `max`: 4, `n`: " #n "}}, " rest " `discount`: 0.9, "          \
    "`define`: {`c`: `" z " + a - a'`}, `feasible`: `c > 0.75`}"
#define PLAIN "`reward`: `-1 / c`,"
#define AR1(n) "`z`: {`process`: `rouwenhorst`, `n`: " #n ", `rho`: 0.7, `sigma`: 0.2, `exp`: true}"
#define SPARSE "`y`: {`values`: [0, 0.25, 0.5], `transition`: [[1, 0, 0], [0.25, 0.5, 0.25], [0, 1e-300, 1]]}"

static const char *const MODELS[] = {
    SAVER("", "0.5", 37, PLAIN),
    SAVER(SPARSE, "y", 45, PLAIN),
    SAVER(AR1(7), "z", 70, "`choices`: {`h`: {`values`: [0, 1, 2]}}, `reward`: `-1 / c - (h - a) * (h - a)`,"),
    SAVER(AR1(5) ", " SPARSE, "z + y", 33, PLAIN),
    SAVER(AR1(13), "z", 21, PLAIN),
    SAVER(AR1(19), "z", 9, PLAIN),
    SAVER(AR1(29), "z", 171, PLAIN),
    SAVER(AR1(4), "z", 1500, PLAIN),
    SAVER(SPARSE ", " AR1(11), "y + z", 300, PLAIN),
    NULL,
};

/* ---- The plain loops ---- */

static double probability(const Bench *bench, int64_t z, int64_t z_next, bool *possible) {
    double p = 1;
    *possible = true;
    for (int s = bench->model.shocks - 1; s >= 0; s--) {
        int64_t n = bench->instance.size[SHOCK + s];
        double own = bench->instance.chain[s].transition[z % n * n + z_next % n];
        p *= own, *possible &= own > 0;
        z /= n, z_next /= n;
    }
    return p;
}

static double plain_mean(const Bench *bench, const double *values, int64_t z, int64_t x) {
    double mean = 0;
    for (int64_t z_next = 0; z_next < bench->nz; z_next++) {
        bool possible;
        double p = probability(bench, z, z_next, &possible), value = values[z_next * bench->nx + x];
        mean += !possible ? 0 : value == -INFINITY ? value : p * value;
    }
    return mean;
}

static double plain_reward(const Bench *bench, int64_t state, int32_t next, int32_t choice) {
    const Instance *instance = &bench->instance;
    double income = bench->model.shocks ? 0 : 0.5, a = instance->grid[STATE][state % bench->nx];
    for (int64_t s = bench->model.shocks - 1, z = state / bench->nx; s >= 0; z /= instance->size[SHOCK + s--])
        income += instance->grid[SHOCK + s][z % instance->size[SHOCK + s]];
    double c = income + a - instance->grid[STATE][next];
    return c > 0.75 ? -1 / c - (bench->model.choices ? (choice - a) * (choice - a) : 0) : -INFINITY;
}

/* Some states have no action, and a third go to one point, which in the larger models is a crowd. */
static int32_t *random_policy(Bench *bench) {
    int32_t *next = room_for(bench, sizeof *next);
    for (int64_t state = 0; state < bench->count; state++)
        next[state] = one_in(&bench->random, 20) ? DOOMED
                      : state < bench->nx * 9 / 10 || one_in(&bench->random, 3)
                          ? 2
                          : random_below(&bench->random, (int)bench->nx);
    return next;
}

/* ---- Stages ---- */

static void assert_chooses_best(Bench *bench, const double *w, SearchMethod method) {
    const Workspace *work = &bench->period.work;
    Script script;
    choose(bench, method, &script);
    const double *value = fetch_array(bench, ARRAY_VALUE);
    const int32_t *next = fetch(bench, work->next, 4), *choice = work->choice ? fetch(bench, work->choice, 4) : NULL;
    double finite = 0, at_bottom = 0;
    for (int64_t state = 0; state < bench->count; state++) {
        const double *row = w + state - state % bench->nx;
        double best = -INFINITY;
        for (int32_t x = 0; x < bench->nx; x++)
            for (int32_t h = 0; h < bench->instance.nh; h++)
                best = fmax(best, plain_reward(bench, state, x, h) + row[x]);
        assert_near(bench, value[state], best);
        assert_near(bench,
                    next[state] == DOOMED
                        ? -INFINITY
                        : plain_reward(bench, state, next[state], choice ? choice[state] : 0) + row[next[state]],
                    best);
        finite += best > -INFINITY, at_bottom += !next[state];
    }
    ck_assert_double_eq(script.sum[SUM_FINITE], finite);
    ck_assert_double_eq(script.sum[SUM_AT_ENDS], at_bottom);
}

static void check_choose(Bench *bench) {
    const double *w = put_random_w(bench);
    ck_assert_int_eq(bench->period.method.exact, SEARCH_DIVIDE);
    assert_chooses_best(bench, w, SEARCH_ALL);
    for (int32_t branching = 2; branching >= 0; branching--) {
        bench->period.work.search.branching = branching;
        assert_chooses_best(bench, w, SEARCH_DIVIDE);
    }
    Backend *backend = bench->period.backend; /* so slow that each search is cut into slices */
    double pace = backend->pace;
    backend->pace = 2 * search_work(&bench->period.work, SEARCH_DIVIDE);
    assert_chooses_best(bench, w, SEARCH_ALL);
    assert_chooses_best(bench, w, SEARCH_DIVIDE);
    backend->pace = pace;
}

/* Gives whether the search sets that reduction. */
static bool search_apart(Bench *bench, SearchMethod method, int32_t apart, bool margins, int reduction) {
    Period *period = &bench->period;
    Script script = {0};
    script_add(&script, stages_improve(&bench->plan.stages), 1);
    period->work.search.method = method;
    script_begin(&script, &period->work, period->backend);
    period->work.search.apart = apart, period->work.search.margins = margins;
    while (script.state != SCRIPT_DONE)
        SUCCEED(script_resume(&script, &period->work, period->backend, period->monitor));
    return script.reduced[reduction] > 0;
}

/* Gives the lowest choice to the states that are `apart`, or to all the others. */
static void spoil_policy(Bench *bench, const int32_t *best, int32_t apart, bool those) {
    int32_t *next = room_for(bench, sizeof *next);
    for (int64_t state = 0, x = 0; state < bench->count; x = ++state % bench->nx)
        next[state] = best[state] >= 0 && (x % apart == 0 || x == bench->nx - 1) == those ? 0 : best[state];
    Backend *backend = bench->period.backend;
    SUCCEED(backend->operations->put(backend, bench->period.work.next, next, (size_t)bench->count * sizeof *next));
}

/* It is ragged, but the choices still differ from state to state. */
static void put_rising_w(Bench *bench) {
    double *w = random_values(bench, 0);
    for (int64_t state = 0; state < bench->count; state++)
        w[state] = w[state] / 1000 + bench->instance.grid[STATE][state % bench->nx];
    SUCCEED(period_put_values(&bench->period, w));
    workspace_swap(&bench->period.work);
}

static void check_states_apart(Bench *bench) {
    Workspace *work = &bench->period.work;
    Script script;
    for (int32_t branching = 0; branching <= 2 && !bench->model.choices; branching++) {
        const int32_t apart = branching < 2 ? 16 : 8;
        put_rising_w(bench);
        work->search.branching = branching;
        choose(bench, SEARCH_ALL, &script);
        const int32_t *best = fetch(bench, work->next, 4);
        spoil_policy(bench, best, apart, false);
        ck_assert(!search_apart(bench, SEARCH_VERIFY, apart, false, REDUCED_CHANGED));
        ck_assert(!search_apart(bench, SEARCH_VERIFY, apart, true, REDUCED_LOST));
        ck_assert(!search_apart(bench, SEARCH_DIVIDE, apart, false, REDUCED_DIED));
        ck_assert_mem_eq(fetch(bench, work->next, 4), best, (size_t)bench->count * sizeof *best);
        work->search.reward_error = 1e17;
        ck_assert(!search_apart(bench, SEARCH_VERIFY, apart, false, REDUCED_CHANGED));
        ck_assert(search_apart(bench, SEARCH_VERIFY, apart, true, REDUCED_LOST));
        work->search.reward_error = 0;
        spoil_policy(bench, best, apart, true);
        ck_assert(search_apart(bench, SEARCH_VERIFY, apart, false, REDUCED_CHANGED));
    }
}

static void check_expect(Bench *bench) {
    for (int doomed_one_in = 0; doomed_one_in <= 40; doomed_one_in += 40) {
        double *value = random_values(bench, doomed_one_in);
        Script script;
        SUCCEED(period_put_values(&bench->period, value));
        SUCCEED(period_run(&bench->period, stages_continuation(&bench->plan.stages), SEARCH_ALL, &script));
        const double *w = fetch_array(bench, ARRAY_W);
        for (int64_t state = 0; state < bench->count; state++)
            assert_near(bench, w[state], 0.9 * plain_mean(bench, value, state / bench->nx, state % bench->nx));
    }
}

static void check_fused_step(Bench *bench) {
    const Stages *stages = &bench->plan.stages;
    const double *w = put_random_w(bench);
    Script script;
    choose(bench, SEARCH_DIVIDE, &script);
    const double *value = fetch_array(bench, ARRAY_VALUE);
    Routine step = stages_evaluate(stages, ARRAY_W, ARRAY_W_NEXT, MEASURED);
    ck_assert_int_eq(step.count, 1);
    SUCCEED(period_run(&bench->period, step, SEARCH_ALL, &script));
    const double *fresh = fetch_array(bench, ARRAY_W_NEXT);
    double high = -INFINITY, low = INFINITY;
    for (int64_t state = 0; state < bench->count; state++)
        high = fmax(high, fresh[state] - w[state]), low = fmin(low, fresh[state] - w[state]);
    ck_assert_double_eq(script.reduced[REDUCED_HIGH], high);
    ck_assert_double_eq(-script.reduced[REDUCED_MINUS_LOW], low);
    bench->period.work.doomed = true;
    SUCCEED(period_run(&bench->period, stages_doom(stages), SEARCH_ALL, &script));
    fresh = fetch_array(bench, ARRAY_W_NEXT);
    for (int64_t state = 0; state < bench->count; state++)
        assert_near(bench, fresh[state], 0.9 * plain_mean(bench, value, state / bench->nx, state % bench->nx));
}

/* ---- Links ---- */

static double *run_link(Bench *bench, const int32_t *next, const double *in, bool transposed) {
    Links links;
    double *out = room_for(bench, sizeof *out);
    SUCCEED(links_open(&links, &bench->period, VECTORS, transposed, &bench->arena));
    SUCCEED(links_set_policy(&links, next));
    SUCCEED(links_follow(&links, in, out));
    return out;
}

static void assert_link(Bench *bench, bool chooses, bool expects) {
    const int32_t *next = random_policy(bench);
    const double *x = random_values(bench, 0), *y = random_values(bench, 0);
    const double *applied = run_link(bench, next, x, false), *transposed = run_link(bench, next, y, true);
    double *pushed = room_for(bench, sizeof *pushed);
    long double left = 0, right = 0;
    for (int64_t state = 0; state < bench->count; state++) {
        int64_t z = state / bench->nx, to = chooses ? next[state] : state % bench->nx;
        double mean = 0;
        for (int64_t z_next = 0; z_next < bench->nz && to >= 0; z_next++) {
            bool possible;
            double p = expects ? probability(bench, z, z_next, &possible) : z == z_next;
            mean += p * x[z_next * bench->nx + to];
            pushed[z_next * bench->nx + to] += p * y[state];
        }
        assert_near(bench, applied[state], mean);
        left += applied[state] * y[state], right += x[state] * transposed[state];
    }
    bench->tolerance = 1e-11;
    for (int64_t state = 0; state < bench->count; state++)
        assert_near(bench, transposed[state], pushed[state]);
    assert_near(bench, (double)left, (double)right);
}

static void check_links(Bench *bench) {
    Stages period = bench->plan.stages;
    assert_link(bench, true, true);
    for (int s = 0; s < period.count; s++) {
        bench->plan.stages = (Stages){1, {period.stage[s]}};
        if (period.stage[s].link != DO_NOTHING)
            assert_link(bench, period.stage[s].link == DO_FOLLOW, period.stage[s].link == DO_EXPECT);
    }
}

static void check_combination(Bench *bench) {
    const double *x = random_values(bench, 0), *y = random_values(bench, 0);
    double *out = room_for(bench, sizeof *out), want[4] = {0};
    Links links;
    SUCCEED(links_open(&links, &bench->period, VECTORS, true, &bench->arena));
    SUCCEED(links_put(&links, 0, x));
    SUCCEED(links_put(&links, 1, y));
    links.work.combination = (Combination){2, {3, -0.5}};
    links_combine(&links, 2, true);
    SUCCEED(links_run(&links));
    SUCCEED(links_get(&links, 2, out));
    for (int64_t state = 0; state < bench->count; state++) {
        double sum = 3 * x[state] - 0.5 * y[state];
        assert_near(bench, out[state], sum);
        want[0] += sum * x[state], want[1] += sum * y[state], want[2] += sum * sum, want[3] += fabs(sum);
    }
    bench->tolerance = 1e-11;
    for (int k = 0; k < 4; k++)
        assert_near(bench, links.script.sum[k], want[k]);
}

/* Agents who start at one state arrive where its mass does. */
static void check_sampling(Bench *bench) {
    enum { AGENTS = 100000 };
    Economy economy = {.stages = bench->plan.stages, .shocks = bench->model.shocks, .count = bench->count};
    int64_t start = bench->count / 2;
    economy.next = random_policy(bench);
    economy.next[start] = 5;
    for (int64_t s = 0, stride = bench->count; s < economy.shocks; s++) {
        int64_t n = economy.size[s] = bench->instance.size[SHOCK + s];
        economy.stride[s] = stride /= n;
        economy.cumulative[s] = room_for(bench, (size_t)n * sizeof(double));
        for (int64_t i = 0; i < n * n; i++)
            economy.cumulative[s][i] =
                bench->instance.chain[s].transition[i] + (i % n ? economy.cumulative[s][i - 1] : 0);
    }
    double *mass = room_for(bench, sizeof *mass), *share = room_for(bench, sizeof *share);
    mass[start] = 1;
    mass = run_link(bench, economy.next, mass, true);
    for (int agent = 0; agent < AGENTS; agent++)
        share[economy_step(&economy, 1, agent, 1, start, &(bool){false})] += 1.0 / AGENTS;
    for (int64_t state = 0; state < bench->count; state++)
        ck_assert_double_le(fabs(share[state] - mass[state]),
                            5 * sqrt(mass[state] / AGENTS) + (mass[state] > 0) * 3e-5);
}

/* The host finds them, whichever back end searches. */
static void check_roofs(Bench *bench) {
    Workspace work = bench->period.work;
    const Roofs *roofs = &work.search.roofs;
    Interpreter *interpreter;
    Roof roof[32];
    if (!is_bounded(&work, bench->period.reward.program))
        return;
    work.search.roofs = (Roofs){NULL, (int32_t)bench->nx, (int32_t)tasks_for(bench->nx, 47), 0, 47};
    SUCCEED(interpreter_create(&interpreter, 1, &bench->arena, bench->period.reward.program, &bench->log));
    interpreter_set(interpreter, 1, &bench->period.reward);
    double finite = 0, breaches = 0;
    for (int64_t block = 0; block < roof_block(roofs, bench->count); block++) {
        cpu_search_loops()->roofs(&work, interpreter, block, roof);
        for (int32_t i = 0, n = block_states(roofs, block); i < n; i += 7)
            for (int32_t next = 0; next < bench->nx; next++) {
                const Roof *over = &roof[next / 47];
                double v = side_coordinate(next % 47, (int32_t)least(47, bench->nx - next + next % 47));
                double bound = over->level + over->slope * side_coordinate(i, n) + over->tilt * v;
                breaches += !(plain_reward(bench, block_start(roofs, block) + i, next, 0) <= bound);
                finite += isfinite(bound);
            }
    }
    ck_assert_double_eq(breaches, 0);
    ck_assert_double_gt(finite, 0);
}

START_TEST(roofs_lie_over_every_reward) { on_machine(_i, MODELS, false, check_roofs); }

START_TEST(choose_takes_the_best_action) { on_machine(_i, MODELS, true, check_choose); }
END_TEST
START_TEST(states_that_are_verified_bound_those_between) { on_machine(_i, MODELS, false, check_states_apart); }
END_TEST
START_TEST(expect_averages_and_passes_on_doom) { on_machine(_i, MODELS, true, check_expect); }
END_TEST
START_TEST(the_fused_step_is_one_stage_after_the_other) { on_machine(_i, MODELS, true, check_fused_step); }
END_TEST
START_TEST(each_link_and_its_transpose_agree) { on_machine(_i, MODELS, false, check_links); }
END_TEST
START_TEST(vectors_combine) { on_machine(_i, MODELS, false, check_combination); }
END_TEST
START_TEST(samples_follow_the_link) { on_machine(ISA_BASE, MODELS, false, check_sampling); }
END_TEST

Suite *stages_suite(void) {
    const TTest *tests[] = {roofs_lie_over_every_reward,
                            choose_takes_the_best_action,
                            expect_averages_and_passes_on_doom,
                            the_fused_step_is_one_stage_after_the_other,
                            each_link_and_its_transpose_agree,
                            vectors_combine,
                            states_that_are_verified_bound_those_between};
    Suite *suite = suite_on_machines("stages", tests, ROWS(tests));
    TCase *sampling = tcase_create("sampling");
    tcase_set_timeout(sampling, 300);
    tcase_add_test(sampling, samples_follow_the_link);
    suite_add_tcase(suite, sampling);
    return suite;
}
