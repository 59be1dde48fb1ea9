/* Random expressions, compiled as rewards and as definitions, against a naive walk of their trees. */
#include "tests/unit/solving.h"

#include <stdlib.h>
#include <string.h>

enum { NZ = 3, NA = 19, NH = 2, DEFINITIONS = 6, MOST_TWIGS = 1024 };
enum { Z, A, A_NEXT, H, P, Q, NAMES };

static const char *const NAME[NAMES] = {"z", "a", "a'", "h", "p", "q"};
static const double LITERALS[] = {0, 1, 2, 3, 0.5, 0.1, -1, 1.5};
static const double EXPONENTS[] = {0, 1, 2, 3, 0.5, -0.5, -1, -2, 1.5, -2.5, 0.3, -1.7, 7.5, 9};
static const char *const SPELLING[] = {[OP_NEG] = "-",       [OP_NOT] = "not ",        [OP_ABS] = "abs",
                                       [OP_EXP] = "exp",     [OP_LOG] = "log",         [OP_SQRT] = "sqrt",
                                       [OP_FLOOR] = "floor", [OP_ADD] = "+",           [OP_SUB] = "-",
                                       [OP_MUL] = "*",       [OP_DIV] = "/",           [OP_POW] = "^",
                                       [OP_CRRA] = "crra",   [OP_MIN] = "min",         [OP_MAX] = "max",
                                       [OP_LT] = "<",        [OP_LE] = "<=",           [OP_GT] = ">",
                                       [OP_GE] = ">=",       [OP_EQ] = "==",           [OP_NE] = "!=",
                                       [OP_AND] = "and",     [OP_OR] = "or",           [OP_IF] = "if",
                                       [OP_ROUND] = "round", [OP_NORMCDF] = "normcdf", [OP_MOD] = "mod"};

typedef struct Twig {
    Op op;
    int name;
    double number;
    const struct Twig *operand[3];
} Twig;

typedef struct {
    Random random;
    bool tame; /* keeps each function inside its domain, as a reward must */
    int count;
    Twig twig[MOST_TWIGS];
} Forest;

static int arity(Op op) { return !op_is_pure(op) ? 0 : op < OP_ADD ? 1 : op == OP_IF ? 3 : 2; }

static const Twig *plant(Forest *forest, Twig twig) {
    if (forest->count == MOST_TWIGS)
        abort();
    forest->twig[forest->count] = twig;
    return &forest->twig[forest->count++];
}

static const Twig *literal(Forest *forest, double x) { return plant(forest, (Twig){.op = OP_NUMBER, .number = x}); }

static const Twig *apply(Forest *forest, Op op, const Twig *a, const Twig *b) {
    return plant(forest, (Twig){.op = op, .operand = {a, b}});
}

static const Twig *moderate(Forest *forest, const Twig *twig) {
    const Twig *positive = apply(forest, OP_ADD, apply(forest, OP_ABS, twig, NULL), literal(forest, 0.25));
    return apply(forest, OP_MIN, positive, literal(forest, 6));
}

static const Twig *grow(Forest *forest, int depth) {
    Random *random = &forest->random;
    if (!depth && one_in(random, 5))
        return literal(forest, PICK(random, LITERALS));
    if (!depth)
        return plant(forest, (Twig){.op = OP_VARIABLE, .name = random_below(random, NAMES)});
    Op first = one_in(random, 2) ? OP_NEG : OP_ADD, last = first == OP_NEG ? OP_IF : OP_CRRA;
    Twig twig = {.op = (Op)((int)first + random_below(random, (int)(last - first) + 1))};
    bool power = twig.op == OP_POW || twig.op == OP_CRRA;
    bool delicate = power || twig.op == OP_LOG || twig.op == OP_SQRT || twig.op == OP_EXP;
    for (int k = 0; k < arity(twig.op); k++) {
        twig.operand[k] = grow(forest, one_in(random, 4) ? random_below(random, depth) : depth - 1);
        if (forest->tame && (delicate || (k && (twig.op == OP_DIV || twig.op == OP_MOD))))
            twig.operand[k] = moderate(forest, twig.operand[k]);
    }
    if (power && !one_in(random, 4))
        twig.operand[1] = literal(forest, PICK(random, EXPONENTS));
    return plant(forest, twig);
}

static void spell(const Twig *twig, Text *text) {
    int n = arity(twig->op);
    if (!n) {
        text_printf(text, "(%s)", twig->op == OP_NUMBER ? word_number(twig->number).s : NAME[twig->name]);
        return;
    }
    bool infix = n == 2 && (twig->op < OP_CRRA || twig->op > OP_MOD);
    text_printf(text, "(%s(", infix ? "" : SPELLING[twig->op]);
    for (int k = 0; k < n; k++) {
        text_printf(text, "%s", !k ? "" : infix ? SPELLING[twig->op] : ",");
        spell(twig->operand[k], text);
    }
    text_printf(text, "))");
}

/* A number, and how far another way of rounding could move it. Past a jump or a pole, the doubt is infinite. */
typedef struct {
    double x, doubt;
} Estimate;

static bool same(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

static double inherited_doubt(Op op, Estimate a, Estimate b, double x) {
    if (!a.doubt && !b.doubt)
        return 0;
    if ((a.doubt && !(fabs(a.x) > a.doubt)) || (b.doubt && !(fabs(b.x) > b.doubt)) ||
        (op_is_comparison(op) && fabs(a.x - b.x) <= a.doubt + b.doubt))
        return INFINITY;
    if (op == OP_MOD || (op == OP_POW && b.doubt && a.x < 0) || (op == OP_CRRA && b.doubt && fabs(b.x - 1) < 1e-6))
        return INFINITY;
    double doubt =
        isfinite(x) && (op < OP_LT && op != OP_NOT && op != OP_FLOOR && op != OP_ROUND) ? 4e-16 * fabs(x) : 0;
    for (int corner = 0; corner < 4; corner++) {
        double y = op_apply(op, a.x + (corner & 1 ? a.doubt : -a.doubt), b.x + (corner & 2 ? b.doubt : -b.doubt), 0);
        doubt = same(x, y) ? doubt : isfinite(x - y) ? fmax(doubt, 2 * fabs(x - y)) : INFINITY;
    }
    return doubt;
}

/* Under a condition, arithmetic must be exactly as written. Elsewhere a product may be fused with a sum. */
static double own_doubt(Op op, double x, bool strict) {
    if (!isfinite(x) || x == 0)
        return 0;
    if (op == OP_EXP || op == OP_LOG || op == OP_POW || op == OP_CRRA || op == OP_NORMCDF)
        return 1e-15 * fabs(x) * (4 + fabs(log(fabs(x)))) + 1e-300;
    return op == OP_MUL && !strict ? 4e-16 * fabs(x) : 0;
}

/* Whether it holds an operation that may be NaN, under a condition if `tested`, that no comparison hides. */
static bool holds_partial(const Twig *twig, bool tested) {
    Op op = twig->op;
    bool holds = !tested && (op == OP_LOG || op == OP_SQRT || op == OP_DIV || op == OP_POW || op == OP_MOD);
    for (int k = 0; k < arity(op); k++) {
        bool tests = op == OP_NOT || op == OP_AND || op == OP_OR || (op == OP_IF && !k);
        holds |= holds_partial(twig->operand[k], op_is_comparison(op) || (tested && !tests));
    }
    return holds;
}

static Estimate walk(const Twig *twig, const double *point, bool strict) {
    Op op = twig->op;
    if (!arity(op))
        return (Estimate){op == OP_NUMBER ? twig->number : point[twig->name], 0};
    bool tests = op >= OP_MOD || op == OP_NOT || op == OP_FLOOR || op == OP_ROUND;
    Estimate a = walk(twig->operand[0], point, strict || tests), b = {0, 0};
    if (op == OP_IF && isnan(a.x))
        return a;
    if (op == OP_IF)
        return a.doubt && !(fabs(a.x) > a.doubt) ? (Estimate){0, INFINITY}
                                                 : walk(twig->operand[a.x != 0 ? 1 : 2], point, strict);
    if (arity(op) == 2)
        b = walk(twig->operand[1], point, strict || tests);
    for (int k = 0; k < 2 && op_is_comparison(op); k++)
        if (isnan((k ? b : a).x) && holds_partial(twig->operand[k], true))
            return k ? b : a;
    double x = op_apply(op, a.x, b.x, 0);
    return (Estimate){x, inherited_doubt(op, a, b, x) + own_doubt(op, x, strict)};
}

typedef struct {
    const Twig *reward, *feasible, *definition[DEFINITIONS];
    double point[NAMES];
    Text text;
    int compared;
} Trial;

static void write_model(Trial *trial, int seed) {
    Text *text = &trial->text;
    text_truncate(text, 0);
    text_printf(
        text,
        "/* seed %d */ {`parameters`: {`p`: %.17g, `q`: %.17g}, `discount`: 0,\n"
        "`shocks`: {`z`: {`values`: [-0.7, 1, 2.3], `weights`: [0.5, 0.25, 0.25]}},\n"
        "`states`: {`a`: {`min`: -1.5, `max`: 3, `n`: %d}}, `choices`: {`h`: {`values`: [0, 0.3]}},\n`reward`: `",
        seed, trial->point[P], trial->point[Q], NA);
    spell(trial->reward, text);
    text_printf(text, "`,\n`feasible`: `");
    spell(trial->feasible, text);
    text_printf(text, "`,\n`define`: {");
    for (int d = 0; d < DEFINITIONS; d++) {
        text_printf(text, "`d%d`: `", d);
        spell(trial->definition[d], text);
        text_printf(text, d + 1 < DEFINITIONS ? "`,\n" : "`}}");
    }
}

static void assert_close(Trial *trial, const char *name, double got, Estimate want) {
    const double *point = trial->point;
    trial->compared += want.doubt < INFINITY;
    if (want.doubt < INFINITY && !same(got, want.x) && !(fabs(got - want.x) <= want.doubt))
        ck_abort_msg("%s is %.17g, not %.17g, at z %g, a %g, a' %g, h %g\n%.3500s", name, got, want.x, point[Z],
                     point[A], point[A_NEXT], point[H], text_string(&trial->text));
}

static Estimate walk_reward(const Trial *trial) {
    Estimate feasible = walk(trial->feasible, trial->point, true);
    if (isnan(feasible.x) && !feasible.doubt)
        ck_abort_msg("a constraint that is NaN was not refused\n%.3500s", text_string(&trial->text));
    return feasible.doubt ? (Estimate){0, INFINITY}
           : feasible.x   ? walk(trial->reward, trial->point, false)
                          : (Estimate){-INFINITY, 0};
}

static Estimate best_reward(Trial *trial, const double *a, const double *h) {
    Estimate best = {-INFINITY, 0};
    for (int action = 0; action < NA * NH; action++) {
        trial->point[A_NEXT] = a[action / NH], trial->point[H] = h[action % NH];
        Estimate tried = walk_reward(trial);
        best = (Estimate){fmax(best.x, tried.x), fmax(best.doubt, tried.doubt)};
    }
    return best;
}

static double number_at(bellman_solver *solver, const char *name, int state) {
    double x;
    if (bellman_read(solver, name, state, 1, &x))
        ck_abort_msg("%.1000s", bellman_message(solver));
    return x;
}

static void compare_state(bellman_solver *solver, Trial *trial, int state, const double *a, const double *h) {
    double value = number_at(solver, "value", state), bound = bellman_number(solver, "error_bound");
    Estimate best = best_reward(trial, a, h);
    assert_close(trial, "value", value, (Estimate){best.x, best.doubt + bound});
    trial->point[A_NEXT] = number_at(solver, "a_next", state);
    trial->point[H] = number_at(solver, "h", state);
    Estimate reached = walk_reward(trial);
    assert_close(trial, "the reward reached", value, (Estimate){reached.x, reached.doubt + bound});
}

static void compare(bellman_solver *solver, Trial *trial) {
    double *z = read_dataset(solver, "z"), *a = read_dataset(solver, "a"), *h = read_dataset(solver, "h_grid");
    const char names[DEFINITIONS][3] = {"d0", "d1", "d2", "d3", "d4", "d5"};
    double *defined[DEFINITIONS];
    for (int d = 0; d < DEFINITIONS; d++)
        defined[d] = read_dataset(solver, names[d]);
    for (int state = 0; state < NZ * NA; state++) {
        trial->point[Z] = z[state / NA], trial->point[A] = a[state % NA];
        compare_state(solver, trial, state, a, h);
        for (int d = 0; d < DEFINITIONS; d++)
            assert_close(trial, names[d], defined[d][state], walk(trial->definition[d], trial->point, false));
    }
    for (int d = 0; d < DEFINITIONS; d++)
        free(defined[d]);
    free(z), free(a), free(h);
}

/* Staying put is always feasible, so no state is doomed. */
static void draw_problem(Forest *forest, Trial *trial) {
    const Twig *a = plant(forest, (Twig){.op = OP_VARIABLE, .name = A});
    const Twig *next = plant(forest, (Twig){.op = OP_VARIABLE, .name = A_NEXT});
    forest->tame = true;
    trial->reward = grow(forest, 4);
    trial->reward = apply(forest, OP_ADD, trial->reward, grow(forest, 3));
    forest->tame = false;
    const Twig *limit = apply(forest, OP_LE, next, grow(forest, 3));
    trial->feasible = apply(forest, OP_OR, limit, apply(forest, OP_EQ, a, next));
}

/* Whether the constraint is NaN somewhere, or too close to call. */
static bool may_be_undecided(Trial *trial) {
    const double z[NZ] = {-0.7, 1, 2.3}, h[NH] = {0, 0.3};
    for (int i = 0; i < NZ * NA * NA * NH; i++) {
        int a = i / NZ % NA, next = i / NZ / NA % NA;
        trial->point[Z] = z[i % NZ], trial->point[H] = h[i / NZ / NA / NA];
        trial->point[A] = a * 0.25 - 1.5, trial->point[A_NEXT] = next * 0.25 - 1.5;
        Estimate feasible = walk(trial->feasible, trial->point, true);
        if (isnan(feasible.x) || feasible.doubt)
            return true;
    }
    return false;
}

/* Returns how many numbers it could compare. */
static int try_shape(bellman_solver *solver, int seed, int draws) {
    Trial *trial = &(Trial){0};
    Forest forest = {.random = {(uint64_t)seed << 20}};
    draw_problem(&forest, trial);
    for (int draw = 0, kept = forest.count; draw < draws; draw++, forest.count = kept) {
        for (int d = 0; d < DEFINITIONS; d++)
            trial->definition[d] = grow(&forest, 1 + d % 4);
        trial->point[P] = random_between(&forest.random, -2, 2);
        trial->point[Q] = random_between(&forest.random, 0, 3);
        write_model(trial, seed);
        load_model(solver, text_string(&trial->text));
        bellman_status status = bellman_solve(solver);
        if (status && strstr(bellman_message(solver), "feasible: is NaN") && may_be_undecided(trial))
            continue;
        ck_assert_msg(!status, "%.500s\n%.3000s", bellman_message(solver), text_string(&trial->text));
        compare(solver, trial);
    }
    text_free(&trial->text);
    return trial->compared;
}

START_TEST(compiled_expressions_agree_with_a_tree_walk) {
    bellman_solver *solver = open_solver(_i);
    if (!solver)
        return;
    Shapes shapes = shapes_for(_i, 200);
    double compared = 0;
    for (int seed = shapes.first; seed < shapes.end; seed++)
        compared += try_shape(solver, seed, shapes.draws);
    double points = (double)(shapes.end - shapes.first) * shapes.draws * NZ * NA * (DEFINITIONS + 2);
    ck_assert_double_ge(compared, 0.8 * points);
    bellman_destroy(solver);
}
END_TEST

Suite *expressions_suite(void) {
    return suite_on_backends("expressions", &compiled_expressions_agree_with_a_tree_walk, 1);
}
