#include "solver/model/steps.h"

static bool makes_steps(const Node *node) {
    return op_is_comparison(node->op) || node->op == OP_FLOOR || node->op == OP_ROUND || node->op == OP_MOD;
}

Status steps_moving(const Model *model, const int *parameter, int count, Arena *arena, Log *log, bool **moves) {
    NEW(arena, *moves, model->graph.count, log);
    for (int k = 0; k < count; k++)
        (*moves)[model->parameter[parameter[k]].field.node] = true;
    for (int i = 0; i < model->graph.count; i++) {
        const Node *node = &model->graph.node[i];
        (*moves)[i] |= (node->uses & (USES_CONTROLS | USES_EXPECTATION | USES_AGGREGATE)) != 0;
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
            (*moves)[i] |= (*moves)[node->operand[k]];
    }
    return OK;
}

/* An aggregate's formula may come after the node that reads it, so this goes round twice. */
Status steps_find(const Model *model, const bool *moves, Arena *arena, Log *log, bool **steps) {
    NEW(arena, *steps, model->graph.count, log);
    for (int turn = 0; turn < 2 * model->graph.count; turn++) {
        int i = turn % model->graph.count;
        const Node *node = &model->graph.node[i];
        bool *own = *steps + i;
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
            *own |= (*steps)[node->operand[k]];
        *own |= (moves[i] && makes_steps(node)) || (node->op == OP_STATISTIC && node->index == STAT_PERCENTILE) ||
                (node->op == OP_AGGREGATE && (*steps)[model->aggregate[node->index].field.node]);
    }
    return OK;
}
