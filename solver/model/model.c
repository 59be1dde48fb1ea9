#include "solver/model/model.h"

#include <string.h>

void model_free(Model *model) {
    graph_free(&model->graph);
    arena_free(&model->arena);
    *model = (Model){0};
}

int model_find_parameter(const Model *model, const char *name) {
    for (int i = 0; i < model->parameters; i++)
        if (!strcmp(model->parameter[i].name, name))
            return i;
    return -1;
}

int model_expectations(const Model *model) {
    int count = 0;
    for (int i = 0; i < model->graph.count; i++)
        count += op_follows_policy(model->graph.node[i].op);
    return count;
}

bool model_reads_list(const Model *model, int parameter) {
    for (const Node *node = model->graph.node; node < model->graph.node + model->graph.count; node++)
        if (op_reads_list(node->op) &&
            (node->index == parameter || (node->op == OP_INTERP && node->number == parameter)))
            return true;
    return model->parameter[parameter].indexed;
}

bool model_has_variable(const Model *model, int variable) {
    int count = variable < STATE ? model->shocks : variable < CHOICE ? model->states : model->choices;
    return variable % MAX_AXES < count;
}

const char *model_variable_name(const Model *model, int variable) {
    int i = variable % MAX_AXES;
    return variable < STATE ? model->shock[i].name : variable < CHOICE ? model->state[i].name : model->choice[i].name;
}
