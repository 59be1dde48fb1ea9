#include "solver/plan/endogenous.h"

#include "solver/expr/calculus.h"
#include "solver/plan/objective.h"
#include "solver/plan/operation.h"

#include <stdlib.h>

/* The largest node, affine in the control, through which alone the marginal reward depends on what `varies`. */
static int find_spending(Graph *graph, int marginal, const Control *level, Uses varies) {
    bool *needed = calloc((size_t)graph->count, sizeof *needed);
    int found = NO_NODE, nodes = graph->count;
    if (!needed || graph->failed) {
        graph->failed = true;
        free(needed);
        return NO_NODE;
    }
    needed[marginal] = true;
    graph_mark_operands(graph, needed);
    int stand_in = graph_leaf(graph, OP_INPUT, INPUT_CUT);
    for (int i = nodes - 1; i >= 0 && found == NO_NODE && !graph->failed; i--) {
        if (!needed[i] || !(graph->node[i].uses & level->uses) || !graph_is_affine(graph, i, level->uses))
            continue;
        int rest = graph_replace(graph, marginal, i, stand_in), slope = graph_derivative(graph, i, level->leaf);
        if (slope != NO_NODE && !graph->failed && !((graph->node[rest].uses | graph->node[slope].uses) & varies))
            found = i;
    }
    free(needed);
    return found;
}

/* The innermost amount of which the arrival is an affine function, such as what is saved before interest and income;
 * and the control. Each has its formula, with INPUT_CUT for the arrival. */
typedef struct {
    Seed amount, control;
} Saving;

/* Of a node that is affine in `part`: that part, where the node is `wanted`. */
static Seed solve_for(Graph *graph, int part, int node, int wanted) {
    const int rest = graph_fold(graph, OP_SUB, wanted, graph_replace(graph, node, part, NO_NODE));
    return (Seed){part, graph_fold(graph, OP_DIV, rest, graph_derivative(graph, node, part))};
}

static Saving find_saving(Graph *graph, int arrival, int control, Uses varies) {
    int amount = arrival;
    while (!graph->failed) {
        const Node *node = &graph->node[amount];
        const bool first = uses_of(graph, node->operand[0]) & varies,
                   second = uses_of(graph, node->operand[1]) & varies;
        if (first == second || !(node->op == OP_NEG || (node->op >= OP_ADD && node->op <= OP_DIV)))
            break;
        amount = node->operand[second];
    }
    const Seed saved = solve_for(graph, amount, arrival, graph_leaf(graph, OP_INPUT, INPUT_CUT));
    return (Saving){saved, solve_for(graph, control, amount, saved.image)};
}

/* The amount may be written out anew, and then the state cancels. */
static int by_arrival(Graph *graph, int term, Saving saving) {
    term = graph_replace(graph, term, saving.amount.node, saving.amount.image);
    return graph_or_zero(graph,
                         graph_cancel(graph, graph_replace(graph, term, saving.control.node, saving.control.image)));
}

/* Gives a sum less its terms that depend on what `varies` through the saving alone, and makes `bequest` their sum. In
 * that, INPUT_CUT stands for the arrival. */
static int without_bequest(Graph *graph, int sum, Saving saving, Uses varies, int depth, int *bequest) {
    enum { DEEPEST_SUM = 8 };
    *bequest = NO_NODE;
    if (graph->failed || !(graph->node[sum].uses & varies))
        return sum;
    const Node node = graph->node[sum];
    int own = by_arrival(graph, sum, saving);
    if (depth && !graph->failed && !(graph->node[own].uses & varies)) {
        *bequest = own;
        return NO_NODE;
    }
    const bool first = uses_of(graph, node.operand[0]) & varies, second = uses_of(graph, node.operand[1]) & varies;
    const bool branches = node.op == OP_IF && !first,
               scales = (node.op == OP_MUL && first != second) || (node.op == OP_DIV && !second);
    if (!(node.op == OP_ADD || node.op == OP_SUB || branches || scales) || depth == DEEPEST_SUM)
        return sum;
    int rest[2], part[2];
    for (int k = 0; k < 2; k++)
        rest[k] = without_bequest(graph, node.operand[branches + k], saving, varies, depth + 1, &part[k]);
    if (part[0] == NO_NODE && part[1] == NO_NODE)
        return sum;
    if (scales)
        part[first] = rest[first];
    *bequest =
        branches ? graph_if(graph, node.operand[0], part[0], part[1]) : graph_fold(graph, node.op, part[0], part[1]);
    return branches ? graph_if(graph, node.operand[0], rest[0], rest[1]) : graph_fold(graph, node.op, rest[0], rest[1]);
}

/* Whether a node may have a jump in the control or, with `kinks`, one of those. */
static bool is_broken(Graph *graph, int root, Uses uses, bool kinks) {
    bool *needed = calloc((size_t)graph->count, sizeof *needed), broken = false;
    graph->failed |= !needed;
    if (needed && !graph->failed) {
        needed[root] = true;
        graph_mark_operands(graph, needed);
    }
    for (int i = 0; i <= root && needed; i++) {
        const Op op = graph->node[i].op;
        broken |= needed[i] && graph->node[i].uses & uses &&
                  (op_is_comparison(op) || (kinks && (op == OP_MIN || op == OP_MAX)));
    }
    free(needed);
    return broken;
}

static const char *find_obstacle(Graph *graph, const Optimisation *first, const Cuts *cuts) {
    const Controls *controls = &first->controls;
    const Control *level = controls->level;
    if (controls->rank.axes != 1)
        return "more than one state, or none, moves with the choices";
    if (controls->rank.controls > 1)
        return "the reward holds more than one continuous choice";
    if (cuts->obstacle)
        return cuts->obstacle;
    if (level->stops && is_broken(graph, controls->reward, level->uses, false)) /* V may then jump between knots */
        return "the model writes a kink or a jump by a condition on it";
    for (int r = 0; r < controls->rules; r++)
        if (graph->node[controls->rule[r]].uses & level->uses &&
            (controls->slack[r] == NO_NODE || !graph_is_affine(graph, controls->slack[r], level->uses)))
            return "a constraint is not linear in it";
    if (graph->node[first->search.node[OUTPUT_DISCOUNT]].uses & (level->uses | USES(STATE + controls->axis[0])))
        return "the discount depends on it, or on the state";
    return graph_is_affine(graph, controls->law[0], level->uses) ? NULL : "the next state is not linear in it";
}

void endogenous_find(Endogenous *endogenous, Model *model, const Optimisation *first, const Cuts *cuts) {
    Graph *graph = &model->graph;
    const Controls *controls = &first->controls;
    const Control *level = controls->level;
    *endogenous = (Endogenous){graph->failed ? "" : find_obstacle(graph, first, cuts), level->control,
                               .discount = first->search.node[OUTPUT_DISCOUNT]};
    if (endogenous->obstacle)
        return;
    Uses varies = level->uses | USES(STATE + controls->axis[0]);
    int marginal = endogenous->slope = graph_or_zero(graph, graph_derivative(graph, controls->reward, level->leaf));
    int spent = find_spending(graph, marginal, level, varies), open = NO_NODE, bequest = NO_NODE;
    if (spent == NO_NODE) {
        const Saving saving = find_saving(graph, graph_cancel(graph, controls->law[0]), level->leaf, varies);
        marginal = graph_or_zero(graph, without_bequest(graph, marginal, saving, varies, 0, &bequest));
        spent = find_spending(graph, marginal, level, varies);
    }
    endogenous->speed = graph_or_zero(graph, graph_derivative(graph, controls->law[0], level->leaf));
    if (spent == NO_NODE || graph->failed || graph->node[endogenous->speed].uses & varies) {
        endogenous->obstacle = "the reward does not depend on it and on the state through one linear amount";
        return;
    }
    if (level->stops > 1 && is_broken(graph, marginal, level->uses, true)) { /* a piece may then span that kink */
        endogenous->obstacle = "the model writes several kinks, and one is in the reward's slope";
        return;
    }
    endogenous->pieces = 2 * level->stops + 1;
    for (int p = 0; p < endogenous->pieces; p++)
        piece_ends(graph, level, p, &endogenous->low[p], &endogenous->high[p]);
    int price = graph_derivative(graph, spent, level->leaf);
    endogenous->spending =
        graph_or_zero(graph, graph_fold(graph, OP_DIV, graph_replace(graph, spent, level->leaf, NO_NODE), price));
    endogenous->start = graph_replace(graph, controls->law[0], level->leaf, NO_NODE);
    endogenous->marginal = graph_replace(graph, marginal, spent, graph_fold(graph, OP_MUL, price, level->leaf));
    endogenous->bequest = bequest == NO_NODE
                              ? NO_NODE
                              : graph_replace(graph, bequest, graph_leaf(graph, OP_INPUT, INPUT_CUT), level->leaf);
    for (int r = 0; r < controls->rules; r++)
        open = graph_both(graph, open, controls->rule[r]);
    open = graph_both(graph, open, graph_compare(graph, OP_GE, level->max, level->min));
    endogenous->reward = graph_if(graph, open, controls->reward, graph_number(graph, -INFINITY));
}
