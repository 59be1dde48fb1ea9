/* One period of a model on some back end, for holding its stages and links against plain loops. */
#ifndef BELLMAN_TEST_BENCH_H
#define BELLMAN_TEST_BENCH_H

#include "solver/base/isa.h"
#include "solver/solve/links.h"
#include "tests/unit/solving.h"

enum { ON_CARD = ISAS, ON_CARD_WITH_BLAS, MACHINES, VECTORS = 4 };

typedef struct {
    Log log;
    Config *config;
    Model model;
    Plan plan;
    Instance instance;
    Options options;
    Monitor monitor;
    Period period;
    Arena arena;
    Random random;
    int64_t nz, nx, count;
    double tolerance;
} Bench;

#define SUCCEED(call) ck_assert_msg((call) == OK, "%s", log_errors(&bench->log))

/* Runs a check on every model up to a NULL, in both precisions if `singles`. */
void on_machine(int machine, const char *const *models, bool singles, void (*check)(Bench *bench));
/* Each test takes a machine as its loop index. */
Suite *suite_on_machines(const char *name, const TTest *const *tests, int count);

void *room_for(Bench *bench, size_t size); /* an item for each state */
double *random_values(Bench *bench, int doomed_one_in);
void *fetch(Bench *bench, const void *held, size_t size);
double *fetch_array(Bench *bench, int name);
void assert_near(const Bench *bench, double got, double want);
const double *put_random_w(Bench *bench);
/* Finds the policy and V for W, and summarises them. */
void choose(Bench *bench, SearchMethod method, Script *script);

#endif
