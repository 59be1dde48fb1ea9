#include "solver/plan/bunching.h"

#include "solver/expr/calculus.h"

enum { MOST_THRESHOLDS = 64 };
static const double ROUNDED_JUMP = 1e-12;
static const Uses KNOWN_LATER = USES_EXPECTATION | USES_VALUE | USES_FORECAST | USES_AGGREGATE;

typedef struct {
    Model *model;
    const Motion *motion;
    int count;
    int split[MAX_AXES]; /* the condition that the next value is on a jump */
} Thresholds;

/* Today's shocks and choices stand in for tomorrow's, which is enough to tell a jump from a kink. */
static int lands_on_jump(const Thresholds *found, int root, int comparison, int x) {
    Graph *graph = &found->model->graph;
    int at[] = {graph->node[comparison].operand[0], graph->node[comparison].operand[1],
                graph_replace(graph, root, comparison, NO_NODE),
                graph_replace(graph, root, comparison, graph_number(graph, 1))};
    graph_substitute(graph, at, 4, &(Seed){graph_leaf(graph, OP_VARIABLE, STATE + x), found->motion->next[x]}, 1);
    const int span =
        graph_fold(graph, OP_SUB, graph_leaf(graph, OP_GRID_MAX, STATE + x), graph_leaf(graph, OP_GRID_MIN, STATE + x));
    const int rounding = graph_fold(graph, OP_MUL, graph_number(graph, ROUNDED_JUMP),
                                    graph_fold(graph, OP_ADD, span, graph_abs(graph, at[2])));
    const int jump = graph_abs(graph, graph_fold(graph, OP_SUB, at[3], at[2]));
    return graph_both(graph, graph_compare(graph, OP_EQ, at[0], at[1]), graph_fold(graph, OP_GT, jump, rounding));
}

/* The state with a law that a comparison holds, if it holds nothing else that varies; or -1. */
static int state_compared(const Thresholds *found, const Node *node) {
    for (int x = 0; x < found->model->states && op_is_comparison(node->op); x++)
        if ((node->uses & USES_POINT) == USES(STATE + x) && law_given(&found->model->state[x].law) &&
            !(uses_of(&found->model->graph, found->motion->next[x]) & KNOWN_LATER))
            return x;
    return -1;
}

static Status add_thresholds(Thresholds *found, int root, Log *log) {
    Graph *graph = &found->model->graph;
    Arena scratch = {0};
    bool *inside;
    if (!(uses_of(graph, root) & USES_AXES(STATE)) || uses_of(graph, root) & (KNOWN_LATER | USES_AHEAD))
        return OK;
    NEW(&scratch, inside, graph->count, log);
    inside[root] = true;
    graph_mark_terms(graph, inside);
    for (int i = 0; i <= root && found->count < MOST_THRESHOLDS && !graph->failed; i++) {
        const int x = inside[i] ? state_compared(found, &graph->node[i]) : -1;
        if (x < 0)
            continue;
        found->split[x] = graph_either(graph, found->split[x], lands_on_jump(found, root, i, x));
        found->count++;
    }
    arena_free(&scratch);
    return OK;
}

static Status find_thresholds(Thresholds *found, Log *log) {
    const Model *model = found->model;
    const Graph *graph = &model->graph;
    for (int a = 0; a < model->aggregates; a++)
        TRY(add_thresholds(found, model->aggregate[a].field.node, log));
    for (int i = 0, nodes = graph->count; i < nodes && !graph->failed; i++)
        for (int k = 0; k < 3 && graph->node[i].op == OP_STATISTIC; k++)
            TRY(add_thresholds(found, graph->node[i].operand[k], log));
    return add_thresholds(found, model->reward.node, log);
}

Status bunching_find(Bunching *bunching, Model *model, const Motion *motion, Log *log) {
    Graph *graph = &model->graph;
    Thresholds found = {.model = model, .motion = motion};
    for (int x = 0; x < MAX_AXES; x++)
        found.split[x] = NO_NODE;
    if (motion->moves)
        TRY(find_thresholds(&found, log));
    for (int x = 0; x < model->states; x++) {
        const int split = found.split[x];
        bunching[x].chance = split == NO_NODE ? NO_NODE : graph_if(graph, split, motion->between[x], NO_NODE);
        bunching[x].place = split == NO_NODE ? NO_NODE : graph_fold(graph, OP_MUL, bunching[x].chance, motion->next[x]);
    }
    return OK;
}
