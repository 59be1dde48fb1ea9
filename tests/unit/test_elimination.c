/* Elimination, on chains whose stationary masses are known. */
#include "solver/base/isa.h"
#include "solver/solve/distribution/elimination.h"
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

/* The chain in steps of a few nodes. An open one's last node is in none. */
typedef struct {
    const KnownChain *known;
    Front front;
    int32_t first_node[MOST_NODES + 1], first_edge[MOST_NODES + 1];
    int32_t target[MOST_NODES * MOST_NODES];
} SteppedChain;

static void cut_into_steps(SteppedChain *chain, Random *random) {
    const KnownChain *known = chain->known;
    const bool open = known->nodes > 1 && one_in(random, 2);
    const int32_t inside = known->nodes - open, longest = 1 + random_below(random, 20);
    int32_t steps = 0, edges = 0;
    for (int32_t first = 0, end; first < inside; first = end) {
        end = (int32_t)least(first + random_below(random, longest + 1), inside);
        for (int32_t j = 0; j < inside; j++) {
            bool leads = false;
            for (int32_t i = first; i < end; i++)
                leads |= known->chance[i][j] > 0;
            chain->target[edges] = j, edges += leads;
        }
        steps += end > first || steps < first / 2; /* some have no node */
        chain->first_node[steps] = end, chain->first_edge[steps] = edges;
    }
    chain->front = (Front){known->nodes, steps, open, chain->first_node, chain->first_edge, .target = chain->target};
}

/* Each node is a shock of its own. */
static Status eliminate_stepped(const SteppedChain *chain, Wide *weight, Log *log) {
    static double whole[MOST_NODES * MOST_NODES];
    const KnownChain *known = chain->known;
    const double *chance[MOST_NODES];
    double exit[MOST_NODES];
    for (int32_t i = 0; i < known->nodes; i++)
        chance[i] = known->chance[i], exit[i] = known->chance[i][known->nodes - 1];
    for (int32_t edge = 0; edge < chain->first_edge[chain->front.steps]; edge++)
        whole[edge] = 1;
    return eliminate(&(FrontalChain){&chain->front, chance, chain->target, whole, exit, known->chance[known->nodes - 1],
                                     &(Monitor){0}, log},
                     weight);
}

/* In bits from one node to the next. The last two leave the range of doubles. */
static const double STEEPEST[] = {0, 3, 60, 450};

START_TEST(every_mass_is_accurate_beside_itself) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        KnownChain *known = calloc(1, sizeof *known);
        SteppedChain *chain = calloc(1, sizeof *chain);
        Random random = {seed};
        Arena arena = {0};
        Log log = {0};
        Wide weight[MOST_NODES];
        ck_assert(known && chain);
        isa_limit((Isa)(seed % ISAS));
        draw_chain(known, &random, seed % 4 ? 90 : MOST_NODES, STEEPEST[_i]);
        chain->known = known;
        cut_into_steps(chain, &random);
        ck_assert_int_eq(front_plan(&chain->front, &arena, &log), OK);
        ck_assert_int_eq(eliminate_stepped(chain, weight, &log), OK);
        for (int32_t i = 0; i < known->nodes; i++)
            ck_assert_double_eq_tol(wide_log2(wide_over(weight[i], weight[0])), known->height[i], 1e-10);
        arena_free(&arena);
        free(chain), free(known);
    }
}
END_TEST

/* Each node leads to its neighbours and back to the first, as at death. */
START_TEST(a_node_that_is_reached_from_afar_takes_one_row) {
    enum { NODES = 1000, EDGES = 3 };
    int32_t first_node[NODES + 1] = {0}, first_edge[NODES + 1] = {0}, target[NODES][EDGES];
    Arena arena = {0};
    Log log = {0};
    for (int32_t i = 0; i < NODES; i++) {
        first_node[i + 1] = i + 1, first_edge[i + 1] = EDGES * (i + 1);
        target[i][0] = 0, target[i][1] = (int32_t)greatest(i - 1, 0), target[i][2] = (int32_t)least(i + 1, NODES - 1);
    }
    Front front = {NODES, NODES, false, first_node, first_edge, .target = *target};
    ck_assert_int_eq(front_plan(&front, &arena, &log), OK);
    ck_assert_int_le(front.rows, TILE + 2);
    ck_assert_int_le(front.columns, TILE + 3);
    arena_free(&arena);
}
END_TEST

Suite *elimination_suite(void) {
    Suite *suite = suite_create("elimination");
    TCase *all = tcase_create("all");
    tcase_add_loop_test(all, every_mass_is_accurate_beside_itself, 0, ROWS(STEEPEST));
    tcase_add_test(all, a_node_that_is_reached_from_afar_takes_one_row);
    suite_add_tcase(suite, all);
    return suite;
}
