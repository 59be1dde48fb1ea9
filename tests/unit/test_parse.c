#include "solver/expr/parse.h"
#include "solver/expr/spelling.h"
#include "tests/unit/input.h"

typedef struct {
    Graph graph;
    Log log;
    int node;
} Parsed;

/* x is 3, β is 5 and floor is 7; a suffix adds ten times its number. */
static int resolve(void *graph, const Token *name, Text *cause) {
    static const char *const names[] = {"x", "β", "floor"};
    for (int i = 0; i < ROWS(names); i++)
        if (spells(name->text, name->length, names[i]))
            return graph_number(graph, 3 + 2 * i + 10 * (int)name->suffix);
    text_printf(cause, "unknown name");
    return NO_NODE;
}

static Status parse(Parsed *parsed, const char *text) {
    *parsed = (Parsed){0};
    Scope scope = {&parsed->graph, resolve, &parsed->graph, "not in a test", .where = "f: key"};
    return parse_expression(text, &scope, &parsed->node, &parsed->log);
}

static void parsed_free(Parsed *parsed) {
    graph_free(&parsed->graph);
    log_free(&parsed->log);
}

static double value_of(const char *text) {
    Parsed parsed;
    Status status = parse(&parsed, text);
    ck_assert_msg(status == OK, "%s", log_errors(&parsed.log));
    for (int i = 0; i < parsed.graph.count; i++) {
        Node *node = &parsed.graph.node[i];
        double operand[3] = {0};
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
            operand[k] = parsed.graph.node[node->operand[k]].number;
        if (op_is_pure(node->op))
            node->number = op_apply(node->op, operand[0], operand[1], operand[2]);
    }
    double value = parsed.graph.node[parsed.node].number;
    parsed_free(&parsed);
    return value;
}

static const struct {
    const char *text;
    double value;
} VALUES[] = {
    {"1/3", 1.0 / 3},
    {"1 + 2 * 3", 7},
    {"(1 + 2) * 3", 9},
    {"8 - 3 - 2", 3},
    {"8 / 4 / 2", 1},
    {"-x^2", -9},
    {"-2^2", -4},
    {"(-2)^2", 4},
    {"2^-1", 0.5},
    {"2^-1*4", 2},
    {"2^3^2", 512},
    {"2**3**2", 512},
    {"- -x + +1", 4},
    {".5 + 1. + 1e1 + 25E-2", 11.75},
    {"0.1", 0.1},
    {"4.9e-324", 4.9e-324},
    {"1 + 1 < 3", 1},
    {"x <= 3", 1},
    {"x > 3", 0},
    {"x >= 4", 0},
    {"x == 3", 1},
    {"x != 3", 0},
    {"(1 < 2) < 1", 0},
    {"not x < 2", 1},
    {"not 0 and 0", 0},
    {"1 or 0 and 0", 1},
    {"!0 && (0 || 2)", 1},
    {"NOT (0) And 1", 1},
    {"if(x > 2, 1, log(-1))", 1},
    {"min(4, 2, 1, 3)", 1},
    {"max(9, 2, 1, 3)", 9},
    {"MAX (1, 2, 3)", 3},
    {"abs(-2) + sqrt(9) + exp(0) + log(1)", 6},
    {"floor(floor / 2)", 3},
    {"crra(2, 2)", -0.5},
    {"crra(-1, 2)", -INFINITY},
    {"β * x", 15},
    {"x'", 13},
    {"x.min + x.MAX + x.mean", 23 + 33 + 43},
    {"\t1\u00a0+\n1 ", 2},
};

START_TEST(expressions_mean_what_they_say) { ck_assert_double_eq(value_of(VALUES[_i].text), VALUES[_i].value); }

static const char *const MISTAKES[][2] = {
    {"", "column 1: expected a number, a name or `(`, but the expression ends"},
    {"1 + * 2", "f: key: column 5: expected a number, a name or `(`, but found `*`\n    1 + * 2\n        ^\n"},
    {"β * β + y", "column 9: unknown name\n    β * β + y\n            ^\n"},
    {"(1 + 2", "column 7: expected an operator or `)`, but the expression ends"},
    {"1 + 2)", "column 6: this `)` closes no `(`"},
    {"2 x", "column 3: expected an operator, but found `x`; write * to multiply"},
    {"0x10", "column 2: expected an operator"},
    {"0 < x < 5", "column 7: comparisons cannot be chained"},
    {"x = 1", "write == to compare"},
    {"x & 1", "write `and` or &&"},
    {"0,96", "column 2: expected an operator, but found `,`; write numbers with a decimal point"},
    {"1 − x", "column 3: expected an operator, but found `−`; type a minus"},
    {"x’", "replace the curly quote with a straight one (')"},
    {"x²", "write a power with ^"},
    {"x''", "one prime may stand"},
    {"1e999", "1e999 is too large for a double"},
    {"ln(2)", "unknown function `ln`; did you mean `log`?"},
    {"sqr(2)", "did you mean `sqrt`?"},
    {"e(x)", "did you mean `E`?"},
    {"beta(1 + x)", "unknown function `beta`; write * to multiply"},
    {"1 + crra(2)", "column 5: crra takes 2 arguments, but has 1"},
    {"log()", "log takes 1 argument, but has 0"},
    {"min(1)", "min takes 2 or more arguments, but has 1"},
    {"if(1, 2, 3, 4)", "if takes 3 arguments, but has 4"},
    {"max(1, 2,)", "column 10: expected a number"},
    {"E(x)", "E(...) cannot stand here: not in a test"},
    {"x + \xff", "but found `?`"},
};

START_TEST(a_mistake_is_shown_at_its_column) {
    Parsed parsed;
    ck_assert_int_eq(parse(&parsed, MISTAKES[_i][0]), BAD_INPUT);
    assert_holds(log_errors(&parsed.log), MISTAKES[_i][1]);
    ck_assert_int_eq(parsed.log.error_count, 1);
    ck_assert_int_eq(parsed.graph.node[parsed.node].op, OP_BROKEN);
    parsed_free(&parsed);
}

START_TEST(every_unknown_name_is_reported) {
    Parsed parsed;
    ck_assert_int_eq(parse(&parsed, "p + x * q + log(1, 2)"), BAD_INPUT);
    ck_assert_int_eq(parsed.log.error_count, 3);
    parsed_free(&parsed);
}

static Text repeated(const char *before, int count, const char *middle, const char *after) {
    Text text = {0};
    for (int i = 0; i <= 2 * count; i++)
        text_printf(&text, "%s", i < count ? before : i == count ? middle : after);
    return text;
}

static const char *const NESTINGS[][2] = {{"(", ")"}, {"abs(", ")"}, {"-", ""}, {"not ", ""}, {"1^", ""}};

START_TEST(nesting_has_a_limit) {
    Text deepest = repeated(NESTINGS[_i][0], DEEPEST_NESTING, "1", NESTINGS[_i][1]);
    ck_assert_double_eq(value_of(deepest.data), 1);
    text_free(&deepest);
    for (int depth = DEEPEST_NESTING + 1; depth < 1000000; depth *= 1000) {
        Text deeper = repeated(NESTINGS[_i][0], depth, "1", NESTINGS[_i][1]);
        Parsed parsed;
        ck_assert_int_eq(parse(&parsed, deeper.data), BAD_INPUT);
        assert_holds(log_errors(&parsed.log), "nested more than 200 levels deep");
        ck_assert_uint_lt(parsed.log.errors.length, 400);
        parsed_free(&parsed);
        text_free(&deeper);
    }
}

START_TEST(a_sum_may_have_a_million_terms) {
    Text sum = repeated("x+", 999999, "x", "");
    ck_assert_double_eq(value_of(sum.data), 3e6);
    text_free(&sum);
}

START_TEST(only_a_plausible_slip_gets_a_suggestion) {
    static const char *const known[] = {"beta", "delta", "eta", "r", "sigma"};
    static const char *const slips[][2] = {{"bteA", "beta"},    {"detla", "delta"}, {"R", "r"},
                                           {"sigma2", "sigma"}, {"x", ""},          {"wage", ""}};
    for (int i = 0; i < ROWS(slips); i++) {
        Nearest nearest = {.text = slips[i][0], .length = strlen(slips[i][0])};
        for (int k = 0; k < ROWS(known); k++)
            nearest_offer(&nearest, known[k]);
        ck_assert_str_eq(nearest.best ? nearest.best : "", slips[i][1]);
    }
}

Suite *parse_suite(void) {
    Suite *suite = suite_create("parse");
    TCase *tests = tcase_create("parse");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, expressions_mean_what_they_say, 0, ROWS(VALUES));
    tcase_add_loop_test(tests, a_mistake_is_shown_at_its_column, 0, ROWS(MISTAKES));
    tcase_add_test(tests, every_unknown_name_is_reported);
    tcase_add_loop_test(tests, nesting_has_a_limit, 0, ROWS(NESTINGS));
    tcase_add_test(tests, a_sum_may_have_a_million_terms);
    tcase_add_test(tests, only_a_plausible_slip_gets_a_suggestion);
    suite_add_tcase(suite, tests);
    return suite;
}
