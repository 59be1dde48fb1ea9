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

int model_followers(const Model *model) {
    int count = 0;
    for (int i = 0; i < model->graph.count; i++)
        count += op_follows_policy(model->graph.node[i].op);
    return count;
}

bool model_reads_aggregate(const Model *model, int aggregate) {
    bool read = false;
    for (const Datum *target = model->target; target < model->target + model->targets; target++)
        read |= !target->is_moment && target->index == aggregate;
    for (const Node *node = model->graph.node; node < model->graph.node + model->graph.count; node++)
        read |= node->op == OP_AGGREGATE && node->index == aggregate;
    return read;
}

bool model_has_taste(const Model *model) {
    bool any = false;
    for (int v = NEXT; v < TOMORROW; v++)
        any |= model_has_variable(model, v) && field_given(model_grid(model, v)->taste);
    return any;
}

/* Where the discount may reach 1, the start can decide which solution is found. */
bool model_recurses(const Model *model) {
    bool starts = field_given(model->terminal) && !field_given(model->horizon);
    return model->has_objective || model->forecasts || (starts && field_uses(model, model->discount) & USES_POINT);
}

bool model_reads_list(const Model *model, int parameter) {
    for (int i = 0; i < model->graph.count; i++) {
        const Node *node = &model->graph.node[i];
        if (op_reads_list(node->op) && !op_reads_grid(node->op) &&
            (node->index == parameter || (node->op == OP_INTERP && node->number == parameter)))
            return true;
    }
    return model->parameter[parameter].indexed;
}

static bool list_is_marked(const List *list, const bool *marked) {
    bool any = false;
    for (int64_t k = 0; k < list->count && list->node; k++)
        any |= list->node[k] != NO_NODE && marked[list->node[k]];
    return any;
}

static bool any_marked(const Field *field, int fields, const bool *marked) {
    bool any = false;
    for (int k = 0; k < fields; k++)
        any |= field_given(field[k]) && marked[field[k].node];
    return any;
}

bool model_builds_on(const Model *model, const Node *node, const bool *marked) {
    if (node->op >= OP_SHOCK_MIN && node->op <= OP_SHOCK_MEAN) {
        const Shock *s = &model->shock[node->index];
        return any_marked((Field[]){s->n, s->rho, s->sigma, s->sd, s->mu, s->mean, s->width}, 7, marked) ||
               list_is_marked(&s->values, marked) || list_is_marked(&s->transition, marked) ||
               list_is_marked(&s->weights, marked) || list_is_marked(&s->initial, marked);
    }
    if (node->op == OP_GRID_MIN || node->op == OP_GRID_MAX) {
        const Grid *g = model_grid(model, node->index);
        return any_marked((Field[]){g->min, g->max, g->n, g->point}, 4, marked) || list_is_marked(&g->values, marked);
    }
    bool listed = node->op == OP_PROFILE || (op_reads_list(node->op) && !op_reads_grid(node->op));
    return listed && (list_is_marked(&model->parameter[node->index].profile, marked) ||
                      (node->op > OP_ITEM && list_is_marked(&model->parameter[(int)node->number].profile, marked)));
}

bool model_has_variable(const Model *model, int variable) {
    int i = variable % MAX_AXES;
    switch (variable - i) {
    case SHOCK: return i < model->shocks && !model->shock[i].integrated;
    case STATE: return i < model->states;
    case NEXT: return i < model->states && !law_given(&model->state[i].law);
    case CHOICE: return i < model->choices && !model->choice[i].continuous;
    default: return false;
    }
}

bool model_is_control(const Model *model, int variable) {
    for (int k = 0; k < model->controls; k++)
        if (model->control[k] == variable)
            return true;
    return false;
}

const char *model_variable_name(const Model *model, int variable) {
    int i = variable % MAX_AXES, first = variable - i;
    return first == SHOCK || first == TOMORROW ? model->shock[i].name
           : first == CHOICE                   ? model->choice[i].name
                                               : model->state[i].name;
}

Uses list_uses(const Model *model, const List *list) {
    Uses uses = 0;
    for (int64_t i = 0; i < list->count && list->node; i++)
        uses |= list->node[i] == NO_NODE ? 0 : model->graph.node[list->node[i]].uses;
    return uses;
}

bool shock_ages(const Model *model, int shock) {
    return (list_uses(model, &model->shock[shock].transition) | list_uses(model, &model->shock[shock].weights)) &
           USES_PERIOD;
}

Uses model_future_variables(const Model *model) {
    Uses over = 0;
    for (int v = 0; v < CHOICE; v++)
        over |= (v < STATE || v >= NEXT) && model_has_variable(model, v) ? USES(v) : 0;
    for (const Grid *state = model->state; state < model->state + model->states; state++)
        over |= field_uses(model, state->law.value) | list_uses(model, &state->law.values) |
                list_uses(model, &state->law.weights);
    over &= USES_TODAY | USES_ACTION;
    return over ? over : USES(STATE); /* a table needs an axis */
}

uint32_t model_ahead(const Model *model) {
    uint32_t ahead = 0;
    for (int s = 0; s < model->shocks; s++)
        ahead |= (uint32_t)model->shock[s].foreseen << s;
    for (int x = 0; x < model->states; x++)
        ahead |= (uint32_t)(model->state[x].law.values.count > 0) << (MAX_AXES + x);
    return ahead;
}
