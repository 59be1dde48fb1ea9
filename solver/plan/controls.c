#include "solver/plan/controls.h"

#include "solver/expr/calculus.h"
#include "solver/plan/stops.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST_TERM = 8 };

int side_of_limit(const Graph *graph, int condition) {
    const Node *node = &graph->node[condition];
    if (node->op != OP_OR)
        return -1;
    bool first = graph->node[node->operand[0]].uses & USES_CONTROLS,
         second = graph->node[node->operand[1]].uses & USES_CONTROLS;
    return first == second ? -1 : second;
}

int slack_of(Graph *graph, int condition, bool snapped) {
    Node node = graph->node[condition];
    int side = side_of_limit(graph, condition),
        slack = side < 0 ? NO_NODE : slack_of(graph, node.operand[side], snapped);
    if (slack != NO_NODE)
        return graph_if(graph, node.operand[!side], graph_number(graph, 1), slack);
    if (node.op < OP_LT || node.op > OP_GE)
        return NO_NODE;
    int left = snapped ? node.operand[0] : graph_compared(graph, condition), right = node.operand[1];
    return graph_or_zero(graph, node.op >= OP_GT ? graph_fold(graph, OP_SUB, left, right)
                                                 : graph_fold(graph, OP_SUB, right, left));
}

Uses direct_controls(Graph *graph, int node) {
    if (!(uses_of(graph, node) & USES_FORECAST))
        return uses_of(graph, node) & USES_CONTROLS;
    bool *reached = calloc((size_t)graph->count, sizeof *reached);
    Uses uses = 0;
    graph->failed |= !reached;
    if (!reached)
        return 0;
    reached[node] = true;
    graph_mark_terms(graph, reached);
    for (int i = 0; i <= node; i++)
        uses |= reached[i] && graph->node[i].op == OP_INPUT ? graph->node[i].uses : 0;
    free(reached);
    return uses;
}

static void add_rule(Graph *graph, Controls *controls, int condition) {
    for (int r = 0; r < controls->rules; r++)
        if (controls->rule[r] == condition)
            return;
    if (controls->rules < MOST_RULES) {
        controls->slack[controls->rules] = slack_of(graph, condition, false);
        controls->rule[controls->rules++] = condition;
    }
}

/* `waived or h == 0`, with the inequality `op` in place of the equality; NO_NODE for any other condition. One that
 * holds a state is left to be a stop, which moves with that state even at the ends of the range. */
static int half_of_pin(Graph *graph, int condition, Op op) {
    const Node node = graph->node[condition];
    const int side = side_of_limit(graph, condition);
    if (side >= 0) {
        const int half = half_of_pin(graph, node.operand[side], op);
        return half == NO_NODE ? NO_NODE : graph_either(graph, node.operand[!side], half);
    }
    if (node.op != OP_EQ || node.uses & (USES_AXES(STATE) | USES_FORECAST))
        return NO_NODE;
    const int left = graph_compared(graph, condition);
    return __builtin_popcountll(node.uses & USES_CONTROLS) == 1 &&
                   graph_is_affine(graph, graph_fold(graph, OP_SUB, left, node.operand[1]), USES_CONTROLS)
               ? graph_compare(graph, op, left, node.operand[1])
               : NO_NODE;
}

static void add_condition(Graph *graph, Controls *controls, int condition) {
    const int lower = side_of_limit(graph, condition) < 0 ? NO_NODE : half_of_pin(graph, condition, OP_GE);
    const bool splits = lower != NO_NODE && controls->rules + 2 <= MOST_RULES - MOST_CONDITIONS;
    add_rule(graph, controls, splits ? lower : condition);
    if (splits)
        add_rule(graph, controls, half_of_pin(graph, condition, OP_LE));
}

static bool is_guarded(const Controls *controls, int c) {
    for (int r = 0; r < controls->rules; r++)
        if (controls->slack[r] == c)
            return true;
    return false;
}

/* Goes through the terms of the reward. crra is -inf below 0, which is a limit that need not be written. */
static void find_utilities(Graph *graph, Controls *controls, int i, int depth) {
    Node node = graph->node[i];
    if (!(node.uses & USES_CONTROLS) || depth == DEEPEST_TERM || graph->failed)
        return;
    for (int k = 0; k < 2 && (node.op == OP_ADD || node.op == OP_SUB || node.op == OP_MUL || node.op == OP_DIV ||
                              node.op == OP_NEG);
         k++)
        if (node.operand[k] != NO_NODE)
            find_utilities(graph, controls, node.operand[k], depth + 1);
    int c = node.operand[0];
    if (node.op == OP_POW && uses_of(graph, c) & USES_FORECAST) /* an aggregator, with the utility inside it */
        find_utilities(graph, controls, c, depth + 1);
    bool curved = node.op == OP_CRRA || node.op == OP_LOG || node.op == OP_SQRT || node.op == OP_POW;
    if (!curved || !(uses_of(graph, c) & USES_CONTROLS) || uses_of(graph, c) & USES_AHEAD)
        return;
    if (controls->consumption == NO_NODE && !(uses_of(graph, c) & USES_FORECAST) &&
        (node.op != OP_POW || is_guarded(controls, c) ||
         (graph->node[c].op == OP_INPUT && uses_of(graph, controls->reward) & USES_FORECAST)))
        controls->consumption = c;
    if (node.op == OP_CRRA && graph->node[c].op != OP_INPUT && !is_guarded(controls, c))
        add_rule(graph, controls, graph_compare(graph, OP_GE, c, graph_number(graph, 0)));
}

static void find_rules(Controls *controls, Model *model) {
    Form form;
    form_split(model, &form);
    controls->reward = form.possible ? form.reward : model->reward.node;
    for (int c = 0; c < form.conditions && form.possible; c++)
        if (uses_of(&model->graph, form.condition[c].node) & USES_AHEAD)
            controls->reward = model->reward.node;
        else
            add_condition(&model->graph, controls, form.condition[c].node);
    if (!form.possible && field_given(model->feasible))
        add_rule(&model->graph, controls, model->feasible.node);
    find_utilities(&model->graph, controls, controls->reward, 0);
}

int level_of(const Controls *controls, Uses uses) {
    int k = controls->rank.controls - 1;
    while (k >= 0 && !(uses & controls->level[k].uses))
        k--;
    return k;
}

bool is_limit(Graph *graph, const Controls *controls, int slack) {
    int k = level_of(controls, uses_of(graph, slack));
    return k >= 0 && graph_is_affine(graph, slack, controls->level[k].uses);
}

/* How many rules this order makes limits; -1 if a range needs a control that lies inside it. */
static int merit_of(Graph *graph, const Controls *controls) {
    int merit = 0;
    for (int k = 0; k < controls->rank.controls; k++)
        if (level_of(controls, uses_of(graph, controls->level[k].min) | uses_of(graph, controls->level[k].max)) >= k)
            return -1;
    for (int r = 0; r < controls->rules; r++)
        merit += is_limit(graph, controls, controls->slack[r]);
    return merit;
}

static Control declared(Model *model, int control) {
    Graph *graph = &model->graph;
    int variable = model->control[control];
    const Grid *grid = model_grid(model, variable);
    Control level = {control, graph_leaf(graph, OP_INPUT, INPUT_CONTROL + control), USES_CONTROL(control),
                     grid->min.node, .max = grid->max.node};
    if (variable < CHOICE) {
        level.min = graph_leaf(graph, OP_GRID_MIN, variable - NEXT + STATE);
        level.max = graph_leaf(graph, OP_GRID_MAX, variable - NEXT + STATE);
    }
    return level;
}

/* Whether the budget holds every control, and some law is curved in the innermost. */
static bool curves_inside(Model *model, const Motion *motion, const Controls *controls) {
    const Uses all = USES_CONTROL(model->controls) - USES_CONTROL(0), inner = controls->level[model->controls - 1].uses;
    if ((uses_of(&model->graph, controls->consumption) & all) != all)
        return false;
    bool curves = false;
    for (int x = 0; x < model->states; x++)
        curves |= law_given(&model->state[x].law) &&
                  !graph_is_affine(&model->graph, without_holds(model, x, motion->next[x]), inner);
    return curves;
}

/* Whether the outermost control moves no state, and meets only plain limits, of which none that may bind ties it to
 * another. */
static bool stands_apart(const Graph *graph, const Motion *motion, const Controls *controls) {
    const Uses own = controls->level->uses;
    bool apart = !(motion->uses & own);
    for (int r = 0; r < controls->rules && !graph->failed; r++) {
        const Uses uses = uses_of(graph, controls->rule[r]) & USES_CONTROLS;
        apart &= !(uses & own) || (controls->slack[r] != NO_NODE && (uses == own || !may_bind(graph, controls, r)));
    }
    return apart;
}

/* A control that has jumps of its own goes outside, where no other can shift them, unless it stands apart. Other things
 * equal, one that the reward does not hold, such as a portfolio share, goes inside; and then one in which a law is
 * curved goes outside, since a control that needs a scan makes all outside it need one. */
static void choose_order(Controls *controls, Model *model, const Motion *motion, const bool *needed, int nodes) {
    static const int orders[][MAX_CONTROLS] = {{0, 1, 2}, {1, 0, 2}, {0, 2, 1}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    Graph *graph = &model->graph;
    int n = model->controls, best = -1;
    Controls trial = *controls;
    for (int o = 0; o < (n == 3 ? 6 : n); o++) {
        for (int k = 0; k < n; k++)
            trial.level[k] = declared(model, orders[o][k]);
        int merit = merit_of(graph, &trial);
        if (merit < 0)
            continue;
        merit = 4 * merit + 2 * !(direct_controls(graph, controls->reward) & trial.level[n - 1].uses) +
                !curves_inside(model, motion, &trial);
        const bool apart = stands_apart(graph, motion, &trial);
        for (int i = 0; i < nodes && !apart && !graph->failed; i++)
            merit += 6 * (needed[i] && !level_of(&trial, graph->node[i].uses) && may_jump(graph, &trial, i));
        if (merit > best)
            memcpy(controls->level, trial.level, sizeof trial.level), best = merit;
    }
}

int root_of(Graph *graph, int node, int leaf, int slope) {
    int at_zero = graph_replace(graph, node, leaf, NO_NODE);
    return graph_or_zero(graph, graph_fold(graph, OP_DIV, graph_fold(graph, OP_NEG, at_zero, NO_NODE), slope));
}

/* A limit that is NaN leaves the range as it is. */
static int nearer(Graph *graph, Op beyond, int end, int limit, int applies) {
    return graph_if(graph, applies, graph_if(graph, graph_fold(graph, beyond, limit, end), limit, end), end);
}

static void find_limits(Graph *graph, Controls *controls, int k) {
    Control *level = &controls->level[k];
    level->low = level->min, level->high = level->max;
    for (int r = 0; r < controls->rules; r++) {
        int slack = controls->slack[r];
        if (level_of(controls, uses_of(graph, slack)) != k || !is_limit(graph, controls, slack))
            continue;
        int slope = graph_derivative(graph, slack, level->leaf), root = root_of(graph, slack, level->leaf, slope);
        level->low = nearer(graph, OP_GT, level->low, root, graph_fold(graph, OP_GT, slope, NO_NODE));
        level->high = nearer(graph, OP_LT, level->high, root, graph_fold(graph, OP_LT, slope, NO_NODE));
    }
    if (level->low != level->min)
        level->low = graph_or_zero(graph, graph_fold(graph, OP_MIN, level->low, level->max));
    level->high = graph_or_zero(graph, graph_fold(graph, OP_MAX, level->high, level->low));
}

int without_holds(const Model *model, int x, int law) {
    const Node *node = &model->graph.node[law];
    if (!(node->uses & USES_CONTROLS))
        return law;
    const Field *end = node->op == OP_MIN ? &model->state[x].max : &model->state[x].min;
    for (int k = 0; k < 2 && (node->op == OP_MIN || node->op == OP_MAX); k++) {
        const Node *limit = &model->graph.node[node->operand[k]];
        if ((limit->op == (node->op == OP_MIN ? OP_GRID_MAX : OP_GRID_MIN) && limit->index == STATE + x) ||
            (field_given(*end) && end->node == node->operand[k]))
            return without_holds(model, x, node->operand[!k]);
    }
    return law;
}

static bool moves_with(Graph *graph, int node, Op op, int index) {
    return graph_derivative(graph, node, graph_leaf(graph, op, index)) != NO_NODE;
}

static bool is_smooth(Graph *graph, const Controls *controls, int law) {
    bool smooth = false;
    for (int k = 0; k < controls->rank.controls; k++)
        smooth |= moves_with(graph, law, OP_INPUT, INPUT_CONTROL + k);
    for (int d = 0; d < controls->rank.axes; d++)
        smooth |= moves_with(graph, law, OP_VARIABLE, STATE + controls->axis[d]);
    return smooth;
}

static Status find_axes(Controls *controls, Model *model, const Motion *motion, Log *log) {
    unsigned found = 0;
    for (int round = 0; round <= MAX_SMOOTH; round++)
        for (int x = 0; x < model->states; x++) {
            if (!law_given(&model->state[x].law) || found >> x & 1 ||
                !is_smooth(&model->graph, controls, motion->next[x]))
                continue;
            if (controls->rank.axes == MAX_SMOOTH)
                return FAIL(
                    log, BAD_INPUT,
                    "%s: states.%s: at most %d states may move with the continuous choices, or with a state that does",
                    model->source, model->state[x].name, MAX_SMOOTH);
            found |= 1U << x;
            controls->law[controls->rank.axes] = without_holds(model, x, motion->next[x]);
            controls->axis[controls->rank.axes++] = x;
        }
    return OK;
}

static Status arrange(Controls *controls, Model *model, const Motion *motion, Arena *scratch, Log *log) {
    Graph *graph = &model->graph;
    const int nodes = graph->count;
    bool *needed;
    NEW(scratch, needed, nodes, log);
    mark_problem(controls, model, motion, needed);
    choose_order(controls, model, motion, needed, nodes);
    TRY(find_axes(controls, model, motion, log));
    TRY(stops_find(controls, graph, needed, nodes, scratch, log));
    for (int k = 0; k < model->controls; k++)
        find_limits(graph, controls, k);
    controls->walled = controls->rank.controls > 1 || controls->rank.axes > 1;
    for (int r = 0; r < controls->rules && !graph->failed; r++)
        controls->walled |= uses_of(graph, controls->rule[r]) & USES_CONTROLS &&
                            (controls->slack[r] == NO_NODE || !is_limit(graph, controls, controls->slack[r]));
    return OK;
}

Status controls_find(Controls *controls, Model *model, const Motion *motion, Log *log) {
    Graph *graph = &model->graph;
    *controls = (Controls){.rank = {model->controls, 0}, .consumption = NO_NODE};
    find_rules(controls, model);
    for (int r = 0; r < controls->rules && !graph->failed; r++)
        if (graph->node[controls->rule[r]].op == OP_EQ && uses_of(graph, controls->rule[r]) & USES_CONTROLS)
            return FAIL(log, BAD_INPUT,
                        "%s: feasible: an equality leaves a continuous choice nothing to search; solve it for one of "
                        "the choices, and make that a definition",
                        model->source);
    Arena scratch = {0};
    Status status = graph->failed ? OK : arrange(controls, model, motion, &scratch, log);
    arena_free(&scratch);
    return status == OK && graph->failed ? OUT_OF_MEMORY(log) : status;
}
