#include "solver/expr/parse.h"
#include "tests/fuzz/fuzz.h"

/* Short names are variables, and long ones unknown. */
static int resolve(void *graph, const Token *name, Text *cause) {
    if (name->length <= 4)
        return graph_leaf(graph, OP_VARIABLE, (unsigned char)*name->text % VARIABLES);
    text_printf(cause, "unknown name");
    return NO_NODE;
}

static int arity(Op op) { return op == OP_IF || op == OP_STATISTIC ? 3 : op >= OP_ADD ? 2 : op >= OP_SLOPE; }

static void require_well_formed(const Graph *graph) {
    for (int i = 0; i < graph->count; i++)
        for (int k = 0; k < 3; k++) {
            int operand = graph->node[i].operand[k];
            REQUIRE(k < arity(graph->node[i].op) ? operand >= 0 && operand < i : operand == NO_NODE);
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text text = {0};
    Graph graph = {0};
    Log log = {0};
    text_append(&text, (const char *)data, size);
    Scope scope = {&graph, resolve, &graph, size % 2 ? "not here" : NULL, .where = "fuzz", .shifts = size % 3};
    int node;
    Status status = parse_expression(text_string(&text), &scope, &node, &log);
    require_explained(status, &log);
    require_well_formed(&graph);
    REQUIRE((status == OK) == !(graph.node[node].uses & USES_BROKEN));
    graph_free(&graph);
    log_free(&log);
    text_free(&text);
    return 0;
}
