#include "solver/plan/stops.h"

#include "solver/expr/calculus.h"

static bool is_rule(const Graph *graph, const Controls *controls, int i) {
    for (int r = 0; r < controls->rules; r++)
        for (int rule = controls->rule[r], side = 0; side >= 0; rule = graph->node[rule].operand[side > 0]) {
            if (rule == i)
                return true;
            side = side_of_limit(graph, rule);
        }
    return false;
}

static bool is_inequality_rule(Graph *graph, const Controls *controls, int i) {
    return is_rule(graph, controls, i) && slack_of(graph, i, false) != NO_NODE;
}

bool may_jump(Graph *graph, const Controls *controls, int i) {
    return op_is_comparison(graph->node[i].op) && !is_inequality_rule(graph, controls, i);
}

/* The size that a comparison is rounded at has kinks of its own, which are of no account. */
static void mark_parts(const Graph *graph, bool *needed, int nodes) {
    for (int i = nodes - 1; i >= 0; i--)
        for (int k = 0; needed[i] && k < (graph->node[i].op == OP_SNAP ? 2 : 3) && graph->node[i].operand[k] != NO_NODE;
             k++)
            needed[graph->node[i].operand[k]] = true;
}

void mark_problem(const Controls *controls, const Model *model, const Motion *motion, bool *needed) {
    needed[controls->reward] = needed[model->discount.node] = true;
    for (int r = 0; r < controls->rules; r++)
        needed[controls->rule[r]] = true;
    for (int k = 0; k < model->controls; k++)
        if (model->control[k] >= CHOICE)
            needed[model_grid(model, model->control[k])->min.node] =
                needed[model_grid(model, model->control[k])->max.node] = true;
    if (field_given(model->terminal))
        needed[model->terminal.node] = true;
    for (int x = 0; x < model->states; x++) {
        const Law *law = &model->state[x].law;
        if (law_given(law))
            needed[without_holds(model, x, motion->next[x])] = true;
        for (int64_t k = 0; k < law->weights.count && law->weights.node; k++)
            if (law->weights.node[k] != NO_NODE)
                needed[law->weights.node[k]] = true;
    }
    mark_parts(&model->graph, needed, model->graph.count);
}

/* What is 0 where node i has a kink or a jump, or NO_NODE. */
static int switch_of(Graph *graph, int i) {
    Node node = graph->node[i];
    if (op_is_comparison(node.op))
        return graph_fold(graph, OP_SUB, graph_compared(graph, i), node.operand[1]);
    return node.op == OP_ABS                        ? node.operand[0]
           : node.op == OP_MIN || node.op == OP_MAX ? graph_fold(graph, OP_SUB, node.operand[0], node.operand[1])
                                                    : NO_NODE;
}

/* What one operand has to be for the node to be `wanted`; false if that cannot be told. */
static bool undo(Graph *graph, Node node, int k, int *wanted) {
    const int other = node.operand[!k], own = *wanted;
    switch (node.op) {
    case OP_NEG: *wanted = graph_fold(graph, OP_NEG, own, NO_NODE); return true;
    case OP_EXP: *wanted = graph_fold(graph, OP_LOG, own, NO_NODE); return true;
    case OP_LOG: *wanted = graph_fold(graph, OP_EXP, own, NO_NODE); return true;
    case OP_ADD: *wanted = graph_fold(graph, OP_SUB, own, other); return true;
    case OP_SUB: *wanted = graph_fold(graph, k ? OP_SUB : OP_ADD, other, own); return true;
    case OP_MUL: *wanted = graph_fold(graph, OP_DIV, own, other); return true;
    case OP_DIV: *wanted = graph_fold(graph, k ? OP_DIV : OP_MUL, other, own); return true;
    default: return false;
    }
}

/* Something that is 0 where `change` is, and affine in its innermost control if that is held only once, as it is in
 * exp(k') - exp(k) for a state in logarithms. */
static int unwrapped(Graph *graph, const Controls *controls, int change) {
    const int k = level_of(controls, uses_of(graph, change));
    int inner = change, wanted = NO_NODE;
    while (k >= 0 && !graph->failed && !is_limit(graph, controls, inner)) {
        const Node node = graph->node[inner];
        const bool first = uses_of(graph, node.operand[0]) & controls->level[k].uses,
                   second = uses_of(graph, node.operand[1]) & controls->level[k].uses;
        if (first == second || !undo(graph, node, second, &wanted))
            return change;
        inner = node.operand[second];
    }
    return graph_fold(graph, OP_SUB, inner, wanted);
}

/* Gives whether the place at which `change` is 0 is now among the stops. */
static bool add_stop(Graph *graph, Controls *controls, int change, int condition) {
    change = unwrapped(graph, controls, change);
    if (uses_of(graph, change) & USES_AHEAD || !is_limit(graph, controls, change))
        return false;
    Control *level = &controls->level[level_of(controls, uses_of(graph, change))];
    int stop = root_of(graph, change, level->leaf, graph_derivative(graph, change, level->leaf));
    for (int s = 0; s < level->stops; s++)
        if (level->stop[s] == stop)
            return true;
    if (level->stops == MOST_STOPS)
        return false;
    level->condition[level->stops] = condition;
    level->stop[level->stops++] = stop;
    return true;
}

/* A kink in a state is one in W too, which the choice before it may want to land on. */
static void add_bend(Graph *graph, Controls *controls, int i, int change) {
    Node node = graph->node[i];
    int axis = -1, axes = 0;
    for (int d = 0; d < controls->rank.axes; d++)
        if (node.uses & USES(STATE + controls->axis[d]))
            axis = d, axes++;
    bool steps = op_is_comparison(node.op) || node.op == OP_FLOOR || node.op == OP_ROUND;
    int bend = steps ? i
               : node.op == OP_MOD
                   ? graph_fold(graph, OP_FLOOR, graph_fold(graph, OP_DIV, node.operand[0], node.operand[1]), NO_NODE)
               : node.op == OP_INTERP ? graph_tilt(graph, i)
               : change != NO_NODE    ? graph_fold(graph, OP_LT, change, NO_NODE)
                                      : NO_NODE;
    if (axes != 1 || bend == NO_NODE || node.uses & (USES_CONTROLS | USES_AHEAD) || controls->bends == MOST_BENDS)
        return;
    controls->bend[controls->bends++] = (Bend){bend, axis};
    int state = STATE + controls->axis[axis];
    if (change != NO_NODE && node.uses == USES(state))
        add_stop(graph, controls,
                 graph_replace(graph, change, graph_leaf(graph, OP_VARIABLE, state), controls->law[axis]), NO_NODE);
}

/* A jump at a threshold on something that has kinks, such as abs(h' - h) > 0.1, lies where some branch of that meets
 * it. */
static Status add_branches(Graph *graph, Controls *controls, int change, int depth, Arena *scratch, Log *log) {
    enum { DEEPEST_BRANCH = 3 };
    bool *needed;
    if (!direct_controls(graph, change) || uses_of(graph, change) & USES_AHEAD ||
        add_stop(graph, controls, change, NO_NODE))
        return OK;
    const Uses own = controls->level[level_of(controls, uses_of(graph, change))].uses;
    NEW(scratch, needed, change + 1, log);
    needed[change] = true;
    mark_parts(graph, needed, change + 1);
    for (int i = change; i >= 0 && depth < DEEPEST_BRANCH; i--) {
        const Node node = graph->node[i];
        if (!needed[i] || !(node.uses & own) || (node.op != OP_ABS && node.op != OP_MIN && node.op != OP_MAX))
            continue;
        int other = node.op == OP_ABS ? graph_fold(graph, OP_NEG, node.operand[0], NO_NODE) : node.operand[1];
        TRY(add_branches(graph, controls, graph_replace(graph, change, i, node.operand[0]), depth + 1, scratch, log));
        return add_branches(graph, controls, graph_replace(graph, change, i, other), depth + 1, scratch, log);
    }
    controls->jumps = true;
    return OK;
}

bool may_bind(const Graph *graph, const Controls *controls, int r) {
    const Op op = graph->node[controls->rule[r]].op;
    return op != OP_GT && op != OP_LT && controls->slack[r] != controls->consumption;
}

static void find_shifts(const Graph *graph, Controls *controls, int k) {
    Control *level = &controls->level[k];
    Uses uses = uses_of(graph, level->min) | uses_of(graph, level->max);
    for (int s = 0; s < level->stops; s++)
        uses |= uses_of(graph, level->stop[s]);
    for (int r = 0; r < controls->rules && !graph->failed; r++)
        if (may_bind(graph, controls, r) && level_of(controls, uses_of(graph, controls->slack[r])) == k)
            uses |= uses_of(graph, controls->slack[r]);
    level->shifted_by = level->stops ? uses & USES_CONTROLS & ~level->uses : 0;
}

Status stops_find(Controls *controls, Graph *graph, bool *needed, int nodes, Arena *scratch, Log *log) {
    for (int i = 0; i < nodes && !graph->failed; i++) {
        if (!needed[i] || !(graph->node[i].uses & USES_POINT) || !op_is_pure(graph->node[i].op))
            continue;
        int change = switch_of(graph, i);
        if (!is_inequality_rule(graph, controls, i))
            add_stop(graph, controls, change, i);
        add_bend(graph, controls, i, change);
    }
    for (int i = 0; i < nodes && !graph->failed; i++)
        if (needed[i] && may_jump(graph, controls, i))
            TRY(add_branches(graph, controls, switch_of(graph, i), 0, scratch, log));
    for (int k = 0; k < controls->rank.controls; k++)
        find_shifts(graph, controls, k);
    return OK;
}
