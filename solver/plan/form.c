#include "solver/plan/form.h"

#include "solver/expr/calculus.h"

typedef struct {
    Graph *graph;
    Form *form;
    Part *part[2]; /* by node: its terms in x, and in x' */
} Finder;

static void add_conditions(const Graph *graph, Form *form, int node, bool inverted) {
    int stack[MOST_CONDITIONS] = {node}, depth = 1;
    while (depth && form->possible) {
        const Node *top = &graph->node[node = stack[--depth]];
        if (form->conditions + depth + 2 > MOST_CONDITIONS) {
            form->possible = false;
        } else if (top->op == OP_AND) {
            stack[depth++] = top->operand[1];
            stack[depth++] = top->operand[0];
        } else {
            form->condition[form->conditions++] = (Condition){node, NO_PIVOT, inverted};
        }
    }
}

static bool is_minus_infinity(const Graph *graph, int node) {
    const Node *outer = &graph->node[node], *inner = outer->op == OP_NEG ? &graph->node[outer->operand[0]] : outer;
    return inner->op == OP_NUMBER && inner->number == (outer == inner ? -INFINITY : INFINITY);
}

/* if(c <= 0, -inf, u) differs from if(c > 0, u, -inf) where c is NaN, and shape_reward refuses a c that may be. */
static int peel_reward(Graph *graph, Form *form, int reward) {
    for (;;) {
        Node node = graph->node[reward];
        if (node.op != OP_IF || !form->possible || graph->failed)
            return reward;
        Node test = graph->node[node.operand[0]];
        if (is_minus_infinity(graph, node.operand[2])) {
            add_conditions(graph, form, node.operand[0], false);
            reward = node.operand[1];
        } else if (is_minus_infinity(graph, node.operand[1]) && test.op >= OP_LT && test.op <= OP_GE) {
            Op opposite = (Op)(OP_LT + OP_GE - test.op);
            add_conditions(graph, form, graph_apply(graph, opposite, test.operand[0], test.operand[1], NO_NODE), true);
            reward = node.operand[2];
        } else {
            return reward;
        }
    }
}

static Part signed_part(Part part, int sign) { return (Part){part.node, part.sign * sign, part.regrouped}; }

static Part add_parts(Graph *graph, Part a, Part b) {
    if (a.node == NO_NODE || b.node == NO_NODE)
        return a.node == NO_NODE ? b : a;
    return (Part){graph_apply(graph, a.sign == b.sign ? OP_ADD : OP_SUB, a.node, b.node, NO_NODE), a.sign, true};
}

static Part branch_parts(Graph *graph, int condition, Part a, Part b) {
    int sign = a.node == NO_NODE ? b.sign : a.sign;
    int other = b.node == NO_NODE || b.sign == sign ? b.node : graph_fold(graph, OP_NEG, b.node, NO_NODE);
    return (Part){graph_if(graph, condition, a.node, other), sign, a.regrouped || b.regrouped};
}

/* The terms of node i that hold `variable`. Dropping the others leaves less to evaluate and keeps the order. */
static Part part_of(const Finder *finder, int i, int side) {
    Graph *graph = finder->graph;
    Node node = graph->node[i];
    Uses variable = USES((side ? NEXT : STATE) + finder->form->axis);
    const Part *part = finder->part[side], whole = {i, 1, false};
    int a = node.operand[0], b = node.operand[1];
    if (!(node.uses & variable))
        return (Part){NO_NODE, 1, false};
    if (node.op == OP_NEG)
        return signed_part(part[a], -1);
    if (node.op == OP_ADD || node.op == OP_SUB) {
        if (!finder->form->linear[i] && part[a].node != NO_NODE && part[b].node != NO_NODE)
            return whole;
        return add_parts(graph, part[a], signed_part(part[b], node.op == OP_ADD ? 1 : -1));
    }
    if (!finder->form->linear[i])
        return whole;
    if (node.op == OP_IF)
        return branch_parts(graph, a, part[b], part[node.operand[2]]);
    Part scaled = part[part[a].node == NO_NODE ? b : a];
    scaled.node = graph_apply(graph, node.op, scaled.node, part[a].node == NO_NODE ? a : b, NO_NODE);
    return scaled;
}

static bool is_separable(const Form *form, const Graph *graph, int node) {
    return !form_mixes(form, &graph->node[node]) || form->linear[node];
}

static bool is_linear(const Form *form, const Graph *graph, const Node *node) {
    int a = node->operand[0], b = node->operand[1];
    switch (form_mixes(form, node) ? node->op : OP_BROKEN) {
    case OP_NEG: return form->linear[a];
    case OP_ADD:
    case OP_SUB: return is_separable(form, graph, a) && is_separable(form, graph, b);
    case OP_MUL:
    case OP_DIV:
        return (form->linear[a] && form_ignores(form, &graph->node[b])) ||
               (node->op == OP_MUL && form->linear[b] && form_ignores(form, &graph->node[a]));
    case OP_IF: /* as in a budget that default replaces */
        return node->uses & USES_FORECAST && form_ignores(form, &graph->node[a]) && is_separable(form, graph, b) &&
               is_separable(form, graph, node->operand[2]);
    default: return false;
    }
}

static bool same_part(Part a, Part b) { return a.node == b.node && a.sign == b.sign; }

static int intern_pivot(Form *form, Pivot pivot) {
    for (int p = 0; p < form->pivots; p++)
        if (same_part(form->pivot[p].today, pivot.today) && same_part(form->pivot[p].next, pivot.next))
            return p;
    if (form->pivots == MOST_PIVOTS) {
        form->possible = false;
        return NO_PIVOT;
    }
    form->pivot[form->pivots] = pivot;
    return form->pivots++;
}

static void pivot_condition(const Finder *finder, Condition *condition) {
    Form *form = finder->form;
    Graph *graph = finder->graph;
    Node node = graph->node[condition->node];
    if (!form_mixes(form, &node))
        return;
    int larger = node.operand[node.op < OP_GT], smaller = node.operand[node.op >= OP_GT];
    if (node.op < OP_LT || node.op > OP_GE || !is_separable(form, graph, larger) ||
        !is_separable(form, graph, smaller)) {
        form->possible = false;
        return;
    }
    Part today = add_parts(graph, finder->part[0][larger], signed_part(finder->part[0][smaller], -1));
    Part next = add_parts(graph, finder->part[1][larger], signed_part(finder->part[1][smaller], -1));
    condition->pivot = intern_pivot(form, (Pivot){today, next});
}

/* A linear term that is only added to the reward is modular whatever its parts do, so it needs no pivot. */
static void pivot_operands(const Finder *finder, int i) {
    Form *form = finder->form;
    Node node = finder->graph->node[i];
    for (int k = 0; k < 3 && node.operand[k] != NO_NODE && node.op != OP_ADD && node.op != OP_SUB; k++) {
        int operand = node.operand[k];
        if (form->linear[operand] && !form->linear[i] && !op_is_comparison(node.op))
            form->pivot_of[operand] = intern_pivot(form, (Pivot){finder->part[0][operand], finder->part[1][operand]});
    }
}

static Status find_pivots(Finder *finder, Arena *scratch, Log *log) {
    Form *form = finder->form;
    NEW(scratch, finder->part[0], form->nodes, log);
    NEW(scratch, finder->part[1], form->nodes, log);
    for (int i = 0; i < form->nodes && !finder->graph->failed; i++) {
        form->pivot_of[i] = NO_PIVOT;
        if (!form->relevant[i])
            continue;
        form->linear[i] = is_linear(form, finder->graph, &finder->graph->node[i]);
        for (int side = 0; side < 2; side++)
            finder->part[side][i] = part_of(finder, i, side);
        pivot_operands(finder, i);
    }
    for (int c = 0; c < form->conditions && !finder->graph->failed; c++)
        pivot_condition(finder, &form->condition[c]);
    return OK;
}

void form_split(Model *model, Form *form) {
    *form = (Form){.possible = true};
    if (field_given(model->feasible))
        add_conditions(&model->graph, form, model->feasible.node, false);
    form->reward = peel_reward(&model->graph, form, model->reward.node);
}

Status form_find(Model *model, int axis, Form *form, Log *log) {
    Graph *graph = &model->graph;
    form_split(model, form);
    form->axis = axis;
    form->nodes = graph->count;
    NEW(&model->arena, form->relevant, form->nodes, log);
    NEW(&model->arena, form->pivot_of, form->nodes, log);
    NEW(&model->arena, form->linear, form->nodes, log);
    form->relevant[form->reward] = true;
    for (int c = 0; c < form->conditions; c++)
        form->relevant[form->condition[c].node] = true;
    graph_mark_operands(graph, form->relevant);
    Arena scratch = {0};
    Status status = find_pivots(&(Finder){.graph = graph, .form = form}, &scratch, log);
    arena_free(&scratch);
    return status;
}
