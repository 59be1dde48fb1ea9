/* Ages that are queued give what they give one at a time, whatever goes wrong among them. The CPU has no queue, so here
 * it is lent one. */
#include "api/solver.h"
#include "tests/unit/solving.h"

#include <stdlib.h>

#define LIFE(shock, income, rest)                                                                                      \
    "{`horizon`: 75, `discount`: `0.97 - t / 1000`, `shocks`: {`z`: " shock "}, "                                      \
    "`states`: {`a`: {`min`: 0, `max`: 9, `n`: 40}}, `define`: {`c`: `" income " + 1.02 * a - a'`}, "                  \
    "`feasible`: `c > 0`, " rest "}"
#define CHAIN "{`process`: `rouwenhorst`, `n`: 3, `rho`: 0.5, `sigma`: 0.3, `exp`: true}"
#define AGEING_CHAIN "{`values`: [0.5, 1], `transition`: [[`t / 80`, `1 - t / 80`], [0.2, 0.8]]}"
#define UTILITY "`reward`: `crra(c, 2)`"

static const struct {
    const char *text;
    int method;
    bellman_status status;
    int least_queued, most_queued;
} LIVES[] = {
    {LIFE(CHAIN, "z * exp(t / 50)", UTILITY), 0, BELLMAN_OK, 74, 74},
    {LIFE(CHAIN, "z * exp(t / 50)", UTILITY), SINGLE, BELLMAN_OK, 74, 74},
    {LIFE(AGEING_CHAIN, "z", UTILITY), 0, BELLMAN_OK, 74, 74},
    {LIFE(CHAIN, "z * h", "`choices`: {`h`: {`values`: [0.3, 1]}}, `reward`: `log(c) - h * t / 40`"), 0, BELLMAN_OK, 74,
     74},
    /* Some states are doomed from the last age on, or only from one in the middle. */
    {LIFE(CHAIN, "z * (t < 60)", UTILITY), 0, BELLMAN_OK, 74, 74},
    {LIFE(CHAIN, "z - 3 * (t == 50)", UTILITY), 0, BELLMAN_OK, 25, 32},
    {LIFE(CHAIN, "z - 3 * (t == 50)", UTILITY), SINGLE, BELLMAN_OK, 25, 32},
    /* Objectives are huge at one age. */
    {LIFE(CHAIN, "if(t == 30, 1e-14, z)", UTILITY), 0, BELLMAN_OK, 44, 64},
    /* The search finds a fault at one age, and the host would find another at a younger. */
    {LIFE(CHAIN, "z",
          "`parameters`: {`p`: [1, 2]}, `reward`: `log(c) + if(t == 60, sqrt(-c), 0) + p[(t == 55) * 2 * (a > 1)]`"),
     0, BELLMAN_BAD_INPUT, 14, 32},
    {LIFE(CHAIN, "z", "`parameters`: {`p`: [1, 2]}, `reward`: `log(c) + p[(t == 55) * 2 * (a > 1)]`"), 0,
     BELLMAN_BAD_INPUT, 18, 32},
};

static const BackendOperations *own;
static int queued;

static Status queue(Backend *backend, const Workspace *work, Script *script, const Copy *copy, int copies) {
    queued++;
    if (own->queue)
        return own->queue(backend, work, script, copy, copies);
    Workspace spare = *work;
    TRY(own->run(backend, &spare, script));
    return own->get(backend, copy, copies);
}

static void assert_same(bellman_solver *first, bellman_solver *second, const char *name) {
    int64_t shape[BELLMAN_MAX_RANK], count = 1;
    for (int d = bellman_shape(first, name, shape) - 1; d >= 0; d--)
        count *= shape[d];
    double *a = read_dataset(first, name), *b = read_dataset(second, name);
    for (int64_t i = 0; i < count; i++)
        ck_assert_msg(a[i] == b[i], "%s differs at %lld", name, (long long)i);
    free(a), free(b);
}

START_TEST(a_queue_changes_nothing) {
    bellman_solver *plain = open_solver(_i);
    if (!plain)
        return;
    bellman_solver *hurried = open_solver(_i);
    ck_assert(!bellman_solve(plain) && !bellman_solve(hurried));
    own = hurried->backend->operations;
    BackendOperations counting = *own;
    counting.queue = queue;
    hurried->backend->operations = &counting;
    hurried->backend->queues = 1000, plain->backend->queues = 0;
    for (int life = 0; life < ROWS(LIVES); life++) {
        queued = 0;
        for (bellman_solver *solver = plain; solver; solver = solver == plain ? hurried : NULL) {
            load_model(solver, LIVES[life].text);
            set_method(solver, LIVES[life].method);
            ck_assert_msg(bellman_solve(solver) == LIVES[life].status, "life %d: %s", life, bellman_message(solver));
        }
        ck_assert_msg(queued >= LIVES[life].least_queued && queued <= LIVES[life].most_queued, "life %d queued %d ages",
                      life, queued);
        ck_assert_str_eq(bellman_message(hurried), bellman_message(plain));
        ck_assert_str_eq(bellman_warnings(hurried), bellman_warnings(plain));
        const char *const names[] = {"value", "a_next_index", "error_bound"};
        for (int k = 0; k < ROWS(names) && LIVES[life].status == BELLMAN_OK; k++)
            assert_same(plain, hurried, names[k]);
    }
    bellman_destroy(plain);
    bellman_destroy(hurried);
}
END_TEST

Suite *queued_ages_suite(void) { return suite_on_backends("queued_ages", &a_queue_changes_nothing, 1); }
