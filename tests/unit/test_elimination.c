/* Elimination, on chains whose stationary masses are known. */
#include "solver/base/isa.h"
#include "solver/solve/distribution/halves.h"
#include "solver/solve/monitor.h"
#include "tests/unit/solving.h"

#include <stdlib.h>

enum { MOST_NODES = 400 };

/* Metropolis's moves keep masses of 2^height, and so does a flow round a ring, which makes the chain irreversible. */
typedef struct {
    int32_t nodes, body, band;
    double height[MOST_NODES];
    double chance[MOST_NODES][MOST_NODES];
} KnownChain;

static void draw_chain(KnownChain *chain, Random *random, int most_nodes, double steepest) {
    const int32_t nodes = chain->nodes = 1 + random_below(random, most_nodes);
    const double unit = 0.25 / nodes;
    chain->body = nodes - (steepest > 10 || one_in(random, 2) ? 0 : random_below(random, (int)least(nodes, 12)));
    chain->band = 2 + random_below(random, 20);
    for (int32_t i = 1; i < nodes; i++)
        chain->height[i] = chain->height[i - 1] + random_between(random, -steepest, steepest);
    for (int32_t i = 0; i < nodes; i++)
        for (int32_t j = 0; j < i; j++) {
            const double rise = chain->height[j] - chain->height[i];
            bool joined = j == i - 1 || ((i - j <= chain->band || i >= chain->body) && one_in(random, 2));
            double rate = joined && fabs(rise) < 900 ? random_between(random, unit / 10, unit) : 0;
            chain->chance[i][j] = rate * exp2(fmin(rise, 0)), chain->chance[j][i] = rate * exp2(fmin(-rise, 0));
        }
    for (int32_t i = 2; i < nodes; i++) {
        const double lowest = fmin(fmin(chain->height[i - 2], chain->height[i - 1]), chain->height[i]);
        for (int k = 0; k < 3; k++)
            chain->chance[i - k][i - (k + 1) % 3] += 0.2 * exp2(lowest - chain->height[i - k]);
    }
}

static void fill(const void *context, int32_t node, double *row, int64_t step) {
    const KnownChain *chain = context;
    for (int32_t j = 0; j < chain->nodes; j++)
        if (chain->chance[node][j] > 0)
            row[step * j] += chain->chance[node][j];
}

/* In bits from one node to the next. The last two leave the range of doubles. */
static const double STEEPEST[] = {0, 3, 60, 450};

static Status in_any_way(const BandedChain *chain, Arena *scratch, Wide *weight, bool *sound) {
    (void)scratch;
    *sound = true;
    return eliminate(chain, weight);
}

/* Gives how many of the drawn chains it took on. */
static int check_way(Eliminate *way, int most_nodes, double steepest, Pool *pool) {
    int taken = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        KnownChain *chain = calloc(1, sizeof *chain);
        ck_assert_ptr_nonnull(chain);
        isa_limit((Isa)(seed % ISAS));
        draw_chain(chain, &(Random){seed}, most_nodes, steepest);
        Envelope envelope = {chain->nodes, .body = chain->body};
        Arena arena = {0};
        Log log = {0};
        Wide weight[MOST_NODES];
        bool sound;
        ck_assert_int_eq(envelope_open(&envelope, &arena, &log), OK);
        for (int32_t i = 0; i < chain->nodes; i++)
            envelope_widen(&envelope, i, i < chain->body ? (int32_t)greatest(i - chain->band, 0) : 0,
                           (int32_t)least(i + chain->band + 1, chain->body));
        ck_assert_int_eq(envelope_close(&envelope, &log), OK);
        ck_assert_int_eq(way(&(BandedChain){&envelope, fill, chain, &(Monitor){0}, &log, pool}, &arena, weight, &sound),
                         OK);
        for (int32_t i = 0; i < chain->nodes && sound; i++)
            ck_assert_double_eq_tol(wide_log2(wide_over(weight[i], weight[0])), chain->height[i], 1e-10);
        taken += sound;
        arena_free(&arena);
        free(chain);
    }
    return taken;
}

START_TEST(every_mass_is_accurate_beside_itself) { check_way(in_any_way, 90, STEEPEST[_i], NULL); }
END_TEST

START_TEST(two_halves_give_the_same_or_decline) {
    Pool *pool = pool_create(2);
    int taken = check_way(eliminate_in_halves, MOST_NODES, STEEPEST[_i], pool);
    ck_assert_int_ge(taken, STEEPEST[_i] < 10 ? 30 : 0);
    pool_destroy(pool);
}
END_TEST

Suite *elimination_suite(void) {
    Suite *suite = suite_create("elimination");
    TCase *all = tcase_create("all");
    tcase_add_loop_test(all, every_mass_is_accurate_beside_itself, 0, ROWS(STEEPEST));
    tcase_add_loop_test(all, two_halves_give_the_same_or_decline, 0, ROWS(STEEPEST));
    suite_add_tcase(suite, all);
    return suite;
}
