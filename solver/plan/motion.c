#include "solver/plan/motion.h"

#include <math.h>

static const double WEIGHTS_MAY_MISS = 1e-9, ROUNDED_ZERO = -1e-12;

static int apply(Graph *graph, Op op, int a, int b) { return graph_apply(graph, op, a, b, NO_NODE); }

static int with_number(Graph *graph, Op op, int a, double b) { return apply(graph, op, a, graph_number(graph, b)); }

/* A chance of NO_NODE is 1. */
static int times(Graph *graph, int chance, int x) {
    return chance == NO_NODE ? x : x == NO_NODE ? chance : apply(graph, OP_MUL, chance, x);
}

static int is_possible(Graph *graph, int chance) {
    return chance == NO_NODE ? NO_NODE : with_number(graph, OP_NE, chance, 0);
}

/* What cannot happen counts for nothing, even if it is not finite. */
static int where_possible(Graph *graph, int chance, int x) {
    return chance == NO_NODE ? x : graph_apply(graph, OP_IF, chance, x, graph_number(graph, 0));
}

static int weighed(Graph *graph, int chance, int x) { return where_possible(graph, chance, times(graph, chance, x)); }

/* Of the nodes of those of tomorrow's shocks that are in `uses`. */
static int chance_of_shocks(Model *model, Uses uses) {
    int chance = NO_NODE;
    for (int s = 0; s < model->shocks; s++) {
        Uses given = (model->shock[s].integrated ? 0 : USES(SHOCK + s)) | (shock_ages(model, s) ? USES_PERIOD : 0);
        if (uses & USES(TOMORROW + s))
            chance = times(&model->graph, chance, graph_chance(&model->graph, s, given));
    }
    return chance;
}

static int entry_of(Graph *graph, const List *list, int64_t k) {
    return list->node && list->node[k] != NO_NODE ? list->node[k] : graph_number(graph, list->number[k]);
}

/* The entry that state x's draw counts to. */
static int drawn_entry(Graph *graph, const List *list, int x) {
    int node = entry_of(graph, list, 0), draw = graph_leaf(graph, OP_VARIABLE, DRAW + x);
    for (int64_t k = 1; k < list->count; k++)
        node = graph_apply(graph, OP_IF, with_number(graph, OP_EQ, draw, (double)k), entry_of(graph, list, k), node);
    return node;
}

/* NaN meets no demand. */
static void demand(Motion *motion, Graph *graph, Demand wanted, int holds) {
    wanted.broken = with_number(
        graph, OP_EQ, graph_apply(graph, OP_IF, apply(graph, OP_EQ, holds, holds), holds, graph_number(graph, 0)), 0);
    motion->demand[motion->demands++] = wanted;
}

static int drawn_weight(Motion *motion, Model *model, int x) {
    Graph *graph = &model->graph;
    const List *weights = &model->state[x].law.weights;
    int sum = entry_of(graph, weights, 0), lowest = sum;
    for (int64_t k = 1; k < weights->count; k++) {
        sum = apply(graph, OP_ADD, sum, entry_of(graph, weights, k));
        lowest = apply(graph, OP_MIN, lowest, entry_of(graph, weights, k));
    }
    int when = is_possible(graph, chance_of_shocks(model, uses_of(graph, sum)));
    int miss = apply(graph, OP_ABS, with_number(graph, OP_SUB, sum, 1), NO_NODE);
    Field field = {sum, weights->path};
    demand(motion, graph, (Demand){field, "must each be at least 0, but one is", lowest, .when = when},
           with_number(graph, OP_GE, lowest, ROUNDED_ZERO));
    demand(motion, graph, (Demand){field, "must sum to 1, but the sum is", sum, .when = when},
           with_number(graph, OP_LE, miss, WEIGHTS_MAY_MISS));
    return apply(graph, OP_DIV, with_number(graph, OP_MAX, drawn_entry(graph, weights, x), 0), sum);
}

/* Gives the chance of the state's own draw. */
static int add_law(Motion *motion, Model *model, int x) {
    Graph *graph = &model->graph;
    const Law *law = &model->state[x].law;
    Field next = field_given(law->value) ? law->value : (Field){drawn_entry(graph, &law->values, x), law->values.path};
    int weight = field_given(law->value) ? NO_NODE : drawn_weight(motion, model, x);
    Uses uses = uses_of(graph, next.node) | uses_of(graph, weight);
    int chance = times(graph, chance_of_shocks(model, uses), weight);
    int below = graph_on_grid(graph, OP_BELOW, x, next.node, NO_NODE, NO_NODE);
    int share = graph_on_grid(graph, OP_SHARE, x, next.node, below, NO_NODE);
    demand(motion, graph,
           (Demand){next, "must be a number, but is", next.node, .when = is_possible(graph, chance), .sensed = true},
           apply(graph, OP_EQ, next.node, next.node));
    motion->uses |= uses;
    motion->next[x] = next.node;
    motion->search.node[motion->search.count++] = below;
    motion->search.node[motion->search.count++] = with_number(graph, OP_MIN, with_number(graph, OP_MAX, share, 0), 1);
    motion->arrival[x] = weighed(graph, chance, graph_on_grid(graph, OP_HELD, x, next.node, below, share));
    motion->beyond[x][0] = weighed(graph, chance, with_number(graph, OP_LT, share, 0));
    motion->beyond[x][1] = weighed(graph, chance, with_number(graph, OP_GT, share, 1));
    motion->between[x] = weighed(
        graph, chance, graph_both(graph, with_number(graph, OP_GT, share, 0), with_number(graph, OP_LT, share, 1)));
    return weight;
}

static void add_discount(Motion *motion, Model *model) {
    Graph *graph = &model->graph;
    int discount = model->discount.node, chance = chance_of_shocks(model, uses_of(graph, discount));
    demand(motion, graph,
           (Demand){model->discount, "must be a finite number of at least 0, but is", discount,
                    .when = is_possible(graph, chance)},
           graph_both(graph, with_number(graph, OP_GE, discount, 0), with_number(graph, OP_LT, discount, INFINITY)));
    motion->uses |= uses_of(graph, discount);
    motion->discount = weighed(graph, chance, discount);
}

void motion_find(Motion *motion, Model *model) {
    Graph *graph = &model->graph;
    Uses foreseen = 0, reward = field_uses(model, model->reward);
    *motion = (Motion){.varies = field_uses(model, model->discount) & USES_POINT, .search = {.count = 2}};
    for (int s = 0; s < model->shocks; s++)
        foreseen |= model->shock[s].foreseen ? USES(TOMORROW + s) : 0;
    int chance = chance_of_shocks(model, foreseen);
    for (int x = 0; x < model->states; x++)
        if (law_given(&model->state[x].law))
            chance = times(graph, chance, add_law(motion, model, x));
    if (motion->varies)
        add_discount(motion, model);
    motion->moves = foreseen || motion->search.count > 2;
    motion->exists = motion->moves || motion->varies;
    motion->uses |= uses_of(graph, chance);
    motion->reward = where_possible(graph, chance_of_shocks(model, reward), model->reward.node);
    motion->open = field_given(model->feasible) ? model->feasible.node : NO_NODE;
    if (motion->exists && !(reward & USES_AHEAD))
        motion->open = graph_both(graph, motion->open, with_number(graph, OP_NE, model->reward.node, -INFINITY));

    int one = graph_number(graph, 1);
    motion->search.node[0] = chance == NO_NODE ? one : chance;
    motion->search.node[1] = one;
    motion->undiscounted = motion->search;
    motion->search.node[1] = motion->varies ? model->discount.node : one;
    motion->link = (Goal){one, NO_NODE, COMPILE_SEARCH, &motion->undiscounted};
}
