#include "solver/plan/narrows.h"

#include "solver/base/arena.h"
#include "solver/expr/calculus.h"

enum { DEEPEST_TERM = 12 };

typedef struct {
    Graph *graph;
    Uses early, late;
} Timing;

static bool holds(const Graph *graph, int node, Uses uses) {
    return node != NO_NODE && !graph->failed && graph->node[node].uses & uses;
}

static bool is_smooth(const Timing *timing, const Node *node) {
    if (node->op == OP_IF)
        return !holds(timing->graph, node->operand[0], timing->early);
    return node->op == OP_NEG || node->op == OP_EXP || node->op == OP_LOG || node->op == OP_SQRT ||
           node->op == OP_NORMCDF || (node->op >= OP_ADD && node->op <= OP_CRRA);
}

/* Goes down for as long as there is only one way. */
static int deepest(const Timing *timing, int i) {
    for (;;) {
        const Node *node = &timing->graph->node[i];
        int only = NO_NODE, ways = 0;
        for (int k = 0; k < 3; k++)
            if (holds(timing->graph, node->operand[k], timing->early))
                only = node->operand[k], ways++;
        if (ways != 1 || !is_smooth(timing, node))
            return i;
        i = only;
    }
}

static bool is_multilinear(Graph *graph, int node) {
    bool affine = graph_is_affine(graph, node, USES_CUT);
    for (int k = 0; k < MAX_CONTROLS; k++)
        affine &= graph_is_affine(graph, node, USES_CONTROL(k));
    return affine;
}

static int frontier(const Timing *timing, const int *root, int roots, bool descends, bool *needed) {
    const Graph *graph = timing->graph;
    int found = NO_NODE;
    for (int i = 0; i < graph->count; i++)
        needed[i] = false;
    for (int r = 0; r < roots; r++)
        needed[root[r]] = true;
    for (int i = graph->count - 1; i >= 0; i--) {
        const Node *node = &graph->node[i];
        if (!needed[i] || !(node->uses & timing->early))
            continue;
        if (!(node->uses & timing->late)) {
            int own = descends ? deepest(timing, i) : i;
            if (found != NO_NODE && found != own)
                return NO_NODE;
            found = own;
        } else if (!is_smooth(timing, node)) {
            return NO_NODE;
        }
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE && node->uses & timing->late; k++)
            needed[node->operand[k]] = true;
    }
    return found != NO_NODE && is_multilinear(timing->graph, found) ? found : NO_NODE;
}

/* A node as factor * early + rest. */
typedef struct {
    int factor, early, rest;
} Terms;

static bool gather(const Timing *timing, int i, int depth, Terms *terms) {
    Graph *graph = timing->graph;
    Node node = graph->node[i];
    bool early = node.uses & timing->early;
    *terms = (Terms){graph_number(graph, 1), early ? i : NO_NODE, early ? NO_NODE : i};
    if (!early || !(node.uses & timing->late))
        return true;
    bool sum = node.op == OP_ADD || node.op == OP_SUB, second = holds(graph, node.operand[1], timing->early);
    int way = !sum && second, other = node.operand[!way];
    bool scales = (node.op == OP_MUL || (node.op == OP_DIV && !second)) && !holds(graph, other, timing->early);
    if (depth == DEEPEST_TERM || !(sum || scales || node.op == OP_NEG) ||
        !gather(timing, node.operand[way], depth + 1, terms))
        return false;
    Terms right = {terms->factor, other, other};
    if (sum && (!gather(timing, other, depth + 1, &right) ||
                (right.early != NO_NODE && terms->early != NO_NODE && right.factor != terms->factor)))
        return false;
    terms->factor = terms->early == NO_NODE ? right.factor : terms->factor;
    int *scaled = scales && holds(graph, other, timing->late) ? &terms->factor : &terms->early;
    *scaled = graph_fold(graph, node.op, *scaled, right.early);
    terms->rest = graph_fold(graph, node.op, terms->rest, right.rest);
    return true;
}

static Status look(const Timing *timing, const int *root, int roots, int *node, Log *log) {
    Arena scratch = {0};
    bool *needed;
    NEW(&scratch, needed, timing->graph->count, log);
    *node = NO_NODE;
    for (int descends = 0; descends < 2 && *node == NO_NODE && !timing->graph->failed; descends++)
        *node = frontier(timing, root, roots, descends, needed);
    arena_free(&scratch);
    return OK;
}

Status narrows_find(Graph *graph, int *root, int roots, Uses early, Uses late, int *node, Log *log) {
    Timing timing = {graph, early, late};
    Terms terms;
    TRY(look(&timing, root, roots, node, log));
    if (*node != NO_NODE || graph->failed || !gather(&timing, *root, 0, &terms))
        return OK;
    int product = graph_fold(graph, OP_MUL, terms.factor, terms.early);
    *root = graph_or_zero(graph, graph_fold(graph, OP_ADD, product, terms.rest));
    return look(&timing, root, roots, node, log);
}
