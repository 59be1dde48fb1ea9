/* The stage that looks ahead, its lottery and entry, against plain loops on every back end and instruction set. */
#include "tests/unit/bench.h"

/* z is foreseen and y is not. The outcomes of the first model are recorded, and those of the second are too many. */
#define LEARNER(nz, na)                                                                                                \
    "{`shocks`: {`z`: {`process`: `rouwenhorst`, `n`: " #nz ", `rho`: 0.7, `sigma`: 0.2, `exp`: true},"                \
    "            `y`: {`values`: [0, 1], `transition`: [[0.75, 0.25], [0.5, 0.5]]}},"                                  \
    " `states`: {`h`: {`min`: 0, `max`: 2, `n`: 5, `next`: `0.5 * h + z' * s + 0.1 * a'`},"                            \
    "            `a`: {`min`: 0, `max`: 4, `n`: " #na "}}, `choices`: {`s`: {`values`: [0, 0.5, 1]}},"                 \
    " `define`: {`c`: `z + y + h * (1 - s) + a - a'`}, `feasible`: `c > 0.75`, `reward`: `-1 / c`,"                    \
    " `discount`: `0.9 - 0.1 * s`, `survival`: 0.5}"

static const char *const MODELS[] = {LEARNER(3, 90), LEARNER(11, 12), NULL};

typedef struct {
    int z, y, h, a;
} Place;

static Place place_of_state(const Bench *bench, int64_t state) {
    int na = bench->instance.size[STATE + 1];
    return (Place){(int)(state / na / 10), (int)(state / na / 5 % 2), (int)(state / na % 5), (int)(state % na)};
}

/* The mean of x over an action's outcomes, before y moves. Adds `mass` times their chances to `pushed`, if given. */
static double plain_mean(const Bench *bench, int64_t state, int a_next, int s, const double *x, double mass,
                         double *pushed) {
    const Instance *instance = &bench->instance;
    Place at = place_of_state(bench, state);
    int nz = instance->size[SHOCK], na = instance->size[STATE + 1];
    double mean = 0;
    for (int z = 0; z < nz; z++) {
        double h = 0.25 * at.h + instance->grid[SHOCK][z] * s / 2 + 0.1 * instance->grid[STATE + 1][a_next];
        for (int point = 0; point < 5; point++) {
            double chance = instance->chain[0].transition[at.z * nz + z] * fmax(1 - fabs(2 * fmin(h, 2) - point), 0);
            int target = ((z * 2 + at.y) * 5 + point) * na + a_next;
            mean += chance * x[target];
            if (pushed)
                pushed[target] += mass * chance;
        }
    }
    return mean;
}

static double plain_objective(const Bench *bench, int64_t state, int a_next, int s, const double *w) {
    const double *a = bench->instance.grid[STATE + 1];
    Place at = place_of_state(bench, state);
    double c = bench->instance.grid[SHOCK][at.z] + at.y + 0.5 * at.h * (1 - 0.5 * s) + a[at.a] - a[a_next];
    return c > 0.75 ? -1 / c + (0.9 - 0.05 * s) * plain_mean(bench, state, a_next, s, w, 0, NULL) : -INFINITY;
}

static void check_looking_ahead(Bench *bench) {
    const double *w = put_random_w(bench);
    double *best = room_for(bench, sizeof *best);
    ck_assert_int_eq(bench->period.work.future.slots, bench->instance.size[SHOCK] == 3 ? 6 : 0);
    ck_assert_int_eq(bench->period.method.exact, SEARCH_DIVIDE);
    for (int64_t state = 0; state < bench->count; state++) {
        best[state] = -INFINITY;
        for (int action = 0; action < 3 * bench->instance.size[STATE + 1]; action++)
            best[state] = fmax(best[state], plain_objective(bench, state, action / 3, action % 3, w));
    }
    for (int divides = 0; divides < 2; divides++) {
        Script script;
        choose(bench, divides ? SEARCH_DIVIDE : SEARCH_ALL, &script);
        const double *value = fetch_array(bench, ARRAY_VALUE);
        for (int64_t state = 0; state < bench->count; state++)
            assert_near(bench, value[state], best[state]);
    }
}

/* x after y has moved, or a mass before it does. */
static double *across_y(Bench *bench, const double *in, bool transposed) {
    const double *p = bench->instance.chain[1].transition;
    double *out = room_for(bench, sizeof *out);
    for (int64_t state = 0; state < bench->count; state++) {
        int y = place_of_state(bench, state).y;
        for (int other = 0; other < 2; other++)
            out[state] += p[transposed ? other * 2 + y : y * 2 + other] * in[state + (other - y) * bench->nx];
    }
    return out;
}

/* A quarter of the entrants enter, where there are any. */
static double *run_lottery(Bench *bench, const Lottery *lottery, const double *in, const double *entrants) {
    Links links;
    double *out = room_for(bench, sizeof *out);
    SUCCEED(links_open(&links, &bench->period, VECTORS, entrants, &bench->arena));
    SUCCEED(links_set_lottery(&links, lottery, entrants));
    links.work.shift = 0.25;
    SUCCEED(links_follow(&links, in, out));
    return out;
}

static void check_lottery(Bench *bench) {
    int32_t *next = room_for(bench, sizeof *next), *choice = room_for(bench, sizeof *choice);
    for (int64_t state = 0; state < bench->count; state++) {
        next[state] =
            one_in(&bench->random, 20) ? DOOMED : random_below(&bench->random, bench->instance.size[NEXT + 1]);
        choice[state] = random_below(&bench->random, 3);
    }
    Lottery lottery = {0};
    LotterySource source = {&bench->plan, &bench->period.environment, bench->period.work.shape, next,
                            choice,       .monitor = &bench->monitor};
    SUCCEED(lottery_build(&lottery, &source));
    const double *x = random_values(bench, 0), *y = random_values(bench, 0), *entrants = random_values(bench, 0);
    const double *applied = run_lottery(bench, &lottery, x, NULL), *moved = run_lottery(bench, &lottery, y, entrants);
    const double *ahead = across_y(bench, x, false);
    double *pushed = room_for(bench, sizeof *pushed);
    long double left = 0, right = 0;
    for (int64_t state = 0; state < bench->count; state++) {
        assert_near(bench, applied[state],
                    next[state] < 0 ? 0
                                    : plain_mean(bench, state, next[state], choice[state], ahead, y[state], pushed));
        left += applied[state] * y[state], right += x[state] * (moved[state] - 0.25 * entrants[state]);
    }
    pushed = across_y(bench, pushed, true);
    bench->tolerance = 1e-11;
    for (int64_t state = 0; state < bench->count; state++)
        assert_near(bench, moved[state], pushed[state] + 0.25 * entrants[state]);
    assert_near(bench, (double)left, (double)right);
    lottery_free(&lottery);
}

START_TEST(looking_ahead_takes_the_best_action) { on_machine(_i, MODELS, true, check_looking_ahead); }
END_TEST
START_TEST(the_lottery_and_its_transpose_agree) { on_machine(_i, MODELS, false, check_lottery); }
END_TEST

Suite *outcomes_suite(void) {
    const TTest *tests[] = {looking_ahead_takes_the_best_action, the_lottery_and_its_transpose_agree};
    return suite_on_machines("outcomes", tests, ROWS(tests));
}
