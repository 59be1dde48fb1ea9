#include "solver/plan/offset.h"

#include "solver/expr/calculus.h"

#include <stdlib.h>

/* A larger factor marks a limit, such as gamma near 1, in which the constant cancels most of the rest. A larger
 * constant is a penalty. */
static const double LARGEST_FACTOR = 100, LARGEST_OFFSET = 1e30;

/* A node as a sum of two. Either may be NO_NODE, for 0. */
typedef struct {
    int rest, constant;
} Summands;

static bool is_constant(const Graph *graph, int node) { return !(graph->node[node].uses & USES_POINT); }

/* The same sum, with another constant. */
static Summands with_constant(Graph *graph, Summands parts, int constant) {
    int kept = parts.constant == constant ? NO_NODE : graph_fold(graph, OP_SUB, parts.constant, constant);
    return (Summands){graph_fold(graph, OP_ADD, parts.rest, kept), constant};
}

/* Leaves the constant in the rest, unless `number` compares so with the bound. */
static Summands only_if(Graph *graph, Summands parts, int number, Op op, double bound) {
    int holds = graph_or_zero(graph, graph_fold(graph, op, graph_abs(graph, number), graph_number(graph, bound)));
    return with_constant(graph, parts, graph_if(graph, holds, parts.constant, NO_NODE));
}

static Summands scaled(Graph *graph, Summands parts, Op op, int factor) {
    parts = op == OP_MUL ? only_if(graph, parts, factor, OP_LE, LARGEST_FACTOR)
                         : only_if(graph, parts, factor, OP_GE, 1 / LARGEST_FACTOR);
    return (Summands){graph_fold(graph, op, parts.rest, factor), graph_fold(graph, op, parts.constant, factor)};
}

/* Branches that differ from point to point share the smaller constant, since the other may be a penalty. */
static Summands branched(Graph *graph, int condition, Summands a, Summands b) {
    if (!is_constant(graph, condition)) {
        int smaller = graph_fold(graph, OP_LT, graph_abs(graph, a.constant), graph_abs(graph, b.constant));
        int constant = a.constant == NO_NODE || b.constant == NO_NODE
                           ? NO_NODE
                           : graph_if(graph, graph_or_zero(graph, smaller), a.constant, b.constant);
        a = with_constant(graph, a, constant), b = with_constant(graph, b, constant);
    }
    return (Summands){graph_if(graph, condition, a.rest, b.rest), graph_if(graph, condition, a.constant, b.constant)};
}

/* A bit for each operand whose constant comes through. */
static int linear_operands(const Graph *graph, int i) {
    const Node *node = &graph->node[i];
    switch (is_constant(graph, i) ? OP_NUMBER : node->op) {
    case OP_NEG: return 1;
    case OP_ADD:
    case OP_SUB: return 1 | 2;
    case OP_MUL: return is_constant(graph, node->operand[0]) ? 2 : is_constant(graph, node->operand[1]);
    case OP_DIV: return is_constant(graph, node->operand[1]);
    case OP_IF: return 2 | 4;
    default: return 0;
    }
}

static Summands split(Graph *graph, int i, const Summands *of) {
    const Node node = graph->node[i];
    const int linear = linear_operands(graph, i);
    Summands in[3] = {{NO_NODE, NO_NODE}, {NO_NODE, NO_NODE}, {NO_NODE, NO_NODE}};
    bool any = false;
    if (is_constant(graph, i))
        return (Summands){NO_NODE, node.op == OP_NUMBER && node.number == 0 ? NO_NODE : i};
    for (int k = 0; k < 3; k++)
        if (linear >> k & 1)
            in[k] = of[node.operand[k]], any |= in[k].constant != NO_NODE;
    if (!any)
        return (Summands){i, NO_NODE};
    const bool first = linear & 1;
    Summands parts = node.op == OP_IF ? branched(graph, node.operand[0], in[1], in[2])
                     : node.op == OP_MUL || node.op == OP_DIV
                         ? scaled(graph, first ? in[0] : in[1], node.op, node.operand[first])
                         : (Summands){graph_fold(graph, node.op, in[0].rest, in[1].rest),
                                      graph_fold(graph, node.op, in[0].constant, in[1].constant)};
    return parts.constant == NO_NODE ? (Summands){i, NO_NODE} : parts;
}

int offset_take(Graph *graph, int *node) {
    const int root = *node;
    Summands *of = calloc((size_t)root + 1, sizeof *of), whole = {root, NO_NODE};
    bool *reached = calloc((size_t)root + 1, sizeof *reached);
    if (of && reached && !graph->failed) {
        reached[root] = true;
        for (int i = root; i >= 0; i--)
            for (int k = 0; k < 3 && reached[i]; k++)
                if (linear_operands(graph, i) >> k & 1)
                    reached[graph->node[i].operand[k]] = true;
        for (int i = 0; i <= root && !graph->failed; i++)
            if (reached[i])
                whole = of[i] = split(graph, i, of);
    }
    graph->failed |= !of || !reached;
    free(of);
    free(reached);
    if (whole.constant != NO_NODE && !graph->failed)
        whole = only_if(graph, whole, whole.constant, OP_LT, LARGEST_OFFSET);
    if (whole.constant != NO_NODE)
        *node = graph_or_zero(graph, whole.rest);
    return whole.constant;
}
