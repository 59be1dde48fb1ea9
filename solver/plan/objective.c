#include "solver/plan/objective.h"

#include "solver/expr/calculus.h"
#include "solver/plan/operation.h"

/* An open piece keeps this share of the range away from its stops, so that comparisons can tell which side it is on. */
static const double CLEARANCE = 1e-12;

typedef struct {
    Graph *graph;
    const Controls *controls;
    Rank rank;
    bool cut;
    int forecasts;
    Seed placed[MAX_CONTROLS + MOST_FORECASTS]; /* each control, by the places; then each forecast's input */
    int arrival[MAX_SMOOTH];
} Deriver;

static int input(Graph *graph, int index) { return graph_leaf(graph, OP_INPUT, index); }
static int apply(Graph *graph, Op op, int a, int b) { return graph_or_zero(graph, graph_fold(graph, op, a, b)); }

/* Rising, and if asked `within` the range. One that is NaN lies at its low end. */
static void sort_stops(Graph *graph, const Control *level, bool within, int *stop) {
    for (int s = 0; s < level->stops; s++) {
        int own = level->stop[s];
        stop[s] = within ? graph_if(graph, apply(graph, OP_GT, own, level->low), apply(graph, OP_MIN, own, level->high),
                                    level->low)
                         : graph_if(graph, apply(graph, OP_EQ, own, own), own, level->low);
        for (int at = s; at; at--) {
            int lower = apply(graph, OP_MIN, stop[at - 1], stop[at]);
            stop[at] = apply(graph, OP_MAX, stop[at - 1], stop[at]);
            stop[at - 1] = lower;
        }
    }
}

/* The condition that level k's piece reaches into its range. Held at an end, it would lie on the wrong side of its
 * stop, and the outer search might not see the jump. The places give the miss a slope, so that no search is adrift
 * there. */
static int piece_is_there(Graph *graph, const Controls *controls, int k) {
    const Control *level = &controls->level[k];
    int stop[MOST_STOPS] = {0}, room = NO_NODE, tilt = graph_number(graph, 1);
    sort_stops(graph, level, false, stop);
    for (int p = 0; p <= 2 * level->stops; p++) {
        int below = p ? apply(graph, OP_SUB, level->high, stop[(p - 1) / 2]) : NO_NODE;
        int above = p < 2 * level->stops ? apply(graph, OP_SUB, stop[p / 2], level->low) : below;
        room = graph_if(graph, apply(graph, OP_EQ, input(graph, INPUT_PIECE + k), graph_number(graph, p)),
                        p ? apply(graph, OP_MIN, below, above) : above, room);
    }
    for (int inner = 1; inner < controls->rank.controls; inner++)
        tilt = apply(graph, OP_ADD, tilt, input(graph, INPUT_PLACE + inner));
    room = apply(graph, OP_MUL, apply(graph, OP_MAX, room, graph_number(graph, -1e30)), tilt);
    return apply(graph, OP_GE, room, NO_NODE);
}

void piece_ends(Graph *graph, const Control *level, int p, int *from, int *to) {
    int stop[MOST_STOPS] = {0};
    int size =
        apply(graph, OP_ADD, apply(graph, OP_ABS, level->low, NO_NODE), apply(graph, OP_ABS, level->high, NO_NODE));
    int gap = apply(graph, OP_MUL, graph_number(graph, CLEARANCE), size);
    sort_stops(graph, level, true, stop);
    *from = p % 2 ? stop[p / 2]
            : p   ? apply(graph, OP_MIN, apply(graph, OP_ADD, stop[p / 2 - 1], gap), level->high)
                  : level->low;
    *to = p % 2                  ? *from
          : p / 2 < level->stops ? apply(graph, OP_MAX, apply(graph, OP_SUB, stop[p / 2], gap), *from)
                                 : level->high;
}

/* The ends are exact at places 0 and 1. `at_end` gains the condition that the whole piece lies at an end of the range.
 */
static int placed_control(Graph *graph, const Control *level, int k, int *at_end) {
    int low = level->low, high = level->high, piece = input(graph, INPUT_PIECE + k);
    for (int p = 0, from, to; p <= 2 * level->stops && level->stops; p++) {
        piece_ends(graph, level, p, &from, &to);
        int here = p ? apply(graph, OP_EQ, piece, graph_number(graph, p)) : graph_number(graph, 1);
        low = graph_if(graph, here, from, low);
        high = graph_if(graph, here, to, high);
    }
    if (level->stops)
        *at_end = graph_either(
            graph, *at_end,
            graph_either(graph, apply(graph, OP_GE, low, level->high), apply(graph, OP_LE, high, level->low)));
    int place = input(graph, INPUT_PLACE + k), rest = apply(graph, OP_SUB, graph_number(graph, 1), place);
    return apply(graph, OP_ADD, graph_fold(graph, OP_MUL, low, rest), graph_fold(graph, OP_MUL, high, place));
}

static int by_places(const Deriver *deriver, int node) {
    graph_substitute(deriver->graph, &node, 1, deriver->placed, deriver->rank.controls + deriver->forecasts);
    return node;
}

static int variable_leaf(const Deriver *deriver, int v) {
    return v < deriver->rank.controls ? input(deriver->graph, INPUT_PLACE + v)
           : deriver->cut
               ? input(deriver->graph, INPUT_CUT)
               : graph_leaf(deriver->graph, OP_VARIABLE, STATE + deriver->controls->axis[v - deriver->rank.controls]);
}

/* A forecast comes with its own derivatives. Gives the number of seeds. */
static int seed_forecasts(const Deriver *deriver, int v, Seed *seed) {
    int seeds = 0;
    for (int f = 0; f < deriver->forecasts; f++)
        for (int k = -1; k < deriver->rank.controls && k <= v; k++) {
            int from = k < 0 ? 0 : jet_slope(k), to = k < 0 ? jet_slope(v) : jet_curvature(deriver->rank, k, v);
            seed[seeds++] =
                (Seed){input(deriver->graph, forecast_input(f, from)), input(deriver->graph, forecast_input(f, to))};
        }
    return seeds;
}

/* W and its slopes move with the next values, by the chain rule. */
static int differentiate(const Deriver *deriver, int node, int v) {
    Graph *graph = deriver->graph;
    int axes = deriver->rank.axes, leaf = variable_leaf(deriver, v);
    Seed seed[2 + MAX_SMOOTH + MOST_FORECASTS * (1 + MAX_CONTROLS)] = {{leaf, graph_number(graph, 1)}};
    for (int i = 0; i <= axes; i++)
        seed[1 + i] = (Seed){input(graph, INPUT_FUTURE + i), NO_NODE};
    for (int d = 0; d < axes && node != NO_NODE && !graph->failed && graph->node[node].uses & USES_FUTURE; d++) {
        int speed = graph_derivative(graph, deriver->arrival[d], leaf);
        for (int i = 0; i <= axes; i++) {
            int rate = input(graph, i ? INPUT_CURVATURE + triangle(i - 1, d) : INPUT_SLOPE + d);
            seed[1 + i].image = graph_fold(graph, OP_ADD, seed[1 + i].image, graph_fold(graph, OP_MUL, rate, speed));
        }
    }
    graph_differentiate(graph, &node, 1, seed, 2 + axes + seed_forecasts(deriver, v, seed + 2 + axes));
    return node;
}

static void find_jet(const Deriver *deriver, int node, int *jet) {
    Rank rank = deriver->rank;
    jet[0] = node;
    for (int v = 0; v < jet_variables(rank); v++)
        jet[jet_slope(v)] = differentiate(deriver, node, v);
    for (int k = 0; k < rank.controls; k++)
        for (int v = k; v < jet_variables(rank); v++)
            jet[jet_curvature(rank, k, v)] = differentiate(deriver, jet[jet_slope(k)], v);
}

typedef struct {
    int holds, open, slack;
} Rules;

/* One that is no inequality, or is NaN, misses by 1. */
static void add_rule(Graph *graph, Rules *rules, int condition) {
    int slack = slack_of(graph, condition, true), missed = graph_number(graph, -1);
    if (slack != NO_NODE)
        missed = graph->node[slack].partial ? graph_if(graph, apply(graph, OP_EQ, slack, slack), slack, missed) : slack;
    rules->holds = graph_both(graph, rules->holds, condition);
    rules->open = graph->node[condition].uses & USES_CONTROLS ? rules->open : graph_both(graph, rules->open, condition);
    rules->slack = graph_fold(graph, OP_ADD, rules->slack, graph_if(graph, condition, NO_NODE, missed));
}

/* Where a rule fails, the reward's value and slopes give way to the penalty's. Gives the `open` output. */
static int apply_rules(const Deriver *deriver, int *jet) {
    Graph *graph = deriver->graph;
    const Controls *controls = deriver->controls;
    Rules rules = {NO_NODE, NO_NODE, NO_NODE};
    for (int r = 0; r < controls->rules && !graph->failed; r++)
        add_rule(graph, &rules, controls->rule[r]);
    for (const Control *level = controls->level; level < controls->level + deriver->rank.controls && !graph->failed;
         level++)
        if ((graph->node[level->min].uses | graph->node[level->max].uses) & (USES_POINT | USES_PERIOD))
            add_rule(graph, &rules, graph_compare(graph, OP_GE, level->max, level->min));
    for (int k = 1; k < deriver->rank.controls && !graph->failed; k++)
        if (controls->level[k].shifted_by)
            add_rule(graph, &rules, piece_is_there(graph, controls, k));
    if (rules.holds == NO_NODE || graph->failed)
        return graph_number(graph, 1);
    int holds = by_places(deriver, rules.holds), steep = graph_number(graph, PENALTY_SLOPE);
    int penalty = apply(graph, OP_ADD, apply(graph, OP_MUL, steep, by_places(deriver, rules.slack)),
                        graph_number(graph, PENALTY_STEP));
    jet[0] = graph_if(graph, holds, jet[0], penalty);
    for (int v = 0; v < jet_variables(deriver->rank); v++)
        jet[jet_slope(v)] = graph_if(graph, holds, jet[jet_slope(v)], differentiate(deriver, penalty, v));
    return rules.open == NO_NODE ? graph_number(graph, 1) : rules.open;
}

static int density_of(const Deriver *deriver, int k) {
    Graph *graph = deriver->graph;
    int density = NO_NODE;
    for (int d = 0; d < deriver->rank.axes; d++) {
        int speed = graph_fold(graph, OP_ABS, differentiate(deriver, deriver->arrival[d], k), NO_NODE);
        int own = graph_fold(graph, OP_MUL, speed, input(graph, INPUT_FINENESS + d));
        density = density == NO_NODE ? own : own == NO_NODE ? density : apply(graph, OP_MAX, density, own);
    }
    return density;
}

/* The kernel weighs a draw's jet by a constant. A chance that moves goes into the jet instead: where it is 0, it still
 * has a slope. */
static void weigh_jet(const Deriver *deriver, int chance, int *jet, int *weight) {
    Graph *graph = deriver->graph;
    bool moves = false;
    for (int v = 0; v < jet_variables(deriver->rank); v++)
        moves |= differentiate(deriver, chance, v) != NO_NODE;
    *weight = moves ? graph_number(graph, 1) : chance;
    if (!moves)
        return;
    int reachable = apply(graph, OP_GT, jet[0], graph_number(graph, -1e100));
    int counts = graph_either(graph, apply(graph, OP_NE, chance, NO_NODE), reachable);
    find_jet(deriver, apply(graph, OP_MUL, chance, jet[0]), jet);
    for (int i = 0; i < jet_length(deriver->rank); i++)
        jet[i] = graph_if(graph, counts, jet[i], NO_NODE);
}

static bool is_smooth_state(const Controls *controls, int x) {
    for (int d = 0; d < controls->rank.axes; d++)
        if (controls->axis[d] == x)
            return true;
    return false;
}

/* Gives the number of outputs. */
static int add_draws(Deriver *deriver, const Model *model, const Optimisation *problem, int reward, int *node) {
    Graph *graph = deriver->graph;
    JetOutputs out = jet_outputs(deriver->rank);
    int chance = by_places(deriver, problem->search.node[OUTPUT_CHANCE]), count = out.laws;
    int discount = by_places(deriver, problem->search.node[OUTPUT_DISCOUNT]);
    for (int d = 0; d < deriver->rank.axes; d++)
        node[out.arrival + d] = deriver->arrival[d] = by_places(deriver, deriver->controls->law[d]);
    find_jet(deriver, apply(graph, OP_ADD, reward, graph_fold(graph, OP_MUL, discount, input(graph, INPUT_FUTURE))),
             node + out.later);
    weigh_jet(deriver, chance, node + out.later, node + out.chance);
    node[out.discount] = !problem->discounts ? NO_NODE
                         : node[out.chance] == chance
                             ? discount
                             : graph_if(graph, chance, apply(graph, OP_MUL, chance, discount), NO_NODE);
    for (int k = 0; k < deriver->rank.controls; k++)
        node[out.density + k] = density_of(deriver, k);
    for (int x = 0, at = OUTPUT_LAWS; x < model->states; x++)
        for (int k = 0; k < 2 && law_given(&model->state[x].law); k++, at++)
            if (!is_smooth_state(deriver->controls, x))
                node[count++] = by_places(deriver, problem->search.node[at]);
    if (!deriver->forecasts)
        return count;
    find_jet(deriver, input(graph, INPUT_FUTURE), node + count);
    weigh_jet(deriver, chance, node + count, node + out.chance);
    return count + jet_length(deriver->rank);
}

/* A search judges a slope beside today's and tomorrow's parts of it, before they cancel. So the part that comes through
 * the forecasts moves to tomorrow's jet, over whose draws the chances sum to 1. */
static void part_slopes(const Deriver *deriver, int chance, int *node) {
    Graph *graph = deriver->graph;
    const JetOutputs out = jet_outputs(deriver->rank);
    for (int k = 0; k < jet_variables(deriver->rank); k++) {
        Seed seed[MOST_FORECASTS];
        int part = node[0], *later = &node[out.later + jet_slope(k)];
        for (int f = 0; f < deriver->forecasts; f++)
            seed[f] = (Seed){input(graph, forecast_input(f, 0)), input(graph, forecast_input(f, jet_slope(k)))};
        graph_differentiate(graph, &part, 1, seed, deriver->forecasts);
        int tame = apply(graph, OP_LT, apply(graph, OP_ABS, part, NO_NODE), graph_number(graph, -LEAST_VALUE));
        part = graph_if(graph, tame, part, NO_NODE);
        node[jet_slope(k)] = graph_fold(graph, OP_SUB, node[jet_slope(k)], part);
        *later = graph_fold(graph, OP_ADD, *later,
                            node[out.chance] == chance ? part : graph_fold(graph, OP_MUL, chance, part));
    }
}

void objective_add(Outputs *outputs, Model *model, const Optimisation *problem) {
    Graph *graph = &model->graph;
    const Controls *controls = &problem->controls;
    Deriver deriver = {graph, controls, controls->rank, .cut = problem->cut};
    JetOutputs out = jet_outputs(controls->rank);
    int *node = outputs->node + outputs->count, at_end = NO_NODE;
    for (int k = 0; k < controls->rank.controls; k++) {
        int control = placed_control(graph, &controls->level[k], k, &at_end);
        graph_substitute(graph, &control, 1, deriver.placed, k);
        deriver.placed[k] = (Seed){controls->level[k].leaf, node[out.control + k] = control};
    }
    for (; problem->forecasts && deriver.forecasts < problem->forecasts->count; deriver.forecasts++)
        deriver.placed[controls->rank.controls + deriver.forecasts] = (Seed){
            problem->forecasts->forecast[deriver.forecasts].leaf, input(graph, forecast_input(deriver.forecasts, 0))};
    bool uncertain = !graph->failed && graph->node[controls->reward].uses & USES_AHEAD;
    int reward = by_places(&deriver, controls->reward);
    find_jet(&deriver, uncertain ? NO_NODE : reward, node);
    if (at_end != NO_NODE && node[0] != NO_NODE) /* as in complete_reading, rounding may have taken a sum below 0 */
        node[0] = graph_if(graph, graph_both(graph, by_places(&deriver, at_end), apply(graph, OP_NE, node[0], node[0])),
                           graph_number(graph, -INFINITY), node[0]);
    node[out.open] = apply_rules(&deriver, node);
    int count = add_draws(&deriver, model, problem, uncertain ? reward : NO_NODE, node);
    if (deriver.forecasts && !uncertain)
        part_slopes(&deriver, by_places(&deriver, problem->search.node[OUTPUT_CHANCE]), node);
    for (int k = 0; k < count; k++)
        node[k] = graph_or_zero(graph, node[k]);
    outputs->section[outputs->sections++] = (Section){outputs->count, controls->rank.controls, problem->ahead};
    outputs->count += count;
}

void objective_terminal(int *terminal, Model *model, const Controls *controls) {
    Graph *graph = &model->graph;
    terminal[0] = field_given(model->terminal) ? model->terminal.node : graph_number(graph, 0);
    for (int d = 0; d < controls->rank.axes; d++)
        terminal[1 + d] = graph_or_zero(
            graph, graph_derivative(graph, terminal[0], graph_leaf(graph, OP_VARIABLE, STATE + controls->axis[d])));
}
