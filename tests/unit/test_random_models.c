/* Random models against plain loops. Wealth is x, and next period's is y; the state a is wealth or debt. */
#include "tests/unit/solving.h"

static const char *const RESOURCES[] = {"(1 + r) * x + z * e",
                                        "(1 + r) * x + z",
                                        "x + z * h + b",
                                        "z * abs(x)^0.4 + 0.9 * x",
                                        "x + z + 4 * p * (x <= q)",
                                        "z + p * (x - q)^2",
                                        "z + floor(x)",
                                        "3 + z - p * x",
                                        "max(x, q) + z * h",
                                        "x * (z - p) + 1",
                                        "min(x, 2 * z) + e",
                                        "(x + z) * (1 + r * b)",
                                        "x + z + r * x - p * max(x - q, 0)",
                                        "z + x * (h - p)"};
static const char *const COSTS[] = {"y",
                                    "y",
                                    "y",
                                    "y / (1 + p)",
                                    "y + p * y^2",
                                    "if(y < q, y, 1.25 * y)",
                                    "floor(y)",
                                    "y + p * (y != x)",
                                    "y + p * (y - x)^2",
                                    "2 - y",
                                    "y * (z - 1)",
                                    "y + p * d",
                                    "max(y, s)"};
/* These need c > 0. */
static const char *const UTILITIES[] = {"crra(c, 2)",
                                        "log(c)",
                                        "crra(c, 1.3)",
                                        "sqrt(c)",
                                        "-1 / c",
                                        "(p - 0.25) * log(c)",
                                        "z * c^0.3",
                                        "log(min(c, 1 + q))",
                                        "log(c) + crra(3 + q - c, 2)",
                                        "if(z > 1, log(c), c)",
                                        "crra(c * (2 - h), 2)"};
static const char *const PAYOFFS[] = {"c",
                                      "-exp(-c)",
                                      "-(c - q)^2",
                                      "min(c, q)",
                                      "-abs(c - q)",
                                      "c^2",
                                      "floor(c)",
                                      "0",
                                      "crra(c, 1)",
                                      "crra(c, 0.5)",
                                      "if(c > 0, log(c), -inf)",
                                      "if(c <= s, -inf, c)",
                                      "crra(max(c, 0.125), 2)",
                                      "-max(c, 2 * c - q)",
                                      "crra(q - c, 0.5)",
                                      "-max(q - c, 0)^2",
                                      "crra(2 - abs(c - q), 0.5)",
                                      "min(c, z * (q - c))",
                                      "if(c < q, c, -inf)"};
static const char *const EXTRAS[] = {"- p * (y - x)^2",       "- p * abs(y - x)",       "+ r * x * y",
                                     "- r * x * y",           "- p * (y != x)",         "+ p * floor(y)",
                                     "+ crra(x - s, 0.5)",    "+ crra(y - x + q, 0.5)", "- p * h^2",
                                     "- p * (d != b)",        "- p * (y + x - q)^2",    "+ crra(y, 1)",
                                     "+ (y - floor(y)) * z",  "- p * max(x - y, 0)",    "+ p * (x - y)",
                                     "+ crra(x - y + q, 0.5)"};
static const char *const LIMITS[] = {"y >= 0.875 * x - p",
                                     "y >= x",
                                     "y <= x + q",
                                     "x > s",
                                     "y != x",
                                     "y < z * q",
                                     "c < q + 1",
                                     "floor(2 * y) != 2",
                                     "abs(y - x) < q",
                                     "c > 0.5 * x * (x > q)",
                                     "y + x > q",
                                     "y + x < 2 * q",
                                     "(y >= x or z > 1)",
                                     "(z > p or x > q)",
                                     "c > p * h",
                                     "floor(x) != 1",
                                     "y >= s * d",
                                     "x - y < q and y - x < p",
                                     "d >= b",
                                     "y > s"};

static const char *const PARAMETERS[] = {"beta", "r", "p", "q", "s"};

/* A shape fixes the expressions, so that one compiled kernel serves all its draws. */
typedef struct {
    int shocks, periods;
    bool debt, second_state, second_leads, choice;
    Text formulas;
} Shape;

static Shape draw_shape(Random *random) {
    Shape shape = {.shocks = (random_below(random, 6) + 3) / 4};
    shape.periods = one_in(random, 8) ? 3 : 0;
    shape.debt = one_in(random, 3);
    shape.second_state = one_in(random, 4);
    shape.second_leads = one_in(random, 2);
    shape.choice = one_in(random, 4);
    bool positive = one_in(random, 2);
    Text *text = &shape.formulas;
    text_printf(text, "`define`: {`x`: `%s`, `y`: `%s`, `d`: `%s`, ", shape.debt ? "-a" : "a",
                shape.debt ? "-a'" : "a'", shape.second_state ? "b'" : "1");
    text_printf(text, "`c`: `%s", PICK(random, RESOURCES));
    text_printf(text, " - (%s)%s`},\n", PICK(random, COSTS), shape.periods ? " + r * t" : "");
    text_printf(text, "`reward`: `%s", positive ? PICK(random, UTILITIES) : PICK(random, PAYOFFS));
    while (one_in(random, 3))
        text_printf(text, " %s", PICK(random, EXTRAS));
    text_printf(text, "`, `feasible`: `%s", positive ? "c > 0" : "1");
    while (random_below(random, 5) < 2)
        text_printf(text, " and %s", PICK(random, LIMITS));
    text_printf(text, "`, `discount`: `beta`");
    if (shape.periods)
        text_printf(text, ", `horizon`: %d, `terminal`: `crra(x - s, 0.5)`", shape.periods);
    return shape;
}

/* Round numbers make ties, and constraints that hold with equality. */
static double draw_number(Random *random, double low, double high, bool round) {
    double x = random_between(random, low, high);
    return round ? floor(4 * x) / 4 : x;
}

static void write_row(Text *text, Random *random, int n) {
    int weight[4], total = 0, sure = random_below(random, n);
    for (int j = 0; j < n; j++)
        total += weight[j] = j != sure && one_in(random, 2) ? 0 : 1 + random_below(random, 9);
    for (int j = 0; j < n; j++)
        text_printf(text, "%s%s", j ? ", " : "[", word_number((double)weight[j] / total).s);
    text_printf(text, "]");
}

static void write_shock(Text *text, Random *random, const char *name, int n, bool round) {
    text_printf(text, "`%s`: {`values`: ", name);
    for (int i = 0; i < n; i++)
        text_printf(text, "%s%.3g", i ? ", " : "[", draw_number(random, 0, 2.5, round));
    text_printf(text, "], `transition`: ");
    for (int i = 0; i < n; i++) {
        text_printf(text, i ? ", " : "[");
        write_row(text, random, n);
    }
    text_printf(text, "]}");
}

static void write_wealth(Text *text, Random *random, const Shape *shape, bool ladder, bool round) {
    bool plain = !shape->second_state && !shape->choice && !shape->periods;
    int n = !ladder ? 2 + random_below(random, 45) : 300 + random_below(random, plain && one_in(random, 2) ? 800 : 30);
    double low = one_in(random, 2) ? 0 : draw_number(random, -3, 1, round);
    double high = low + (round ? (n - 1) / (ladder ? 64.0 : 4) : random_between(random, 2, 8));
    text_printf(text, "`a`: {`min`: %.17g, `max`: %.17g, `n`: %d, `curvature`: %d}", shape->debt ? -high : low,
                shape->debt ? -low : high, n, 1 + (!round && one_in(random, 3)));
}

static void write_grids(Text *text, Random random, const Shape *shape) {
    bool ladder = one_in(&random, shape->second_state || shape->choice ? 40 : 10), round = one_in(&random, 3);
    text_printf(text, "`shocks`: {");
    for (int s = 0; s < shape->shocks; s++) {
        text_printf(text, "%s", s ? ", " : "");
        write_shock(text, &random, s ? "e" : "z", 1 + random_below(&random, s || ladder ? 2 : 4), round);
    }
    text_printf(text, "},\n`states`: {");
    int others = ladder ? 2 : 2 + random_below(&random, 3);
    if (shape->second_state && shape->second_leads)
        text_printf(text, "`b`: {`min`: 0, `max`: 1.5, `n`: %d}, ", others);
    write_wealth(text, &random, shape, ladder, round);
    if (shape->second_state && !shape->second_leads)
        text_printf(text, ", `b`: {`min`: 0, `max`: 1.5, `n`: %d}", others);
    text_printf(text, "},\n");
    if (shape->choice)
        text_printf(text, "`choices`: {`h`: {`min`: 0, `max`: 1, `n`: %d}},\n", ladder ? 2 : 6 - others);
}

static void draw_parameters(Random *random, double *value) {
    static const double DISCOUNTS[] = {0, 0.3, 0.5, 0.8, 0.9, 0.9, 0.95};
    bool round = one_in(random, 3);
    value[0] = PICK(random, DISCOUNTS);
    value[1] = draw_number(random, 0, 0.3, round);
    value[2] = draw_number(random, 0, 1.25, round);
    value[3] = draw_number(random, 0.25, 4, round);
    value[4] = draw_number(random, -1.5, 1, round);
}

static void write_model(Text *text, const Shape *shape, Random grids, const double *value) {
    text_printf(text, "{`parameters`: {");
    for (int p = 0; p < ROWS(PARAMETERS); p++)
        text_printf(text, "%s`%s`: %s", p ? ", " : "", PARAMETERS[p], word_number(value[p]).s);
    text_printf(text, "%s%s%s%s},\n", shape->shocks > 0 ? "" : ", `z`: 1", shape->shocks > 1 ? "" : ", `e`: 1",
                shape->second_state ? "" : ", `b`: 1", shape->choice ? "" : ", `h`: 1");
    write_grids(text, grids, shape);
    text_printf(text, "%s}", text_string(&shape->formulas));
}

typedef struct {
    int solved, proved, doomed;
} Coverage;

static void assert_solved(bellman_solver *solver, const char *text, int method, Coverage *coverage) {
    Reference reference;
    reference_solve(&reference, text);
    bellman_status status = bellman_solve(solver);
    ck_assert_msg(status == (reference.refused ? BELLMAN_BAD_INPUT : BELLMAN_OK), "status %d: %.500s\n%.3000s", status,
                  bellman_message(solver), text);
    if (status == BELLMAN_OK) {
        double bound = bellman_number(solver, "error_bound"), rounding = reference.error * (method & SINGLE ? 5e9 : 10);
        ck_assert_msg(bound <= fmax(1e-8, rounding), "the bound is %g\n%.3000s", bound, text);
        coverage->solved++;
        coverage->doomed += strstr(bellman_warnings(solver), "-inf") != NULL;
        assert_agrees(solver, &reference);
        ck_assert_int_eq(bellman_summarise(solver, false, 0), BELLMAN_OK);
        coverage->proved += strstr(bellman_text(solver), "proved monotone") != NULL;
    }
    reference_free(&reference);
}

/* Every other draw keeps the grids, and starts from the last solution. */
static void try_shape(bellman_solver *solver, int seed, int draws, int method, Coverage *coverage) {
    Random random = {(uint64_t)seed << 20}, grids = {0};
    Shape shape = draw_shape(&random);
    for (int draw = 0; draw < draws; draw++) {
        double value[ROWS(PARAMETERS)];
        bool warm = draw % 2;
        Text text = {0};
        draw_parameters(&random, value);
        grids = warm ? grids : (Random){random.state + 1};
        text_printf(&text, "/* seed %d, draw %d, method %d */ ", seed, draw, method);
        write_model(&text, &shape, grids, value);
        if (!warm)
            load_model(solver, text_string(&text));
        for (int p = 0; warm && p < ROWS(PARAMETERS); p++)
            ck_assert_int_eq(bellman_set(solver, PARAMETERS[p], value[p]), BELLMAN_OK);
        assert_solved(solver, text_string(&text), method, coverage);
        text_free(&text);
    }
    text_free(&shape.formulas);
}

START_TEST(random_models_agree_with_plain_loops) {
    static const int METHODS[] = {0, 0, 0, SINGLE, 0, 0, BLAS, 0, 0, VFI, 0};
    bellman_solver *solver = open_solver(_i);
    if (!solver)
        return;
    Shapes shapes = shapes_for(_i, 200);
    Coverage coverage = {0};
    for (int seed = shapes.first; seed < shapes.end; seed++) {
        int method = METHODS[seed % ROWS(METHODS)];
        set_method(solver, method);
        try_shape(solver, seed, shapes.draws, method, &coverage);
    }
    ck_assert_int_ge(coverage.solved, (shapes.end - shapes.first) * shapes.draws / 2);
    ck_assert_int_ge(coverage.proved, coverage.solved / 10);
    ck_assert_int_ge(coverage.doomed, coverage.solved / 20);
    bellman_destroy(solver);
}
END_TEST

Suite *random_models_suite(void) {
    return suite_on_backends("random_models", &random_models_agree_with_plain_loops, 1);
}
