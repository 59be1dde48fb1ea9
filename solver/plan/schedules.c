#include "solver/plan/schedules.h"

#include "solver/expr/calculus.h"

Status schedules_find(Schedules *schedules, Model *model, const Forecasts *forecasts, Log *log) {
    const Uses allowed = USES_AXES(SHOCK) | USES_ACTION | USES_PERIOD | USES_FORECAST;
    Seed seed[MOST_FORECASTS];
    int *node;
    NEW(&model->arena, node, model->definitions, log);
    for (int d = 0; d < model->definitions; d++)
        node[d] = model->definition[d].field.node;
    for (int k = 0; k < forecasts->count; k++)
        seed[k] = (Seed){forecasts->forecast[k].node, forecasts->forecast[k].leaf};
    if (forecasts->count)
        graph_substitute(&model->graph, node, model->definitions, seed, forecasts->count);
    for (int d = 0; d < model->definitions && schedules->count < MOST_SCHEDULES && !model->graph.failed; d++) {
        Uses uses = model->graph.node[node[d]].uses;
        if (uses & ~allowed || !(uses & USES_AXES(NEXT)) || !(uses & (USES_AXES(SHOCK) | USES_FORECAST)))
            continue;
        schedules->definition[schedules->count] = d;
        schedules->node[schedules->count++] = node[d];
    }
    return OK;
}
