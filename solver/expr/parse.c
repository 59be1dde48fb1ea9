/* Precedence climbing. It recurses only as the text nests, so a long sum costs no stack. */
#include "solver/expr/parse.h"

#include "solver/expr/calculus.h"
#include "solver/expr/spelling.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MISTAKES = 8, SHOWN_EACH_SIDE = 50 };
enum { BINDS_OR = 1, BINDS_AND, BINDS_NOT, BINDS_COMPARISON, BINDS_SUM, BINDS_PRODUCT, BINDS_SIGN, BINDS_POWER };

typedef struct {
    const char *text;
    const Scope *scope;
    Log *log;
    Token token;
    Text cause;
    int depth, mistakes;
    bool stopped, failed;
} Parser;

typedef struct {
    const char *name;
    Op op;
    int least, most;
    Statistic statistic;
    Shift shift;
} Function;

#define PLAIN(name, op, least, most)                                                                                   \
    { name, op, least, most, STAT_MEAN, SHIFT_STEADY }
#define STATISTIC(name, statistic, arguments)                                                                          \
    { name, OP_STATISTIC, arguments, (arguments) + 1, statistic, SHIFT_STEADY }
#define SHIFTED(name, shift)                                                                                           \
    { name, OP_SHIFT, 1, 1, STAT_MEAN, shift }

static const Function FUNCTIONS[] = {
    PLAIN("if", OP_IF, 3, 3),
    PLAIN("min", OP_MIN, 2, INT_MAX),
    PLAIN("max", OP_MAX, 2, INT_MAX),
    PLAIN("abs", OP_ABS, 1, 1),
    PLAIN("exp", OP_EXP, 1, 1),
    PLAIN("log", OP_LOG, 1, 1),
    PLAIN("sqrt", OP_SQRT, 1, 1),
    PLAIN("floor", OP_FLOOR, 1, 1),
    PLAIN("round", OP_ROUND, 1, 1),
    PLAIN("mod", OP_MOD, 2, 2),
    PLAIN("normcdf", OP_NORMCDF, 1, 1),
    PLAIN("interp", OP_INTERP, 3, 3),
    PLAIN("crra", OP_CRRA, 2, 2),
    PLAIN("E", OP_EXPECT, 1, 1),
    PLAIN("slope", OP_SLOPE, 2, 2),
    STATISTIC("mean", STAT_MEAN, 1),
    STATISTIC("sd", STAT_SD, 1),
    STATISTIC("gini", STAT_GINI, 1),
    STATISTIC("percentile", STAT_PERCENTILE, 2),
    STATISTIC("top_share", STAT_TOP_SHARE, 2),
    STATISTIC("corr", STAT_CORR, 2),
    STATISTIC("entrants", STAT_ENTRANTS, 1),
    SHIFTED("lag", SHIFT_LAG),
    SHIFTED("lead", SHIFT_LEAD),
    SHIFTED("steady", SHIFT_STEADY),
    PLAIN(NULL, OP_BROKEN, 0, 0),
};

/* Shows the text around `at` with a caret under it, and returns the column of `at`. */
static long long point_at(const char *text, const char *at, Text *shown) {
    long long before = 0, column = 0;
    for (const char *c = text; c < at; c += character_at(c).bytes)
        before++;
    bool cut = before > SHOWN_EACH_SIDE;
    text_printf(shown, "\n    %s", cut ? "..." : "");
    for (; *text && column < before + SHOWN_EACH_SIDE; text += character_at(text).bytes, column++)
        if (column >= before - SHOWN_EACH_SIDE)
            text_printf(shown, "%s", excerpt(text, 1).s);
    text_printf(shown, "%s\n    %*s^", *text ? "..." : "", cut ? SHOWN_EACH_SIDE + 3 : (int)before, "");
    return before + 1;
}

/* Logs `cause`, and goes on to look for other mistakes. */
static int complain(Parser *parser, const char *at) {
    if (!parser->stopped) {
        Text shown = {0};
        long long column = point_at(parser->text, at, &shown);
        log_error(parser->log, "%s: column %lld: %s%s", parser->scope->where, column, text_string(&parser->cause),
                  text_string(&shown));
        parser->failed |= shown.failed || parser->cause.failed;
        parser->stopped = ++parser->mistakes == MOST_MISTAKES;
        text_free(&shown);
    }
    text_truncate(&parser->cause, 0);
    return graph_leaf(parser->scope->graph, OP_BROKEN, 0);
}

#define COMPLAIN(parser, at, ...) (text_printf(&(parser)->cause, __VA_ARGS__), complain(parser, at))

/* After a mistake of syntax, the rest of the text means nothing. */
static int stop(Parser *parser, int broken) {
    parser->stopped = true;
    parser->token.kind = TOKEN_END;
    return broken;
}

static Token advance(Parser *parser) {
    Token taken = parser->token;
    parser->token = token_at(parser->stopped ? "" : taken.end);
    return taken;
}

static const char *hint_for(const Token *token, bool after_operand) {
    switch (*token->text) {
    case '=': return "; write == to compare, and <= or >= in that order";
    case '&': return "; write \"and\" or &&";
    case '|': return "; write \"or\" or ||, and abs(x) for an absolute value";
    case '[':
    case '{': return "; only round brackets group";
    case '\'': return "; one prime may stand, straight after the name of a state or a shock";
    case '%': return "; write a percentage as a fraction, such as 0.05";
    case ',':
        return after_operand && is_digit(token->text[1]) ? "; write numbers with a decimal point and no commas" : "";
    default: break;
    }
    bool starts_operand = token->kind >= TOKEN_NUMBER && token->kind <= TOKEN_OPEN && token->kind != TOKEN_OPERATOR;
    return after_operand && starts_operand ? "; write * to multiply" : character_hint(character_at(token->text).code);
}

static int unexpected(Parser *parser, const char *wanted, bool after_operand) {
    const Token *token = &parser->token;
    if (token->kind == TOKEN_END)
        return stop(parser, COMPLAIN(parser, token->text, "expected %s, but the expression ends", wanted));
    return stop(parser, COMPLAIN(parser, token->text, "expected %s, but found \"%s\"%s", wanted,
                                 excerpt(token->text, token->length).s, hint_for(token, after_operand)));
}

static int expression(Parser *parser, int loosest);

static int nested(Parser *parser, int loosest) {
    if (parser->depth == DEEPEST_NESTING)
        return stop(parser,
                    COMPLAIN(parser, parser->token.text,
                             "nested more than %d levels deep; name a part of it in \"define\"", DEEPEST_NESTING));
    parser->depth++;
    int node = expression(parser, loosest);
    parser->depth--;
    return node;
}

static int close_bracket(Parser *parser, int node) {
    if (parser->token.kind != TOKEN_CLOSE)
        return unexpected(parser, "an operator or \")\"", true);
    advance(parser);
    return node;
}

/* If there is none, the one without a name. */
static const Function *function_named(const Token *name) {
    const Function *function = FUNCTIONS;
    for (; function->name; function++)
        if (spells(name->text, name->length, function->name) && (function->op != OP_EXPECT || *name->text == 'E'))
            break;
    return function;
}

static const Function *find_function(Parser *parser, const Token *name) {
    Nearest nearest = {.text = name->text, .length = name->length};
    const Function *function = function_named(name);
    if (function->name)
        return function;
    for (const Function *other = FUNCTIONS; other->name; other++)
        nearest_offer(&nearest, other->name);
    nearest.best = spells(name->text, name->length, "ln") ? "log" : nearest.best;
    const char *hint = spells(name->text, name->length, "median") ? "; write percentile(x, 50)"
                       : spells(name->text, name->length, "var")  ? "; write sd(x)^2"
                                                                  : NULL;
    text_printf(&parser->cause, "unknown function \"%s\"%s", excerpt(name->text, name->length).s,
                hint           ? hint
                : nearest.best ? nearest_suggestion(&nearest).s
                               : "; write * to multiply, or use ");
    for (const Function *other = FUNCTIONS; other->name && !hint && !nearest.best; other++)
        text_printf(&parser->cause, "%s%s", other == FUNCTIONS ? "" : other[1].name ? ", " : " or ", other->name);
    complain(parser, name->text);
    return function;
}

/* Says if the function may not stand here, and gives the scope of its arguments. */
static const Scope *admit(Parser *parser, const Function *function, const Token *name) {
    const Scope *scope = parser->scope;
    const char *refusal = function->op == OP_EXPECT  ? scope->no_expectation
                          : function->op == OP_SLOPE ? scope->no_slope
                          : function->shift && !scope->shifts
                              ? "it belongs in a parameter, a moment or an equilibrium's condition; make it a "
                                "parameter, and use that here"
                              : NULL;
    if (refusal)
        COMPLAIN(parser, name->text, "%s(...) cannot stand here: %s", function->name, refusal);
    if (function->op != OP_STATISTIC)
        return op_follows_policy(function->op) && !refusal && scope->outcome ? scope->outcome : scope;
    if (!scope->population)
        COMPLAIN(parser, name->text,
                 "%s(...) cannot stand here: a statistic belongs in \"moments\" or in an equilibrium's condition, and "
                 "not inside another",
                 function->name);
    else if (function->statistic == STAT_ENTRANTS && !scope->has_entrants)
        COMPLAIN(parser, name->text, "entrants(...) needs \"initial\", which says where agents enter");
    return scope->population ? scope->population : scope;
}

static int make_statistic(Parser *parser, const Function *function, const Token *name, const int *argument, int count) {
    Graph *graph = parser->scope->graph;
    int second = function->least == 2 ? argument[1] : graph_number(graph, 0);
    bool by_percentage = function->statistic == STAT_PERCENTILE || function->statistic == STAT_TOP_SHARE;
    if (by_percentage && !graph->failed && graph->node[second].uses & (USES_POINT | USES_PERIOD))
        return COMPLAIN(parser, name->text, "the second argument of %s is a percentage, so it may use only parameters",
                        function->name);
    int condition = count == function->most ? argument[function->least == 2 ? 2 : 1] : graph_number(graph, 1);
    return graph_statistic(graph, function->statistic, argument[0], second, graph_condition(graph, condition));
}

static int make_slope(Parser *parser, const Token *name, const int *argument) {
    Graph *graph = parser->scope->graph;
    const Node *along = graph->failed ? NULL : &graph->node[argument[1]];
    if (!along || along->uses & USES_BROKEN)
        return argument[1];
    if (along->op != OP_VARIABLE || along->index < STATE || along->index >= NEXT)
        return COMPLAIN(parser, name->text, "the second argument of slope must name a state, as in slope(c, a)");
    return graph_slope(graph, argument[0], along->index - STATE);
}

static int make_steady(Parser *parser, const Token *name, int x) {
    const Scope *scope = parser->scope;
    Graph *graph = scope->graph;
    Uses uses = graph->node[x].uses;
    if (uses & USES_NAME && scope->last == scope && !scope->has_horizon) /* this is only where iteration starts */
        return x;
    if (uses & USES_NAME)
        return COMPLAIN(parser, name->text,
                        "inside E(...), steady(...) cannot take this name; give steady(...) a definition of its own");
    if (!(uses & (USES_ACTION | USES_CONTROLS | USES_EXPECTATION))) {
        graph_shift(graph, x, SHIFT_STEADY); /* from which a path learns what shocks and lists must not change */
        return graph_steady(graph, x);
    }
    if (scope->no_slope || uses & USES_AHEAD)
        return COMPLAIN(parser, name->text,
                        "steady(...) of what is chosen follows the first steady state's policy, so it may only be "
                        "reported; put steady(...) around the parameters instead");
    return scope->last == scope ? x : graph_before(graph, x);
}

static int make_shift(Parser *parser, const Function *function, const Token *name, int x) {
    const Scope *scope = parser->scope;
    if (scope->graph->failed || scope->graph->node[x].uses & USES_BROKEN)
        return x;
    if (function->shift == SHIFT_STEADY)
        return make_steady(parser, name, x);
    if (scope->graph->node[x].uses & USES_POINT)
        return COMPLAIN(parser, name->text,
                        "%s(...) takes one number for the whole economy; put it around an aggregate or a statistic, as "
                        "in %s(mean(x))",
                        function->name, function->name);
    return graph_shift(scope->graph, x, function->shift);
}

/* Names mean other things after the last period, so the argument is read again, from its `first` token. */
static int make_expectation(Parser *parser, Token first, int x) {
    const Scope *scope = parser->scope;
    Token after = parser->token;
    int last = NO_NODE;
    if (scope->last && !parser->mistakes) {
        parser->scope = scope->last, parser->token = first;
        last = nested(parser, BINDS_OR);
        parser->scope = scope, parser->token = after;
    }
    return graph_expect(scope->graph, x, last);
}

static bool take_sign(Parser *parser, char sign) {
    bool found = *parser->token.text == sign && parser->token.kind != TOKEN_END;
    if (found)
        advance(parser);
    return found;
}

/* -1 after a mistake. */
static int name_list(Parser *parser, const Token *name, int indices) {
    int list = parser->scope->find_list(parser->scope->context, name, indices, &parser->cause);
    if (list < 0 && parser->cause.length && function_named(name)->name)
        text_printf(&parser->cause, "; the function takes round brackets, as in %s(x)", function_named(name)->name);
    if (list < 0 && parser->cause.length)
        complain(parser, name->text);
    return list;
}

static int item(Parser *parser, const Token *name) {
    Graph *graph = parser->scope->graph;
    int index[2] = {NO_NODE, graph_number(graph, 0)}, indices = 0;
    for (; indices < 2 && take_sign(parser, '['); indices++) {
        index[indices] = nested(parser, BINDS_OR);
        if (!take_sign(parser, ']'))
            return unexpected(
                parser, parser->token.kind == TOKEN_COMMA ? "\"]\", as in p[i][j]" : "an operator or \"]\"", true);
    }
    int list = name_list(parser, name, indices);
    return list < 0 ? graph_leaf(graph, OP_BROKEN, 0) : graph_item(graph, list, index[0], index[1]);
}

static int interpolation(Parser *parser) {
    int x = nested(parser, BINDS_OR), list[2];
    for (int k = 0; k < 2; k++) {
        if (!take_sign(parser, ',') || parser->token.kind != TOKEN_NAME || !parser->scope->find_list)
            return unexpected(parser, "the names of two lists, as in interp(x, xs, ys)", false);
        Token name = advance(parser);
        list[k] = name_list(parser, &name, 1);
    }
    Graph *graph = parser->scope->graph;
    return close_bracket(parser, list[0] < 0 || list[1] < 0 ? graph_leaf(graph, OP_BROKEN, 0)
                                                            : graph_interp(graph, x, list[0], list[1]));
}

static int call(Parser *parser) {
    const Scope *outer = parser->scope;
    Graph *graph = outer->graph;
    Token name = advance(parser), first = parser->token;
    const Function *function = find_function(parser, &name);
    if (function->op == OP_INTERP)
        return interpolation(parser);
    int argument[3] = {NO_NODE, NO_NODE, NO_NODE}, count = 0;
    parser->scope = admit(parser, function, &name);
    for (bool more = parser->token.kind != TOKEN_CLOSE; more; count++) {
        if (count >= 2 && function->most == INT_MAX)
            argument[0] = graph_apply(graph, function->op, argument[0], argument[1], NO_NODE);
        argument[count < 2 ? count : function->most == INT_MAX ? 1 : 2] = nested(parser, BINDS_OR);
        more = parser->token.kind == TOKEN_COMMA;
        if (more)
            advance(parser);
    }
    parser->scope = outer;
    close_bracket(parser, NO_NODE);
    if (!function->name)
        return graph_leaf(graph, OP_BROKEN, 0);
    if (count < function->least || count > function->most)
        return COMPLAIN(parser, name.text, "%s takes %d%s argument%s%s, but has %d", function->name, function->least,
                        function->most == INT_MAX ? " or more" : "", function->least > 1 ? "s" : "",
                        function->op == OP_STATISTIC ? " and perhaps a condition" : "", count);
    if (function->op == OP_STATISTIC)
        return make_statistic(parser, function, &name, argument, count);
    if (function->op == OP_SHIFT)
        return make_shift(parser, function, &name, argument[0]);
    if (op_follows_policy(function->op) && outer->last == outer)
        return graph_number(graph, 0);
    if (function->op == OP_EXPECT)
        return make_expectation(parser, first, argument[0]);
    if (function->op == OP_SLOPE)
        return make_slope(parser, &name, argument);
    if (function->op == OP_IF)
        argument[0] = graph_condition(graph, argument[0]);
    return graph_apply(graph, function->op, argument[0], argument[1], argument[2]);
}

static int literal(Parser *parser) {
    Token token = advance(parser);
    /* strtod would read on through "0x10". */
    double number = token.length == 1 ? *token.text - '0' : strtod(token.text, NULL);
    if (isinf(number))
        return COMPLAIN(parser, token.text, "%s is too large for a double; write inf if infinity is meant",
                        excerpt(token.text, token.length).s);
    return graph_number(parser->scope->graph, number);
}

static int prefixed(Parser *parser) {
    Graph *graph = parser->scope->graph;
    Op op = advance(parser).op;
    int node = nested(parser, op == OP_NOT ? BINDS_NOT : BINDS_SIGN);
    if (op == OP_ADD || graph->failed)
        return node;
    if (op == OP_SUB && graph->node[node].op == OP_NUMBER)
        return graph_number(graph, -graph->node[node].number);
    return op == OP_NOT ? graph_apply(graph, OP_NOT, graph_condition(graph, node), NO_NODE, NO_NODE)
                        : graph_apply(graph, OP_NEG, node, NO_NODE, NO_NODE);
}

static int operand(Parser *parser) {
    Token token = parser->token;
    if (token.kind == TOKEN_NUMBER)
        return literal(parser);
    if (token.kind == TOKEN_CALL)
        return call(parser);
    if (token.kind == TOKEN_OPERATOR && (token.op == OP_ADD || token.op == OP_SUB || token.op == OP_NOT))
        return prefixed(parser);
    if (token.kind != TOKEN_OPEN && token.kind != TOKEN_NAME)
        return unexpected(parser, "a number, a name or \"(\"", false);
    advance(parser);
    if (token.kind == TOKEN_OPEN)
        return close_bracket(parser, nested(parser, BINDS_OR));
    if (parser->scope->find_list && parser->token.kind == TOKEN_STRAY && *parser->token.text == '[')
        return item(parser, &token);
    int node = parser->scope->resolve(parser->scope->context, &token, &parser->cause);
    return node == NO_NODE ? complain(parser, token.text) : node;
}

/* 0 for anything but an infix operator. */
static int binding(const Token *token) {
    switch (token->kind == TOKEN_OPERATOR ? token->op : OP_BROKEN) {
    case OP_OR: return BINDS_OR;
    case OP_AND: return BINDS_AND;
    case OP_ADD:
    case OP_SUB: return BINDS_SUM;
    case OP_MUL:
    case OP_DIV: return BINDS_PRODUCT;
    case OP_POW: return BINDS_POWER;
    default: return token->kind == TOKEN_OPERATOR && op_is_comparison(token->op) ? BINDS_COMPARISON : 0;
    }
}

static int expression(Parser *parser, int loosest) {
    int left = operand(parser);
    for (int binds; (binds = binding(&parser->token)) >= loosest;) {
        Op op = advance(parser).op;
        int right = op == OP_POW ? nested(parser, binds) : expression(parser, binds + 1);
        if (op == OP_AND || op == OP_OR)
            left = graph_condition(parser->scope->graph, left), right = graph_condition(parser->scope->graph, right);
        left = op_is_comparison(op) ? graph_compare(parser->scope->graph, op, left, right)
                                    : graph_apply(parser->scope->graph, op, left, right, NO_NODE);
        if (binds == BINDS_COMPARISON && binding(&parser->token) == BINDS_COMPARISON)
            return stop(parser,
                        COMPLAIN(parser, parser->token.text, "comparisons cannot be chained; write a < b and b < c"));
    }
    return left;
}

Status parse_expression(const char *text, const Scope *scope, int *node, Log *log) {
    Parser parser = {.text = text, .scope = scope, .log = log, .token = token_at(text)};
    *node = expression(&parser, BINDS_OR);
    if (parser.token.kind == TOKEN_CLOSE)
        COMPLAIN(&parser, parser.token.text, "this \")\" closes no \"(\"");
    else if (parser.token.kind != TOKEN_END)
        unexpected(&parser, "an operator", true);
    text_free(&parser.cause);
    if (parser.mistakes)
        *node = graph_leaf(scope->graph, OP_BROKEN, 0);
    if (parser.failed || scope->graph->failed)
        return OUT_OF_MEMORY(log);
    return parser.mistakes ? BAD_INPUT : OK;
}
