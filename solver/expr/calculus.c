#include "solver/expr/calculus.h"

#include <math.h>
#include <stdlib.h>

enum { DEEPEST_SUM = 6, MOST_ADDENDS = 64 };

static bool is_number(const Graph *graph, int node) { return node == NO_NODE || graph->node[node].op == OP_NUMBER; }
static double number_of(const Graph *graph, int node) { return node == NO_NODE ? 0 : graph->node[node].number; }
static bool is_just(const Graph *graph, int node, double x) {
    return is_number(graph, node) && number_of(graph, node) == x;
}

int graph_or_zero(Graph *graph, int node) { return node == NO_NODE ? graph_number(graph, 0) : node; }

static int negated(Graph *graph, int a) {
    if (is_number(graph, a))
        return is_just(graph, a, 0) ? NO_NODE : graph_number(graph, -number_of(graph, a));
    return graph->node[a].op == OP_NEG ? graph->node[a].operand[0] : graph_apply(graph, OP_NEG, a, NO_NODE, NO_NODE);
}

int graph_fold(Graph *graph, Op op, int a, int b) {
    if (graph->failed)
        return 0;
    if (op == OP_NEG)
        return negated(graph, a);
    bool no_a = is_just(graph, a, 0), no_b = is_just(graph, b, 0), scales = op == OP_MUL || op == OP_DIV;
    if ((scales && no_a) || (op == OP_MUL && no_b))
        return NO_NODE;
    if (is_number(graph, a) && is_number(graph, b))
        return graph_number(graph, op_apply(op, number_of(graph, a), number_of(graph, b), 0));
    if (((op == OP_ADD || op == OP_SUB) && no_b) || ((scales || op == OP_POW) && is_just(graph, b, 1)))
        return a;
    if ((op == OP_ADD && no_a) || (op == OP_MUL && is_just(graph, a, 1)))
        return b;
    if ((op == OP_SUB && no_a) || (op == OP_MUL && is_just(graph, a, -1)))
        return negated(graph, b);
    if (scales && is_just(graph, b, -1))
        return negated(graph, a);
    if (op == OP_POW && no_b)
        return graph_number(graph, 1);
    a = graph_or_zero(graph, a);
    return graph_apply(graph, op, a, op < OP_ADD ? NO_NODE : graph_or_zero(graph, b), NO_NODE);
}

int graph_if(Graph *graph, int condition, int a, int b) {
    if (graph->failed || a == b)
        return a;
    if (is_number(graph, condition))
        return number_of(graph, condition) != 0 ? a : b;
    a = graph_or_zero(graph, a);
    return graph_apply(graph, OP_IF, condition, a, graph_or_zero(graph, b));
}

static int times(Graph *graph, int a, int b) { return graph_fold(graph, OP_MUL, a, b); }
static int plus(Graph *graph, int a, int b) { return graph_fold(graph, OP_ADD, a, b); }
static int minus(Graph *graph, int a, int b) { return graph_fold(graph, OP_SUB, a, b); }
static int over(Graph *graph, int a, int b) { return graph_fold(graph, OP_DIV, a, b); }
static int unary(Graph *graph, Op op, int a) { return graph_fold(graph, op, a, NO_NODE); }

/* One division serves every derivative that has this divisor. */
static int inverse(Graph *graph, int a) { return over(graph, graph_number(graph, 1), a); }

/* A root has no finite slope at 0, but one of what stays at 0 does not move. */
static int by_chain(Graph *graph, int slope, int inner) {
    return graph_if(graph, inner, times(graph, slope, inner), NO_NODE);
}

/* From the utility itself, which saves a power. */
static int of_utility(Graph *graph, int i, const int *x, const int *d) {
    int one = graph_number(graph, 1), exponent = minus(graph, one, x[1]);
    int logarithmic = graph_fold(graph, OP_LT, unary(graph, OP_ABS, exponent), graph_number(graph, 1e-9));
    int power = plus(graph, times(graph, graph_if(graph, logarithmic, NO_NODE, exponent), i), logarithmic);
    int by_c = times(graph, times(graph, power, inverse(graph, x[0])), d[0]);
    if (d[1] == NO_NODE)
        return by_c;
    int by_gamma = times(graph, i, minus(graph, inverse(graph, exponent), unary(graph, OP_LOG, x[0])));
    return plus(graph, by_c, times(graph, graph_if(graph, logarithmic, NO_NODE, by_gamma), d[1]));
}

static int of_power(Graph *graph, int i, const int *x, const int *d) {
    int by_base = NO_NODE, by_exponent = NO_NODE;
    if (d[0] != NO_NODE)
        by_base = times(graph, x[1], graph_fold(graph, OP_POW, x[0], minus(graph, x[1], graph_number(graph, 1))));
    if (d[1] != NO_NODE)
        by_exponent = times(graph, i, unary(graph, OP_LOG, x[0]));
    bool whole = is_number(graph, x[1]) && number_of(graph, x[1]) == floor(number_of(graph, x[1]));
    return plus(graph, (whole ? times : by_chain)(graph, by_base, d[0]), times(graph, by_exponent, d[1]));
}

static int normal_density(Graph *graph, int x) {
    int exponent = times(graph, graph_number(graph, -0.5), times(graph, x, x));
    return times(graph, graph_number(graph, 0.3989422804014327), unary(graph, OP_EXP, exponent));
}

/* Of node i, from its operands x and their derivatives d. */
static int derivative(Graph *graph, int i, const int *x, const int *d) {
    Op op = graph->node[i].op;
    switch (op) {
    case OP_NEG: return negated(graph, d[0]);
    case OP_ADD:
    case OP_SUB: return graph_fold(graph, op, d[0], d[1]);
    case OP_MUL: return plus(graph, times(graph, d[0], x[1]), times(graph, x[0], d[1]));
    case OP_DIV: return times(graph, minus(graph, d[0], times(graph, i, d[1])), inverse(graph, x[1]));
    case OP_EXP: return times(graph, i, d[0]);
    case OP_LOG: return times(graph, d[0], inverse(graph, x[0]));
    case OP_SQRT: return by_chain(graph, over(graph, graph_number(graph, 0.5), i), d[0]);
    case OP_NORMCDF: return times(graph, normal_density(graph, x[0]), d[0]);
    case OP_POW: return of_power(graph, i, x, d);
    case OP_CRRA: return of_utility(graph, i, x, d);
    case OP_ABS: return graph_if(graph, graph_fold(graph, OP_LT, x[0], NO_NODE), negated(graph, d[0]), d[0]);
    case OP_MIN: return graph_if(graph, graph_fold(graph, OP_LT, x[0], x[1]), d[0], d[1]);
    case OP_MAX: return graph_if(graph, graph_fold(graph, OP_GT, x[0], x[1]), d[0], d[1]);
    case OP_MOD: return minus(graph, d[0], times(graph, unary(graph, OP_FLOOR, over(graph, x[0], x[1])), d[1]));
    case OP_IF: return graph_if(graph, x[0], d[1], d[2]);
    case OP_SNAP: return d[0];
    case OP_INTERP: return times(graph, graph_tilt(graph, i), d[0]);
    default: return NO_NODE;
    }
}

static int replacement(Graph *graph, int i, const int *image) {
    Op op = graph->node[i].op;
    if (op == OP_NEG || op == OP_ADD || op == OP_SUB || op == OP_MUL)
        return graph_or_zero(graph, graph_fold(graph, op, image[0], image[1]));
    return graph_reapply(graph, i, image);
}

/* Goes up from the seeds through what the nodes need, giving each an image. */
static void transform(Graph *graph, int *nodes, int count, const Seed *seed, int seeds, bool differentiates) {
    int known = graph->count, *image = calloc((size_t)known, sizeof *image);
    bool *needed = calloc(2 * (size_t)known, sizeof *needed);
    graph->failed |= !image || !needed;
    for (int k = 0; k < count && !graph->failed; k++)
        if (nodes[k] != NO_NODE)
            needed[nodes[k]] = true;
    if (!graph->failed)
        graph_mark_operands(graph, needed);
    for (int s = 0; s < seeds && !graph->failed; s++)
        if (seed[s].node != NO_NODE)
            needed[known + seed[s].node] = true, image[seed[s].node] = seed[s].image;
    for (int i = 0; i < known && !graph->failed; i++) {
        if (needed[known + i]) /* it is a seed */
            continue;
        Node node = graph->node[i];
        int of[3] = {NO_NODE, NO_NODE, NO_NODE};
        bool moved = false;
        for (int k = 0; k < 3 && node.operand[k] != NO_NODE && needed[i] && op_is_pure(node.op); k++) {
            of[k] = image[node.operand[k]];
            moved |= of[k] != (differentiates ? NO_NODE : node.operand[k]);
        }
        image[i] = differentiates ? NO_NODE : i;
        if (moved)
            image[i] = differentiates ? derivative(graph, i, node.operand, of) : replacement(graph, i, of);
    }
    for (int k = 0; k < count; k++)
        nodes[k] = graph->failed ? 0 : nodes[k] == NO_NODE ? NO_NODE : image[nodes[k]];
    free(image);
    free(needed);
}

void graph_differentiate(Graph *graph, int *nodes, int count, const Seed *seed, int seeds) {
    transform(graph, nodes, count, seed, seeds, true);
}

void graph_substitute(Graph *graph, int *nodes, int count, const Seed *seed, int seeds) {
    transform(graph, nodes, count, seed, seeds, false);
}

int graph_derivative(Graph *graph, int node, int leaf) {
    graph_differentiate(graph, &node, 1, &(Seed){leaf, graph_number(graph, 1)}, 1);
    return node;
}

int graph_replace(Graph *graph, int node, int leaf, int image) {
    graph_substitute(graph, &node, 1, &(Seed){leaf, graph_or_zero(graph, image)}, 1);
    return node;
}

typedef struct {
    int node[MOST_ADDENDS], count, seen;
    bool negative[MOST_ADDENDS], cancels;
} Addends;

/* It gives up once it has seen too many nodes. */
static void list_addends(const Graph *graph, int i, bool negative, Addends *sum) {
    const Node *node = &graph->node[i];
    if (++sum->seen > MOST_ADDENDS)
        return;
    if (node->op == OP_ADD || node->op == OP_SUB || node->op == OP_NEG) {
        list_addends(graph, node->operand[0], negative != (node->op == OP_NEG), sum);
        if (node->op != OP_NEG)
            list_addends(graph, node->operand[1], negative != (node->op == OP_SUB), sum);
        return;
    }
    for (int k = 0; k < sum->count; k++)
        if (sum->node[k] == i && sum->negative[k] != negative) {
            sum->node[k] = NO_NODE, sum->cancels = true;
            return;
        }
    sum->node[sum->count] = i, sum->negative[sum->count++] = negative;
}

int graph_cancel(Graph *graph, int node) {
    int seeds = 0;
    bool *reached = calloc((size_t)graph->count, sizeof *reached);
    Seed *seed = malloc((size_t)graph->count * sizeof *seed);
    graph->failed |= !reached || !seed;
    if (!graph->failed && node != NO_NODE) {
        reached[node] = true;
        graph_mark_terms(graph, reached);
    }
    for (int i = 0; i <= node && !graph->failed; i++) {
        Addends sum = {.count = 0};
        int image = NO_NODE;
        if (reached[i])
            list_addends(graph, i, false, &sum);
        if (!sum.cancels || sum.seen > MOST_ADDENDS)
            continue;
        for (int k = 0; k < sum.count; k++)
            image = graph_fold(graph, sum.negative[k] ? OP_SUB : OP_ADD, image, sum.node[k]);
        seed[seeds++] = (Seed){i, graph_or_zero(graph, image)};
    }
    graph_substitute(graph, &node, 1, seed, seeds);
    free(reached);
    free(seed);
    return node;
}

int graph_steady(Graph *graph, int node) {
    int known = graph->count, seeds = 0;
    bool *reached = calloc((size_t)known, sizeof *reached);
    Seed *seed = malloc((size_t)known * sizeof *seed);
    graph->failed |= !reached || !seed;
    if (!graph->failed)
        reached[node] = true;
    for (int i = node; i >= 0 && !graph->failed; i--) {
        Node at = graph->node[i];
        for (int k = 0; k < 3 && reached[i] && at.uses & USES_POINT && at.operand[k] != NO_NODE; k++)
            reached[at.operand[k]] = true;
        if (reached[i] && !(at.uses & USES_POINT) && at.op != OP_NUMBER)
            seed[seeds++] = (Seed){i, graph_shift(graph, i, SHIFT_STEADY)};
    }
    graph_substitute(graph, &node, 1, seed, seeds);
    free(reached);
    free(seed);
    return node;
}

bool graph_is_affine(Graph *graph, int node, Uses uses) {
    bool *affine = node == NO_NODE ? NULL : calloc((size_t)node + 1, sizeof *affine);
    graph->failed |= !affine && node != NO_NODE;
    for (int i = 0; i <= node && !graph->failed; i++) {
        const Node *at = &graph->node[i];
        bool holds[3] = {false}, all = true;
        for (int k = 0; k < 3 && at->operand[k] != NO_NODE; k++) {
            holds[k] = graph->node[at->operand[k]].uses & uses;
            all &= affine[at->operand[k]];
        }
        bool linear = at->op == OP_NEG || at->op == OP_ADD || at->op == OP_SUB || at->op == OP_INPUT ||
                      at->op == OP_VARIABLE || (at->op == OP_MUL && !(holds[0] && holds[1])) ||
                      (at->op == OP_DIV && !holds[1]) || (at->op == OP_IF && !holds[0]);
        affine[i] = !(at->uses & uses) || (linear && all);
    }
    bool verdict = node == NO_NODE || (!graph->failed && affine[node]);
    free(affine);
    return verdict;
}

static int magnitude(Graph *graph, int i, int depth);

/* Of those that hold a control. Any other may be a limit that is far off. */
static int magnitude_of_branches(Graph *graph, Node node, int depth) {
    int most = NO_NODE;
    for (int k = node.op == OP_IF; k < 3 && node.operand[k] != NO_NODE && !graph->failed; k++)
        if (graph->node[node.operand[k]].uses & USES_CONTROLS)
            most = graph_fold(graph, OP_MAX, most, magnitude(graph, node.operand[k], depth + 1));
    return graph_or_zero(graph, most);
}

/* What the node would be if nothing in it cancelled. */
static int magnitude(Graph *graph, int i, int depth) {
    Node node = graph->node[i];
    bool sum = node.op == OP_ADD || node.op == OP_SUB;
    if (depth < DEEPEST_SUM && node.uses & USES_CONTROLS) {
        if (node.op == OP_ABS || node.op == OP_MIN || node.op == OP_MAX || node.op == OP_IF)
            return magnitude_of_branches(graph, node, depth);
        if (node.op == OP_EXP)
            return graph_or_zero(graph, plus(graph, i, times(graph, i, magnitude(graph, node.operand[0], depth + 1))));
    }
    if (depth == DEEPEST_SUM || !(node.uses & USES_POINT) ||
        !(sum || node.op == OP_MUL || node.op == OP_DIV || node.op == OP_NEG))
        return graph_or_zero(graph, unary(graph, OP_ABS, i));
    int first = magnitude(graph, node.operand[0], depth + 1);
    if (node.op == OP_NEG || graph->failed)
        return first;
    int second = magnitude(graph, node.operand[1], node.op == OP_DIV ? DEEPEST_SUM : depth + 1);
    return graph_or_zero(graph, graph_fold(graph, sum ? OP_ADD : node.op, first, second));
}

int graph_compare(Graph *graph, Op op, int a, int b) {
    if (!graph->failed && (graph->node[a].uses | graph->node[b].uses) & USES_CONTROLS && a != b) {
        int size = magnitude(graph, a, 0);
        a = graph_apply(graph, OP_SNAP, a, b, graph_or_zero(graph, plus(graph, size, magnitude(graph, b, 0))));
    }
    return graph_apply(graph, op, a, b, NO_NODE);
}

int graph_condition(Graph *graph, int node) {
    for (int k = 0; k < MAX_CONTROLS && !graph->failed; k++)
        if (graph->node[node].uses & USES_CONTROL(k) &&
            graph_derivative(graph, node, graph_leaf(graph, OP_INPUT, INPUT_CONTROL + k)) != NO_NODE)
            return graph_compare(graph, OP_NE, node, graph_number(graph, 0));
    return node;
}

int graph_compared(const Graph *graph, int comparison) {
    int left = graph->node[comparison].operand[0];
    return graph->node[left].op == OP_SNAP ? graph->node[left].operand[0] : left;
}
