#include "solver/plan/means.h"

static bool is_checked(const IndexChecks *indices, Field field) {
    return field_given(field) && (indices->missed[field.node] != NO_NODE || indices->undecided[field.node] != NO_NODE);
}

/* Statistics, checks and a chance of survival that varies all look at the states one by one. */
static bool reads_masses(const Model *model, const IndexChecks *indices) {
    bool reads = field_uses(model, model->survival) & USES_POINT || is_checked(indices, model->survival);
    for (int a = 0; a < model->aggregates; a++)
        reads |= is_checked(indices, model->aggregate[a].field);
    for (const Node *node = model->graph.node; node < model->graph.node + model->graph.count; node++)
        reads |= node->op == OP_STATISTIC;
    return reads;
}

void means_find(Means *means, const Model *model, const Motion *motion, const IndexChecks *indices) {
    *means = (Means){.outputs = motion->undiscounted, .goal = motion->link};
    means->goal.outputs = &means->outputs;
    if (reads_masses(model, indices))
        return;
    for (int a = 0; a < model->aggregates; a++) {
        if (!model_reads_aggregate(model, a))
            continue;
        if (means->count == MOST_MEANS) {
            means->count = 0;
            return;
        }
        means->aggregate[means->count++] = a;
        means->outputs.node[means->outputs.count++] = model->aggregate[a].field.node;
    }
    for (int k = 0; k < means->outputs.count; k++)
        means->ages |= (model->graph.node[means->outputs.node[k]].uses & USES_PERIOD) != 0;
}
