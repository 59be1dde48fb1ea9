#include "solver/expr/graph.h"

#include "solver/base/hash.h"
#include "solver/expr/functions.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t op, a, b, c, index, number;
} Key;

static Key key_of(const Node *node) {
    Key key = {node->op, node->operand[0], node->operand[1], node->operand[2], node->index, 0};
    memcpy(&key.number, &node->number, sizeof key.number);
    return key;
}

/* The bucket that holds this node, or the empty one where it belongs. */
static int *find_bucket(const Graph *graph, const Node *node) {
    Key key = key_of(node);
    uint64_t mask = 2 * (uint64_t)graph->capacity - 1;
    for (uint64_t at = hash_bytes((Hash){0}, &key, sizeof key).low;; at++) {
        int *bucket = &graph->bucket[at & mask];
        if (*bucket == NO_NODE)
            return bucket;
        Key other = key_of(&graph->node[*bucket]);
        if (!memcmp(&key, &other, sizeof key))
            return bucket;
    }
}

static bool grow(Graph *graph) {
    int capacity = graph->capacity ? 2 * graph->capacity : 128;
    Node *nodes = capacity < 1 << 29 ? realloc(graph->node, (size_t)capacity * sizeof *nodes) : NULL;
    if (!nodes)
        return false;
    graph->node = nodes;
    int *buckets = realloc(graph->bucket, 2 * (size_t)capacity * sizeof *buckets);
    if (!buckets)
        return false;
    graph->bucket = memset(buckets, 0xff, 2 * (size_t)capacity * sizeof *buckets);
    graph->capacity = capacity;
    for (int i = 0; i < graph->count; i++)
        *find_bucket(graph, &nodes[i]) = i;
    return true;
}

static void inherit(const Graph *graph, Node *node) {
    Op op = node->op;
    node->partial = op == OP_LOG || op == OP_SQRT || op == OP_DIV || op == OP_POW || op == OP_MOD;
    for (int i = 0; i < 3 && node->operand[i] != NO_NODE; i++) {
        const Node *operand = &graph->node[node->operand[i]];
        bool tested = op == OP_NOT || op == OP_AND || op == OP_OR || (op == OP_IF && !i);
        node->uses |= operand->uses & (op == OP_STATISTIC ? USES_BROKEN
                                       : op == OP_EXPECT  ? ~(USES_AHEAD | USES_VALUE | USES_NAME)
                                                          : ~(Uses)0);
        bool passes = !op_is_comparison(op) && op != OP_PARAMETER && op != OP_SHIFT;
        node->partial |= operand->partial && passes;
        node->doubtful |= (operand->doubtful || (operand->partial && tested)) && passes;
    }
}

static int intern(Graph *graph, Node node) {
    graph->failed = graph->failed || (graph->count == graph->capacity && !grow(graph));
    if (graph->failed)
        return 0;
    int *bucket = find_bucket(graph, &node);
    if (*bucket == NO_NODE) {
        inherit(graph, &node);
        graph->node[graph->count] = node;
        *bucket = graph->count++;
    }
    return *bucket;
}

int graph_number(Graph *graph, double number) {
    return intern(graph, (Node){OP_NUMBER, {NO_NODE, NO_NODE, NO_NODE}, 0, number, .uses = 0});
}

static Uses input_uses(int input) {
    if (input >= INPUTS)
        return USES_CONTROLS;
    return input < INPUT_CUT ? USES_CONTROL(input % MAX_CONTROLS) : input == INPUT_CUT ? USES_CUT : USES_FUTURE;
}

int graph_leaf(Graph *graph, Op op, int index) {
    Uses uses = op == OP_VARIABLE                     ? USES(index)
                : op == OP_INPUT                      ? input_uses(index)
                : op == OP_PROFILE || op == OP_PERIOD ? USES_PERIOD
                : op == OP_DATE                       ? USES_DATE
                : op == OP_AGGREGATE                  ? USES_AGGREGATE
                : op == OP_COORDINATE                 ? USES_COORDINATE
                : op == OP_VALUE                      ? USES_EXPECTATION | USES_VALUE
                : op == OP_NAME                       ? USES_EXPECTATION | USES_NAME
                : op == OP_BROKEN                     ? USES_BROKEN
                                                      : 0;
    return intern(graph, (Node){op, {NO_NODE, NO_NODE, NO_NODE}, index, 0, .uses = uses});
}

int graph_parameter(Graph *graph, int index, int formula) {
    return intern(graph, (Node){OP_PARAMETER, {formula, NO_NODE, NO_NODE}, index, 0, .uses = 0});
}

static int apply(Graph *graph, Op op, int a, int b, int c) { return intern(graph, (Node){op, {a, b, c}, .uses = 0}); }

/* A comparison with NaN is false, but it must not hide a NaN that a condition has met. */
int graph_apply(Graph *graph, Op op, int a, int b, int c) {
    int node = apply(graph, op, a, b, c);
    for (int side = 0; side < 2 && op_is_comparison(op) && !graph->failed; side++) {
        int operand = side ? b : a;
        if (graph->node[operand].doubtful)
            node = apply(graph, OP_IF, apply(graph, OP_EQ, operand, operand, NO_NODE), node, operand);
    }
    return node;
}

int graph_statistic(Graph *graph, Statistic statistic, int x, int second, int condition) {
    return intern(graph, (Node){OP_STATISTIC, {x, second, condition}, (int)statistic, .uses = USES_AGGREGATE});
}

int graph_item(Graph *graph, int list, int row, int column) {
    return intern(graph, (Node){OP_ITEM, {row, column, NO_NODE}, .index = list});
}

int graph_interp(Graph *graph, int x, int xs, int ys) {
    return intern(graph, (Node){OP_INTERP, {x, NO_NODE, NO_NODE}, xs, .number = ys});
}

int graph_tilt(Graph *graph, int interp) {
    Node node = graph->node[interp];
    return intern(graph, (Node){OP_TILT, {node.operand[0], NO_NODE, NO_NODE}, node.index, .number = node.number});
}

int graph_reapply(Graph *graph, int i, const int *operand) {
    Node node = graph->node[i];
    if (op_reads_grid(node.op))
        return graph_on_grid(graph, node.op, node.index, operand[0], operand[1], operand[2]);
    return intern(graph, (Node){node.op, {operand[0], operand[1], operand[2]}, node.index, .number = node.number});
}

int graph_expect(Graph *graph, int x, int last) {
    return intern(graph, (Node){OP_EXPECT, {x, NO_NODE, NO_NODE}, last + 1, .uses = USES_EXPECTATION});
}

int graph_forecast(Graph *graph, int table, Uses over) {
    return intern(graph, (Node){OP_FORECAST, {NO_NODE, NO_NODE, NO_NODE}, table, .uses = over | USES_FORECAST});
}

int graph_slope(Graph *graph, int x, int state) {
    return intern(graph, (Node){OP_SLOPE, {x, NO_NODE, NO_NODE}, state, .uses = USES_EXPECTATION | USES_VALUE});
}

int graph_shift(Graph *graph, int x, Shift shift) {
    return intern(graph, (Node){OP_SHIFT, {x, NO_NODE, NO_NODE}, (int)shift, .uses = 0});
}

int graph_before(Graph *graph, int x) {
    return intern(graph, (Node){OP_BEFORE, {x, NO_NODE, NO_NODE}, 0, .uses = USES_EXPECTATION | USES_VALUE});
}

int graph_chance(Graph *graph, int shock, Uses given) {
    return intern(graph, (Node){OP_CHANCE, {NO_NODE, NO_NODE, NO_NODE}, shock, .uses = given | USES(TOMORROW + shock)});
}

/* Single numbers are worked out before there are grids, so none of these counts as one. */
int graph_on_grid(Graph *graph, Op op, int state, int a, int b, int c) {
    bool single = !graph->failed && !(graph->node[a].uses & USES_POINT);
    return intern(graph, (Node){op, {a, b, c}, state, .uses = single ? USES(STATE + state) : 0});
}

static int join(Graph *graph, Op op, int a, int b) {
    return a == NO_NODE ? b : b == NO_NODE || a == b ? a : graph_apply(graph, op, a, b, NO_NODE);
}

int graph_either(Graph *graph, int a, int b) { return join(graph, OP_OR, a, b); }

int graph_both(Graph *graph, int a, int b) { return join(graph, OP_AND, a, b); }

void graph_free(Graph *graph) {
    free(graph->node);
    free(graph->bucket);
    *graph = (Graph){0};
}

static void mark(const Graph *graph, bool *reached, bool all) {
    for (int i = graph->count - 1; i >= 0; i--) {
        const Node *node = &graph->node[i];
        for (int k = 0; reached[i] && (all || op_is_pure(node->op)) && k < 3 && node->operand[k] != NO_NODE; k++)
            reached[node->operand[k]] = true;
    }
}

void graph_mark_operands(const Graph *graph, bool *reached) { mark(graph, reached, true); }

void graph_mark_terms(const Graph *graph, bool *reached) { mark(graph, reached, false); }

double op_apply(Op op, double a, double b, double c) {
    switch (op) {
#define CASE(name, formula)                                                                                            \
    case OP_##name: return formula;
        PURE_FUNCTIONS(CASE)
#undef CASE
    default: return NAN;
    }
}

double op_apply_to_list(Op op, const double *list, double a, double b, double c) {
    switch (op) {
#define CASE(name, formula)                                                                                            \
    case OP_##name: return formula;
        LIST_FUNCTIONS(CASE)
#undef CASE
    default: return op_apply(op, a, b, c);
    }
}
