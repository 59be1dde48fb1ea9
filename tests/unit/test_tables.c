/* A table has the bits that the C library gives, whether it comes from vectors or from the shelf. */
#include "solver/base/isa.h"
#include "solver/expr/functions.h"
#include "solver/expr/lattice.h"
#include "solver/plan/plan.h"
#include "tests/unit/solving.h"

#include <float.h>

enum { BASES = 1001, EXPONENTS = 300 };

typedef struct {
    Input input;
    Plan plan;
    Environment environment;
} Tables;

static void open_tables(Tables *tables, const char *text) {
    input_accept(&tables->input, text);
    ck_assert_int_eq(plan_create(&tables->plan, &tables->input.model, &tables->input.log), OK);
    ck_assert_int_eq(instance_build(&tables->input.instance), OK);
    ck_assert_int_eq(plan_environment(&tables->plan, &tables->input.instance, NULL, &tables->environment), OK);
}

static void close_tables(Tables *tables) {
    arena_free(&tables->environment.arena);
    plan_free(&tables->plan);
    input_free(&tables->input);
}

static double draw_base(Random *random, int kind) {
    static const double EDGES[] = {0,        -0.0,      1,   -1,      2,       0.5,    10,      -8,
                                   INFINITY, -INFINITY, NAN, DBL_MIN, DBL_MAX, 5e-324, M_SQRT2, M_SQRT1_2};
    const double u = random_between(random, -1, 1) + random_between(random, 0, 1e-9);
    return kind == 0   ? PICK(random, EDGES)
           : kind == 1 ? random_below(random, 64) / 4.0
           : kind == 2 ? exp(700 * u)
           : kind == 3 ? 1 + ldexp(u, -random_below(random, 50))
                       : 50 * fabs(u);
}

static double draw_exponent(Random *random, int kind) {
    static const double EDGES[] = {0, 1, -1, 0.5, 1.0 / 3, 1074, -1074, 1e300, INFINITY, -INFINITY, NAN};
    const double u = random_between(random, -1, 1) + random_between(random, 0, 1e-9);
    return kind == 0   ? PICK(random, EDGES)
           : kind == 1 ? random_below(random, 200) / 4.0 - 25
           : kind == 2 ? ldexp(u, random_below(random, 50))
                       : 4 * u;
}

START_TEST(powers_are_those_of_the_library) {
    static double power[BASES * EXPONENTS];
    Tables tables = {0};
    Random random = {1};
    isa_limit((Isa)_i);
    open_tables(&tables, "{`states`: {`y`: {`min`: 0, `max`: 1, `n`: 300}, `x`: {`min`: 0, `max`: 1, `n`: 1001}}, "
                         "`reward`: `x^y`, `discount`: 0.9}");
    static double y[EXPONENTS], x[BASES];
    tables.input.instance.grid[STATE] = y, tables.input.instance.grid[STATE + 1] = x;
    for (int i = 0; i < BASES; i++)
        x[i] = draw_base(&random, i % 7);
    for (int j = 0; j < EXPONENTS; j++)
        y[j] = draw_exponent(&random, j % 6);
    ck_assert_int_eq(
        lattice_tabulate(&tables.environment, tables.input.model.reward.node, USES_TODAY, COMPILE_PLAIN, power), OK);
    for (int at = 0; at < BASES * EXPONENTS; at++) {
        const double wanted = real_power(x[at % BASES], y[at / BASES]);
        if (isnan(wanted) ? !isnan(power[at]) : power[at] != wanted || signbit(power[at]) != signbit(wanted))
            ck_abort_msg("%a^%a is %a, not %a", x[at % BASES], y[at / BASES], wanted, power[at]);
    }
    close_tables(&tables);
    isa_limit(ISA_AVX512);
}
END_TEST

/* Gives whether the table of k^alpha came from the shelf. */
static bool check_table(Tables *tables, double alpha, double top) {
    const Model *model = &tables->input.model;
    double override[] = {NAN, NAN, NAN};
    Instance instance;
    Environment environment;
    Closure closure;
    ck_assert_int_eq(model->parameters, 2);
    override[model_find_parameter(model, "alpha")] = alpha, override[model_find_parameter(model, "top")] = top;
    ck_assert(!instance_check(&instance, model, override, &tables->input.log) && !instance_build(&instance));
    ck_assert_int_eq(plan_environment(&tables->plan, &instance, NULL, &environment), OK);
    ck_assert_int_eq(closure_bind(&closure, &environment.arena, &environment, tables->plan.reward), OK);
    const Term *term = NULL;
    for (int t = 0; t < closure.program->tables; t++)
        if (model->graph.node[closure.program->table[t].node].op == OP_POW)
            term = &environment.term[closure.program->table[t].node];
    ck_assert_ptr_nonnull(term);
    for (int i = 0; term && i < instance.size[STATE]; i++)
        ck_assert_double_eq(term->values[i], pow(instance.grid[STATE][i], alpha));
    const bool shelved = term && term->values != term->room;
    arena_free(&environment.arena);
    instance_free(&instance);
    return shelved;
}

START_TEST(a_table_is_shared_only_where_all_its_numbers_are) {
    Tables tables = {0};
    open_tables(&tables,
                "{`parameters`: {`alpha`: 0.3, `top`: 5}, `states`: {`k`: {`min`: 1, `max`: `top`, `n`: 200}}, "
                "`reward`: `-(k^alpha - k')^2`, `discount`: 0.9}");
    for (int round = 0; round < 4; round++) {
        ck_assert_int_eq(check_table(&tables, 0.3, 5), round >= 2);
        ck_assert_int_eq(check_table(&tables, 0.31, 5), round >= 2);
        ck_assert_int_eq(check_table(&tables, 0.3, 6), round >= 2);
        ck_assert(!check_table(&tables, 0.4 + round / 64.0, 5));
    }
    close_tables(&tables);
}
END_TEST

START_TEST(a_full_shelf_takes_no_more) {
    enum { COUNT = 1 << 14, FITTING = SHELF_BYTES / (sizeof(ShelfLabel) + COUNT * sizeof(double)) };
    static double values[COUNT];
    Shelf shelf = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    for (uint64_t k = 1; k <= FITTING + 3; k++) {
        values[COUNT - 1] = (double)k;
        shelf_offer(&shelf, (Hash){k, 1}, values, COUNT);
        shelf_offer(&shelf, (Hash){k, 1}, values, COUNT);
        const double *found = shelf_find(&shelf, (Hash){k, 1});
        ck_assert(k <= FITTING ? found && found[COUNT - 1] == (double)k : !found);
        ck_assert_ptr_null(shelf_find(&shelf, (Hash){k, 2}));
    }
    shelf_close(&shelf);
}
END_TEST

START_TEST(only_the_whole_of_a_table_has_a_label) {
    enum { COUNT = 300 };
    double values[COUNT];
    Shelf shelf = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    for (int i = 0; i < COUNT; i++)
        values[i] = i * i;
    ck_assert_ptr_null(shelf_label(&shelf, values, COUNT));
    for (uint64_t offer = 0; offer < 4; offer++) /* two keys, which want the same place */
        shelf_offer(&shelf, (Hash){1, offer / 2}, values + offer / 2, COUNT - 1);
    for (uint64_t k = 0; k < 2; k++) {
        const double *found = shelf_find(&shelf, (Hash){1, k});
        const ShelfLabel *label = shelf_label(&shelf, found, COUNT - 1);
        ck_assert(label && hash_equal(label->hash, hash_bytes((Hash){0}, values + k, (COUNT - 1) * sizeof *values)));
        ck_assert(label && label->extremes.low == values[k] && label->extremes.high == values[COUNT - 2 + k]);
        ck_assert_ptr_null(shelf_label(&shelf, found, COUNT - 2));
        for (int skipped = 1; skipped < COUNT - 1; skipped++)
            ck_assert_ptr_null(shelf_label(&shelf, found + skipped, COUNT - 1 - skipped));
    }
    ck_assert_ptr_null(shelf_label(&shelf, values, COUNT - 1));
    shelf_close(&shelf);
}
END_TEST

Suite *tables_suite(void) {
    Suite *suite = suite_create("tables");
    TCase *tests = tcase_create("tables");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, powers_are_those_of_the_library, 0, ISAS);
    tcase_add_test(tests, a_table_is_shared_only_where_all_its_numbers_are);
    tcase_add_test(tests, a_full_shelf_takes_no_more);
    tcase_add_test(tests, only_the_whole_of_a_table_has_a_label);
    suite_add_tcase(suite, tests);
    return suite;
}
