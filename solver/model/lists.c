/* The numbers of the lists that expressions index or interpolate. */
#include "solver/expr/functions.h"
#include "solver/model/ranges.h"

#include <string.h>

static Status build_item(Instance *instance, const Parameter *parameter, double **list) {
    int64_t count = parameter->profile.count, columns = parameter->columns ? parameter->columns : 1;
    NEW(&instance->arena, *list, LIST_ENTRIES + count, instance->log);
    (*list)[LIST_ROWS] = (double)count / (double)columns, (*list)[LIST_COLUMNS] = (double)columns;
    return range_read_list(instance, &parameter->profile, *list + LIST_ENTRIES) ? OK : BAD_INPUT;
}

static Status build_interp(Instance *instance, const List *xs, const List *ys, double **list) {
    if (xs->count != ys->count) {
        instance_error(instance, ys->path, "has %lld numbers, but interp needs one for each of the %lld in %s",
                       (long long)ys->count, (long long)xs->count, xs->path);
        return BAD_INPUT;
    }
    NEW(&instance->arena, *list, LIST_ENTRIES + 2 * xs->count, instance->log);
    (*list)[LIST_ROWS] = 2, (*list)[LIST_COLUMNS] = (double)xs->count;
    double *entries = *list + LIST_ENTRIES;
    bool sound = range_read_list(instance, xs, entries) && range_read_list(instance, ys, entries + xs->count) &&
                 increases(instance, xs->path, entries, xs->count, "; interp takes its points in order");
    return sound ? OK : BAD_INPUT;
}

Status list_build(Instance *instance, int i) {
    const Node *nodes = instance->model->graph.node, *node = &nodes[i];
    const Parameter *parameter = instance->model->parameter;
    for (int k = 0; k < instance->lists; k++) {
        const Node *other = &nodes[instance->list_reader[k]];
        if ((other->op == OP_ITEM) == (node->op == OP_ITEM) && other->index == node->index &&
            other->number == node->number) {
            instance->list[i] = instance->list[instance->list_reader[k]];
            return instance->list[i] ? OK : BAD_INPUT;
        }
    }
    if (instance->lists == MOST_LISTS) {
        instance_error(instance, parameter[node->index].field.path, "a model may index or interpolate at most %d lists",
                       MOST_LISTS);
        return BAD_INPUT;
    }
    double *list;
    instance->list_reader[instance->lists++] = i;
    TRY(node->op == OP_ITEM
            ? build_item(instance, &parameter[node->index], &list)
            : build_interp(instance, &parameter[node->index].profile, &parameter[(int)node->number].profile, &list));
    instance->list[i] = list;
    return OK;
}

/* NaN is passed on by all but a branch that is not taken. */
int find_bad_index(const Instance *instance, const double *value, int i) {
    const Node *nodes = instance->model->graph.node;
    for (int from = i; from != NO_NODE && isnan(value[from]); i = from) {
        from = NO_NODE;
        for (int k = 2; k >= 0; k--) {
            int operand = nodes[i].operand[k];
            bool taken = nodes[i].op != OP_IF || !k || (k == 1) == (value[nodes[i].operand[0]] != 0);
            from = operand != NO_NODE && taken && isnan(value[operand]) ? operand : from;
        }
        if (from == NO_NODE)
            return nodes[i].op == OP_ITEM ? i : NO_NODE;
    }
    return NO_NODE;
}

/* A comparison would turn the NaN of a bad index into false. One of a node with itself is a test for NaN. */
double instance_apply(const Instance *instance, const double *value, int i) {
    const Node *node = &instance->model->graph.node[i];
    double x[3] = {0};
    for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
        x[k] = value[node->operand[k]];
    for (int k = 0; k < 2 && op_is_comparison(node->op) && node->operand[0] != node->operand[1]; k++)
        if (isnan(x[k]) && find_bad_index(instance, value, node->operand[k]) != NO_NODE)
            return NAN;
    return op_apply_to_list(node->op, instance->list[i], x[0], x[1], x[2]);
}

void describe_index(const Instance *instance, const double *value, int item, Text *text) {
    const Node *node = &instance->model->graph.node[item];
    const Parameter *parameter = &instance->model->parameter[node->index];
    const double *list = instance->list[item];
    text_printf(text, "%s[%s]", parameter->name, word_number(value[node->operand[0]]).s);
    if (parameter->columns)
        text_printf(text, "[%s]", word_number(value[node->operand[1]]).s);
    text_printf(text, " is not in the list: an index must be a whole number from 0 to %.0f", list[LIST_ROWS] - 1);
    if (parameter->columns)
        text_printf(text, ", and the second from 0 to %.0f", list[LIST_COLUMNS] - 1);
    for (int k = 0; k < 2; k++) {
        double index = value[node->operand[k]];
        if (index != round(index) && fabs(index - round(index)) < 1e-9)
            text_printf(text, "; round(...) takes off what rounding has left");
    }
}

Status instance_grid_list(const Instance *instance, int x, Arena *arena, double **list) {
    int32_t n = instance->size[STATE + x];
    NEW(arena, *list, LIST_ENTRIES + (int64_t)n, instance->log);
    (*list)[LIST_ROWS] = 1, (*list)[LIST_COLUMNS] = n;
    memcpy(*list + LIST_ENTRIES, instance->grid[STATE + x], (size_t)n * sizeof **list);
    return OK;
}

static Status build_law(Instance *instance, int x, double **list) {
    TRY(instance_grid_list(instance, x, &instance->arena, list));
    double *draws;
    NEW(&instance->arena, draws, instance->size[DRAW + x], instance->log);
    for (int32_t k = 0; k < instance->size[DRAW + x]; k++)
        draws[k] = k;
    instance->grid[DRAW + x] = draws;
    return OK;
}

Status lists_of_laws(Instance *instance) {
    const Model *model = instance->model;
    double *of_state[MAX_AXES] = {0};
    for (int x = 0; x < model->states; x++)
        if (law_given(&model->state[x].law))
            TRY(build_law(instance, x, &of_state[x]));
    for (int i = 0; i < model->graph.count; i++) {
        const Node *node = &model->graph.node[i];
        if (op_reads_grid(node->op) || node->op == OP_CHANCE)
            instance->list[i] = node->op == OP_CHANCE ? instance->chain[node->index].transition : of_state[node->index];
    }
    return OK;
}
