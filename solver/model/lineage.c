#include "solver/model/lineage.h"

#include "solver/expr/functions.h"
#include "solver/model/ranges.h"

static const char STAYS[] =
    "must stay the same along a path, but depends on a parameter that changes, or on an unknown";

Status lineage_check_sizes(Instance *instance, const Instance *first) {
    const char *source = instance->model->source;
    if (instance->horizon != first->horizon)
        return FAIL(instance->log, BAD_INPUT, "%s: horizon: %s", source, STAYS);
    for (int v = 0; v < VARIABLES; v++)
        if (instance->points[v] != first->points[v])
            return FAIL(instance->log, BAD_INPUT, "%s: the number of points of %s %s", source,
                        model_variable_name(instance->model, v), STAYS);
    return OK;
}

static bool differ(const double *a, const double *b, double count) {
    bool any = false;
    for (int64_t i = 0; i < (int64_t)count; i++)
        any |= a[i] != b[i];
    return any;
}

/* The name of the shock or the list that node i reads, if its numbers have changed; otherwise NULL. */
static const char *changed_table(const Instance *instance, const Instance *first, int i) {
    const Model *model = instance->model;
    const Node *node = &model->graph.node[i];
    int s = node->index % MAX_AXES;
    if (node->op == OP_VARIABLE && node->uses & (USES_AXES(SHOCK) | USES_AXES(TOMORROW)))
        return differ(instance->grid[SHOCK + s], first->grid[SHOCK + s], (double)first->chain[s].nodes)
                   ? model->shock[s].name
                   : NULL;
    const double *list =
        op_reads_list(node->op) && !op_reads_grid(node->op) && node->uses & USES_POINT ? first->list[i] : NULL;
    return list && differ(instance->list[i], list, LIST_ENTRIES + list[LIST_ROWS] * list[LIST_COLUMNS])
               ? model->parameter[node->index].name
               : NULL;
}

/* These two read a table of another date through today's. */
static Status check_tables(Instance *instance, const Instance *first, Arena *scratch) {
    const Model *model = instance->model;
    const Graph *graph = &model->graph;
    bool *steady, *expected;
    NEW(scratch, steady, graph->count, instance->log);
    NEW(scratch, expected, graph->count, instance->log);
    for (int i = 0; i < graph->count; i++)
        steady[i] = graph->node[i].op == OP_SHIFT && graph->node[i].uses & USES_POINT;
    for (int e = 0; e < model->expectations; e++)
        expected[model->expectation[e].operand] = true;
    graph_mark_operands(graph, steady);
    graph_mark_operands(graph, expected);
    for (int i = 0; i < graph->count; i++) {
        bool drawn = expected[i] && graph->node[i].op == OP_VARIABLE && graph->node[i].uses & USES_AHEAD;
        const char *name = steady[i] || drawn ? changed_table(instance, first, i) : NULL;
        if (name)
            return FAIL(
                instance->log, BAD_INPUT, "%s: the values of %s change along the path, so %s", model->source, name,
                steady[i] ? "steady(...) cannot read it; keep it the same, and scale it by a parameter that changes"
                          : "E(...) cannot read it while it is integrated out; keep it the same, and scale it by a "
                            "parameter that changes");
    }
    return OK;
}

Status lineage_check_points(Instance *instance, const Instance *first) {
    const Model *model = instance->model;
    for (int x = 0; x < model->states; x++)
        if (differ(instance->grid[STATE + x], first->grid[STATE + x], first->size[STATE + x]))
            return FAIL(instance->log, BAD_INPUT, "%s: the grid of %s %s; put a limit that moves under \"feasible\"",
                        model->source, model->state[x].name, STAYS);
    Arena scratch = {0};
    Status status = check_tables(instance, first, &scratch);
    arena_free(&scratch);
    return status;
}
