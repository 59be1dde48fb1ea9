#include "solver/solve/fault.h"

#include "solver/expr/lattice.h"

enum { MOST_DEFINITIONS_SHOWN = 200 };

static void locate_state(const GridShape *shape, int64_t state, int32_t *at) {
    for (int v = NEXT - 1; v >= 0; v--) {
        at[v] = (int32_t)(state % shape->size[v]);
        state /= shape->size[v];
        if (v >= STATE)
            at[v] = full_index(at[v], shape->size[v], shape->stride[v - STATE], shape->full[v - STATE]);
    }
}

/* Leaves the first faulty action in `at`. */
static Status locate_action(Environment *environment, Goal goal, Lattice *lattice, int32_t *at, double *reward) {
    TRY(lattice_open(lattice, environment, (Goal){goal.node, goal.feasible, COMPILE_FAST}, USES_ACTION, -1));
    for (int64_t first = 0; first < lattice->points; first += LANES) {
        int n = (int)least(LANES, lattice->points - first);
        Interpreter *interpreter = lattice_seek(lattice, 0, first, n);
        for (int v = 0; v < NEXT; v++)
            for (int i = 0; i < n; i++)
                interpreter->at[v][i] = at[v];
        const double *rewards = interpreter_run(interpreter, n);
        for (int i = 0; i < n; i++)
            if (!(rewards[i] < INFINITY)) {
                for (int v = NEXT; v < VARIABLES; v++)
                    at[v] = interpreter->at[v][i];
                *reward = rewards[i];
                return OK;
            }
    }
    return OK;
}

static void walk_graph(const Instance *instance, const int32_t *at, double *value) {
    const Graph *graph = &instance->model->graph;
    for (int i = 0; i < graph->count; i++) {
        const Node *node = &graph->node[i];
        double operand[3] = {0};
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
            operand[k] = value[node->operand[k]];
        value[i] = !(node->uses & USES_POINT) ? instance->scalar[i]
                   : node->op == OP_VARIABLE  ? instance->grid[node->index][at[node->index]]
                                              : op_apply(node->op, operand[0], operand[1], operand[2]);
    }
}

static void list_variables(const Instance *instance, const int32_t *at, int from, int to, Text *text) {
    const char *comma = "";
    for (int v = from; v < to; v++)
        if (model_has_variable(instance->model, v)) {
            text_printf(text, "%s%s%s = %.10g", comma, model_variable_name(instance->model, v),
                        v >= NEXT && v < CHOICE ? "'" : "", instance->grid[v][at[v]]);
            comma = ", ";
        }
}

static Status describe_point(const Instance *instance, Arena *arena, const int32_t *at, Uses known, Text *text) {
    const Model *model = instance->model;
    double *value;
    NEW(arena, value, model->graph.count, instance->log);
    walk_graph(instance, at, value);
    text_printf(text, "\n  state:  ");
    if (instance->horizon && known & USES_PERIOD)
        text_printf(text, "t = %d, ", instance->period);
    list_variables(instance, at, SHOCK, NEXT, text);
    if (known & USES_ACTION) {
        text_printf(text, "\n  choice: ");
        list_variables(instance, at, NEXT, VARIABLES, text);
    }
    for (int d = 0; d < model->definitions && d < MOST_DEFINITIONS_SHOWN; d++)
        if (!(field_uses(model, model->definition[d].field) & ~known))
            text_printf(text, "\n  %s = %.10g", model->definition[d].name, value[model->definition[d].field.node]);
    return OK;
}

Status explain_fault(const Instance *instance, Environment *environment, Goal goal, const GridShape *shape,
                     int64_t state) {
    int32_t at[VARIABLES] = {0};
    double reward = 0;
    Lattice lattice;
    Text point = {0};
    locate_state(shape, state, at);
    Status status = locate_action(environment, goal, &lattice, at, &reward);
    if (status == OK)
        status = describe_point(instance, &lattice.arena, at,
                                USES_TODAY | USES_PERIOD | (reward != 0 ? USES_ACTION : 0), &point);
    if (status == OK)
        status =
            FAIL(instance->log, BAD_INPUT,
                 "%s: reward: is %s at a feasible choice; rule the choice out with \"feasible\", or mend the reward%s",
                 instance->model->source,
                 isnan(reward) ? "NaN"
                 : reward > 0  ? "+inf"
                               : "NaN or +inf",
                 text_string(&point));
    text_free(&point);
    lattice_close(&lattice);
    return status;
}

Status explain_terminal(const Instance *instance, const GridShape *shape, int64_t state) {
    int32_t at[VARIABLES] = {0};
    Arena arena = {0};
    Text point = {0};
    locate_state(shape, state, at);
    Status status = describe_point(instance, &arena, at, USES_TODAY, &point);
    if (status == OK)
        status = FAIL(instance->log, BAD_INPUT, "%s: terminal: is NaN or +inf%s", instance->model->source,
                      text_string(&point));
    text_free(&point);
    arena_free(&arena);
    return status;
}
