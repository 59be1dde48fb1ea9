#include "config/points.h"
#include "tests/unit/input.h"

enum { BETA, ETA, N, SMALL_RK, BIG_RK, UNKNOWN, TOL, SLOTS };

typedef struct {
    Input input;
    Points points;
} Sweep;

static void start(Sweep *sweep) {
    *sweep = (Sweep){0};
    input_accept(&sweep->input, MODEL("`parameters`: {`beta`: 0.9, `eta`: 2, `n`: 5, `rk`: 1, `RK`: 2, `r`: 0},"
                                      "`equilibrium`: {`r`: {`min`: 0, `max`: 1, `zero`: `r`}}"));
}

static void finish(Sweep *sweep) {
    points_free(&sweep->points);
    input_free(&sweep->input);
}

static Status vary(Sweep *sweep, const char *assignment) {
    return points_vary(&sweep->points, &sweep->input.model, assignment, &sweep->input.log);
}

static Status table(Sweep *sweep, const char *text) {
    Text csv = with_quotes(text);
    Status status =
        points_read_text(&sweep->points, &sweep->input.model, csv.data, csv.length, "p.csv", &sweep->input.log);
    text_free(&csv);
    return status;
}

static double value(const Sweep *sweep, int64_t run, int parameter) {
    double override[SLOTS];
    points_override(&sweep->points, &sweep->input.model, run, override);
    return override[parameter];
}

START_TEST(a_product_varies_its_last_name_fastest) {
    static const double betas[] = {0.9, 0.91, 0.92, 0.93, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99}, etas[] = {1, 2, 5};
    Sweep sweep;
    start(&sweep);
    ck_assert(vary(&sweep, "beta=0.9:0.99:10") == OK && vary(&sweep, "TOL=1e-6") == OK &&
              vary(&sweep, "eta=1,2,5") == OK);
    ck_assert_int_eq(sweep.points.runs, 30);
    for (int run = 0; run < 30; run++) {
        ck_assert_double_eq(value(&sweep, run, BETA), betas[run / 3]);
        ck_assert_double_eq(value(&sweep, run, ETA), etas[run % 3]);
        ck_assert_double_eq(value(&sweep, run, TOL), 1e-6);
        ck_assert_double_nan(value(&sweep, run, N));
    }
    finish(&sweep);
}

static const struct {
    const char *assignment;
    double values[4];
} SPECS[] = {
    {" eta = 1 , 2.5, +.5, 1e1, ", {1, 2.5, 0.5, 10}},
    {"eta=\"1,2,3,4\"", {1, 2, 3, 4}},
    {"eta='1','2',3,'4'", {1, 2, 3, 4}},
    {"eta=0,5;1,5;2;3%", {0.5, 1.5, 2, 0.03}},
    {"eta=0,4:0,1:4.0", {0.4, 0.3, 0.2, 0.1}},
    {"eta=-0.1:0.2:4", {-0.1, 0, 0.1, 0.2}},
};

START_TEST(specs_are_read_as_meant) {
    Sweep sweep;
    start(&sweep);
    ck_assert_int_eq(vary(&sweep, SPECS[_i].assignment), OK);
    ck_assert_int_eq(sweep.points.runs, 4);
    for (int run = 0; run < 4; run++)
        ck_assert_double_eq(value(&sweep, run, ETA), SPECS[_i].values[run]);
    finish(&sweep);
}

static const char *const BAD_SPECS[][2] = {
    {"beta", "--vary beta: write NAME=LOW:HIGH:COUNT or NAME=A,B,C"},
    {"Beta=1", "there is no parameter `Beta`; did you mean `beta`?"},
    {"n=3", "`n` is varied twice"},
    {"r=1", "`r` cannot be varied"},
    {"beta=", "is empty"},
    {"beta=1,,2", "is empty"},
    {"beta=1,nan", "`nan` is not a number"},
    {"beta=1e999", "too large for a double"},
    {"beta=0:1", "a range is LOW:HIGH:COUNT"},
    {"beta=0.9:0.01:0.99", "the last is the number of points"},
    {"beta=0:1:1", "at least 2 points"},
    {"beta=0:1:1,000", "`1,000` is ambiguous"},
    {"beta=0:1:5000001", "the limit of 10,000,000 runs"},
    {"beta=0:1:1e300", "the limit of 10,000,000 runs"},
};

START_TEST(bad_specs_are_refused) {
    Sweep sweep;
    start(&sweep);
    ck_assert_int_eq(vary(&sweep, "n=1,2"), OK);
    ck_assert_int_eq(vary(&sweep, BAD_SPECS[_i][0]), BAD_INPUT);
    assert_holds(log_errors(&sweep.input.log), BAD_SPECS[_i][1]);
    finish(&sweep);
}

START_TEST(a_growth_files_keys_match_in_any_case) {
    Sweep sweep = {0};
    input_accept(&sweep.input, GROWTH);
    ck_assert_int_eq(vary(&sweep, "NK=10,20"), OK);
    ck_assert_int_eq(sweep.points.parameter[0], model_find_parameter(&sweep.input.model, "nk"));
    finish(&sweep);
}

START_TEST(the_largest_product_has_exact_ends) {
    Sweep sweep;
    start(&sweep);
    ck_assert(vary(&sweep, "beta=0.1:0.30000000000000004:10000") == OK && vary(&sweep, "eta=-1e308:1e308:1000") == OK);
    ck_assert_int_eq(sweep.points.runs, MOST_RUNS);
    ck_assert_double_eq(value(&sweep, 0, BETA), 0.1);
    ck_assert_double_eq(value(&sweep, MOST_RUNS - 1, BETA), 0.1 + 0.2);
    ck_assert_double_eq(value(&sweep, MOST_RUNS - 1, ETA), 1e308);
    finish(&sweep);
}

/* Each holds beta 0.95 and 0.975, and eta 1.125 and 2. The second string is the warning expected. */
static const char *const TABLES[][2] = {
    {"beta,eta\n0.95,1.125\n0.975,2", ""},
    {"\xef\xbb\xbf"
     "eta;beta\r\n1,125;0,95\r\n2;0,975\r\n",
     ""},
    {"beta\teta\r0,95\t1,125\r0,975\t2\r", ""},
    {" `beta` , `eta`\n `0.95`,  1.125 \n\u00a00.975,` 2 `\n", ""},
    {"beta,eta\n`0,95`,`1,125`\n`0,975`,2\n", ""},
    {"\n,,,,\n,beta,,eta,\n,0.95,,1.125,\n\n,,,,\n,0.975,,2,\n,,,,\n", ""},
    {"Sweep over beta, eta\nbeta\nMade,2024\n\nBETA,Eta\n0.95,1.125\n0.975,2\n", ""},
    {"sep=;\nbeta;eta\n95%;1125e-3\n97,5 %;2\n", ""},
    {"# beta,eta\n9.5e-01,1.125e+00\n9.75e-01,2.0e+00\n", ""},
    {",beta,eta\n0,0.95,1.125\n1,0.975,2\n", "p.csv: column 1 has no header and is skipped\n"},
    {"beta,note,eta\n0.95,`a, ``b``\nc`,1.125\n0.975,caf\xe9,2\n",
     "p.csv: column 2, \"note\", names no parameter and is skipped\n"},
    {"beta,eta,toll\n0.95,1.125\n0.975,2,1\n",
     "p.csv: column 3, \"toll\", names no parameter and is skipped; did you mean \"tol\"?\n"},
};

START_TEST(tables_are_read_as_meant) {
    Sweep sweep;
    start(&sweep);
    Status status = table(&sweep, TABLES[_i][0]);
    ck_assert_msg(status == OK, "%s", log_errors(&sweep.input.log));
    ck_assert(sweep.points.runs == 2 && sweep.points.columns == 2);
    ck_assert(value(&sweep, 0, BETA) == 0.95 && value(&sweep, 1, BETA) == 0.975);
    ck_assert(value(&sweep, 0, ETA) == 1.125 && value(&sweep, 1, ETA) == 2);
    ck_assert_str_eq(text_string(&sweep.input.log.warnings), TABLES[_i][1]);
    finish(&sweep);
}

START_TEST(one_column_has_no_separator_and_exact_names_win) {
    Sweep sweep;
    start(&sweep);
    ck_assert_int_eq(table(&sweep, "RK\n0,5\n1,5\n"), OK);
    ck_assert_double_eq(value(&sweep, 1, BIG_RK), 1.5);
    ck_assert_double_nan(value(&sweep, 1, SMALL_RK));
    finish(&sweep);
}

static const char *const BAD_TABLES[][2] = {
    {"\n", "p.csv: the table is empty"},
    {"0.9,1\n0.8,2\n", "p.csv: no column names a parameter of m.json"},
    {"betta\n0.9\n", "did you mean `beta`?"},
    {"beta,eta\n", "has a header, in row 1, but no rows"},
    {"beta,BETA\n1,2\n", "row 1, column 2: `beta` is varied twice"},
    {"Rk\n1\n", "`Rk` is ambiguous"},
    {"beta,r\n1,2\n", "`r` cannot be varied"},
    {"title\nbeta,eta\n\n1,x\n", "p.csv: row 4, column 2 (eta): `x` is not a number"},
    {"beta,eta\n#N/A,1\n1,inf\n", "column 1 (beta): `#N/A` is not a number\np.csv: row 3, column 2 (eta): `inf`"},
    {"beta,eta\n,1\n", "row 2, column 1 (beta): the cell is empty"},
    {"beta,eta\n1\n", "row 2, column 2 (eta): the cell is empty"},
    {"beta,eta\n0,95,1,5\n", "row 2, column 3 (no header): `1` stands past the last header; with decimal commas"},
    {"beta,note\n1,`a\n2,b\n", "row 2, column 2 (skipped): ``a 2,b` opens a quote that is never closed"},
    {"beta,n\n1,`1,024`\n", "column 2 (n): `1,024` is ambiguous"},
    {"beta\tn\n0.9\t1,024\n", "column 2 (n): `1,024` is ambiguous"},
    {"beta;n\n0,9;1.024\n", "column 2 (n): `1.024` is ambiguous"},
    {"n\n1 000 000\n", "write it without thousands separators"},
};

START_TEST(bad_tables_are_refused) {
    Sweep sweep;
    start(&sweep);
    ck_assert_int_eq(table(&sweep, BAD_TABLES[_i][0]), BAD_INPUT);
    assert_holds(log_errors(&sweep.input.log), BAD_TABLES[_i][1]);
    finish(&sweep);
}

START_TEST(a_table_has_a_limit) {
    Sweep sweep;
    Text text = {0};
    start(&sweep);
    text_printf(&text, "n\n");
    for (int i = 0; i <= MOST_RUNS; i++)
        text_append(&text, "1\n", 2);
    ck_assert_int_eq(table(&sweep, text.data), BAD_INPUT);
    assert_holds(log_errors(&sweep.input.log), "p.csv: the sweep would pass the limit of 10,000,000 runs");
    text_free(&text);
    finish(&sweep);
}

static Hash hash_of_table(const char *text) {
    Sweep sweep;
    start(&sweep);
    ck_assert_int_eq(table(&sweep, text), OK);
    Hash hash = points_hash(&sweep.points, (Hash){0});
    finish(&sweep);
    return hash;
}

START_TEST(the_hash_depends_on_the_runs_alone) {
    Sweep sweep;
    start(&sweep);
    ck_assert(vary(&sweep, "beta=1:2:2") == OK && vary(&sweep, "eta=3,4") == OK);
    Hash hash = points_hash(&sweep.points, (Hash){0});
    ck_assert(hash_equal(hash, hash_of_table("eta,beta\n3,1\n4,1\n3,2\n4,2")));
    ck_assert(!hash_equal(hash, hash_of_table("beta,eta\n3,1\n4,1\n3,2\n4,2")));
    ck_assert(!hash_equal(hash, hash_of_table("eta,beta\n3,1\n3,2\n4,1\n4,2")));
    ck_assert(!hash_equal(hash, points_hash(&sweep.points, hash)));
    finish(&sweep);
}

Suite *points_suite(void) {
    Suite *suite = suite_create("points");
    TCase *tests = tcase_create("points");
    tcase_set_timeout(tests, 60);
    tcase_add_test(tests, a_product_varies_its_last_name_fastest);
    tcase_add_loop_test(tests, specs_are_read_as_meant, 0, ROWS(SPECS));
    tcase_add_loop_test(tests, bad_specs_are_refused, 0, ROWS(BAD_SPECS));
    tcase_add_test(tests, a_growth_files_keys_match_in_any_case);
    tcase_add_test(tests, the_largest_product_has_exact_ends);
    tcase_add_loop_test(tests, tables_are_read_as_meant, 0, ROWS(TABLES));
    tcase_add_test(tests, one_column_has_no_separator_and_exact_names_win);
    tcase_add_loop_test(tests, bad_tables_are_refused, 0, ROWS(BAD_TABLES));
    tcase_add_test(tests, a_table_has_a_limit);
    tcase_add_test(tests, the_hash_depends_on_the_runs_alone);
    suite_add_tcase(suite, tests);
    return suite;
}
