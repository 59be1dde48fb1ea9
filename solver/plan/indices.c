#include "solver/plan/indices.h"

/* `missed`, where `other` does not settle the matter by being 0 (or, if not `by_zero`, by being true). */
static int unless_settled(Graph *graph, int missed, int other, int other_missed, bool by_zero) {
    if (missed == NO_NODE)
        return NO_NODE;
    int open = graph_apply(graph, by_zero ? OP_NE : OP_EQ, other, graph_number(graph, 0), NO_NODE);
    return graph_apply(graph, OP_AND, missed, graph_either(graph, open, other_missed), NO_NODE);
}

static int missed_by(Graph *graph, const int *missed, int i) {
    Node node = graph->node[i];
    int of[3];
    for (int k = 0; k < 3; k++)
        of[k] = node.operand[k] == NO_NODE || !op_is_pure(node.op) ? NO_NODE : missed[node.operand[k]];
    if (node.op == OP_IF)
        return graph_either(graph, of[0],
                            graph_either(graph, unless_settled(graph, of[1], node.operand[0], NO_NODE, true),
                                         unless_settled(graph, of[2], node.operand[0], NO_NODE, false)));
    if (node.op == OP_AND || node.op == OP_OR)
        return graph_either(graph, unless_settled(graph, of[0], node.operand[1], of[1], node.op == OP_AND),
                            unless_settled(graph, of[1], node.operand[0], of[0], node.op == OP_AND));
    return graph_either(graph, of[0], of[1]);
}

/* E(x) and slope(x, a) need x at other states: those that they would carry a 1 from. */
static int missed_elsewhere(Graph *graph, const int *missed, int i) {
    Node node = graph->node[i];
    int own = node.op == OP_VALUE ? NO_NODE : missed[node.operand[0]];
    if (own == NO_NODE || graph->node[own].uses & USES_NAME || node.op == OP_BEFORE)
        return NO_NODE;
    int carried = node.op == OP_SLOPE ? graph_slope(graph, own, node.index) : graph_expect(graph, own, NO_NODE);
    carried = graph_apply(graph, OP_GT, graph_apply(graph, OP_ABS, carried, NO_NODE, NO_NODE), graph_number(graph, 0),
                          NO_NODE);
    return node.op == OP_SLOPE ? graph_either(graph, own, carried) : carried;
}

static int missed_within(Graph *graph, const int *missed, int i) {
    Node node = graph->node[i];
    int counted = graph_either(graph, missed[node.operand[0]], missed[node.operand[1]]);
    return graph_either(graph, missed[node.operand[2]], unless_settled(graph, counted, node.operand[2], NO_NODE, true));
}

static int is_nan(Graph *graph, int i) { return graph_apply(graph, OP_NE, i, i, NO_NODE); }

static int undecided_by(Graph *graph, const int *undecided, int i) {
    Node node = graph->node[i];
    if (!node.doubtful)
        return NO_NODE;
    bool logical = node.op == OP_NOT || node.op == OP_AND || node.op == OP_OR;
    int own = logical ? is_nan(graph, i) : node.op == OP_IF ? is_nan(graph, node.operand[0]) : NO_NODE;
    return graph_either(graph, own, missed_by(graph, undecided, i));
}

static int only_if(Graph *graph, int condition, int needed) {
    return condition == NO_NODE ? NO_NODE : graph_both(graph, needed, condition);
}

Status index_checks_find(IndexChecks *checks, Model *model, const Motion *motion, Log *log) {
    Graph *graph = &model->graph;
    *checks = (IndexChecks){.nodes = graph->count};
    NEW(&model->arena, checks->missed, checks->nodes, log);
    NEW(&model->arena, checks->within, checks->nodes, log);
    NEW(&model->arena, checks->undecided, checks->nodes, log);
    for (int i = 0; i < checks->nodes && !graph->failed; i++) {
        Op op = graph->node[i].op;
        checks->missed[i] = op == OP_ITEM           ? is_nan(graph, i)
                            : op_follows_policy(op) ? missed_elsewhere(graph, checks->missed, i)
                                                    : missed_by(graph, checks->missed, i);
        checks->within[i] = op == OP_STATISTIC ? missed_within(graph, checks->missed, i) : NO_NODE;
        checks->undecided[i] = undecided_by(graph, checks->undecided, i);
    }
    checks->choice = checks->missed[motion->reward];
    if (field_given(model->feasible) && !graph->failed)
        checks->choice = graph_either(graph, checks->missed[model->feasible.node],
                                      unless_settled(graph, checks->choice, model->feasible.node, NO_NODE, true));
    for (int d = 0; d < motion->demands && !graph->failed; d++) {
        const Demand *demand = &motion->demand[d];
        int needed = graph_both(graph, motion->open, demand->when);
        checks->demand[d].missed = only_if(graph, checks->missed[demand->field.node], needed);
        checks->demand[d].possibly = only_if(graph, demand->broken, demand->when);
        checks->demand[d].broken = only_if(graph, demand->broken, needed);
    }
    return OK;
}
