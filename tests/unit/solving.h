/* What the suites that solve models share: a solver on each back end, a plain reference, and seeded draws. */
#ifndef BELLMAN_TESTS_SOLVING_H
#define BELLMAN_TESTS_SOLVING_H

#include "api/bellman.h"
#include "tests/unit/input.h"

enum { ON_CPU, ON_GPU, BACKENDS };
enum { VFI = 1, EXHAUSTIVE = 2, BLAS = 4, SINGLE = 8, TEXTBOOK = VFI | EXHAUSTIVE | BLAS };

/* A suite's cases "cpu" and "gpu", which CK_RUN_CASE tells apart. Each test's _i is its back end. */
Suite *suite_on_backends(const char *name, const TTest *const *tests, int count);

/* NULL, having said so, if there is no GPU. */
bellman_solver *open_solver(int backend);
void set_method(bellman_solver *solver, int method);
void load_model(bellman_solver *solver, const char *text);
double *read_dataset(bellman_solver *solver, const char *name); /* for the caller to free */

/* A model solved by plain loops over states, actions and shocks. */
typedef struct {
    Input input;
    const char *text;
    int periods;
    int64_t actions;
    long double *value; /* with one more period: the terminal value, or the value again */
    double error;       /* its own, and that of rounding rewards another way */
    bool refused;       /* a reward is NaN or +inf, or every state is doomed */
    double *node, *reward, discount;
    long double *future;
} Reference;

void reference_solve(Reference *reference, const char *text);
void reference_free(Reference *reference);
/* Values are within error_bound of the reference's, and so is the objective that each policy reaches. */
void assert_agrees(bellman_solver *solver, Reference *reference);

typedef struct {
    uint64_t state;
} Random;

static inline int random_below(Random *random, int n) {
    uint64_t x = random->state += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return (int)((x ^ x >> 31) % (uint64_t)n);
}

static inline bool one_in(Random *random, int n) { return !random_below(random, n); }

static inline double random_between(Random *random, double low, double high) {
    return low + (high - low) * random_below(random, 1 << 30) / (1 << 30);
}

#define PICK(random, table) ((table)[random_below(random, ROWS(table))])

/* Which expressions a property test draws. BELLMAN_TEST_SHAPES sets how many, and BELLMAN_TEST_SEED the first. */
typedef struct {
    int first, end;
    int draws; /* of numbers for each (BELLMAN_TEST_DRAWS): many on the GPU, where each shape is compiled */
} Shapes;

Shapes shapes_for(int backend, int on_cpu);

#endif
