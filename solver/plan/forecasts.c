#include "solver/plan/forecasts.h"

#include "solver/expr/calculus.h"

#include <float.h>

static int compare(Graph *graph, Op op, int a, double b) {
    return graph_apply(graph, op, a, graph_number(graph, b), NO_NODE);
}

static int leaves_range(Graph *graph, int i) {
    Node node = graph->node[i];
    if (!(node.uses & USES_POINT) || (node.op != OP_POW && node.op != OP_CRRA && node.op != OP_EXP))
        return NO_NODE;
    int size = graph_abs(graph, i), base = node.operand[0];
    int ordinary = compare(graph, OP_LT, graph_abs(graph, base), INFINITY);
    if (node.op != OP_EXP)
        ordinary = graph_both(graph, ordinary,
                              graph_both(graph, compare(graph, OP_GT, base, 0), compare(graph, OP_NE, base, 1)));
    return graph_both(graph, ordinary,
                      graph_either(graph, compare(graph, OP_LT, size, DBL_MIN), compare(graph, OP_GT, size, DBL_MAX)));
}

static Status find_losses(Forecasts *forecasts, Model *model, Log *log) {
    Graph *graph = &model->graph;
    int nodes = graph->count;
    bool *inside;
    NEW(&model->arena, inside, nodes, log);
    NEW(&model->arena, forecasts->lost, nodes, log);
    for (const Expectation *e = model->expectation; e < model->expectation + model->expectations; e++)
        inside[e->operand] = inside[e->last == NO_NODE ? e->operand : e->last] = true;
    for (int k = 0; k < forecasts->count; k++)
        inside[forecasts->forecast[k].now.node] = true;
    graph_mark_terms(graph, inside);
    for (int i = 0; i < nodes && !graph->failed; i++) {
        Node node = graph->node[i];
        int lost = inside[i] ? leaves_range(graph, i) : NO_NODE;
        for (int k = 0; k < 3 && node.operand[k] != NO_NODE && inside[i] && op_is_pure(node.op); k++)
            lost = graph_either(graph, lost, forecasts->lost[node.operand[k]]);
        forecasts->lost[i] = lost;
    }
    return OK;
}

static Status classify(Forecast *forecast, const Forecasts *forecasts, Model *model, Log *log) {
    const Graph *graph = &model->graph;
    bool *holds;
    NEW(&model->arena, holds, graph->count, log);
    holds[forecast->now.node] = true;
    graph_mark_terms(graph, holds);
    forecast->valued = forecasts->value != NO_NODE && holds[forecasts->value];
    forecast->chosen = graph->node[forecast->now.node].uses & (USES_ACTION | USES_CONTROLS);
    for (int k = 0; k < forecasts->count; k++)
        forecast->chosen |= holds[forecasts->forecast[k].node];
    return OK;
}

/* With controls a leaf counts as moving with all of them, so that no limit or kink is read off a term that holds one.
 */
static void rewrite_equation(Forecasts *forecasts, Model *model) {
    Graph *graph = &model->graph;
    Seed seed[MOST_FORECASTS];
    int node[2 + MOST_FORECASTS] = {model->reward.node, field_given(model->feasible) ? model->feasible.node : NO_NODE};
    for (int k = 0; k < forecasts->count; k++) {
        Forecast *forecast = &forecasts->forecast[k];
        forecast->leaf = graph_forecast(graph, k, forecasts->over | (model->controls ? USES_CONTROLS : 0));
        seed[k] = (Seed){forecast->node, forecast->leaf};
        node[2 + k] = forecast->now.node;
    }
    graph_substitute(graph, node, 2 + forecasts->count, seed, forecasts->count);
    for (int k = 0; k < forecasts->count && !model->controls; k++)
        forecasts->forecast[k].now.node = node[2 + k];
    if (!model->controls) { /* where doom may follow, the tables mean nothing and the reward may be NaN */
        forecasts->risk = graph_forecast(graph, forecasts->count, forecasts->over);
        node[1] = graph_both(graph, compare(graph, OP_GT, forecasts->risk, -INFINITY), node[1]);
    }
    model->reward.node = node[0];
    model->feasible = (Field){node[1], node[1] == NO_NODE ? NULL : "feasible"};
}

static bool are_simple(const Forecasts *forecasts, const Model *model) {
    Uses uses = forecasts->fixed;
    for (int k = 0; k < forecasts->count && !model->graph.failed; k++)
        uses |= model->graph.node[forecasts->forecast[k].now.node].uses;
    return forecasts->count && !(uses & ~(USES_TODAY | USES_ACTION | USES_DATE)) && !model->controls &&
           !model->has_objective && !model_has_taste(model) && !field_given(model->horizon) &&
           !(field_uses(model, model->discount) & USES_POINT);
}

Status forecasts_find(Forecasts *forecasts, Model *model, Log *log) {
    *forecasts = (Forecasts){.over = model_future_variables(model), .risk = NO_NODE, .value = NO_NODE};
    if (!model->expectations)
        return OK;
    for (int i = 0; i < model->graph.count; i++)
        forecasts->value = model->graph.node[i].op == OP_VALUE ? i : forecasts->value;
    for (const Expectation *e = model->expectation; e < model->expectation + model->expectations; e++)
        if (e->decides) {
            forecasts->forecast[forecasts->count++] =
                (Forecast){e->node, .now = {.node = e->operand}, .last = {.node = e->last}};
            forecasts->fixed |= (model->graph.node[e->operand].uses | model->graph.node[e->last].uses) & USES_AHEAD;
        }
    for (int k = 0; k < forecasts->count; k++)
        TRY(classify(&forecasts->forecast[k], forecasts, model, log));
    if (forecasts->count)
        rewrite_equation(forecasts, model);
    forecasts->simple = are_simple(forecasts, model);
    return model->graph.failed ? OUT_OF_MEMORY(log) : find_losses(forecasts, model, log);
}

static void differentiate(Operand *operand, Graph *graph, const Controls *controls, int value) {
    operand->by_value =
        graph_or_zero(graph, value == NO_NODE ? NO_NODE : graph_derivative(graph, operand->node, value));
    for (int d = 0; d < controls->rank.axes; d++)
        operand->by_state[d] = graph_or_zero(
            graph, graph_derivative(graph, operand->node, graph_leaf(graph, OP_VARIABLE, STATE + controls->axis[d])));
}

void forecasts_differentiate(Forecasts *forecasts, Model *model, const Controls *controls) {
    for (Forecast *forecast = forecasts->forecast; forecast < forecasts->forecast + forecasts->count; forecast++) {
        differentiate(&forecast->last, &model->graph, controls, forecasts->value);
        if (!forecast->chosen)
            differentiate(&forecast->now, &model->graph, controls, forecasts->value);
    }
}
