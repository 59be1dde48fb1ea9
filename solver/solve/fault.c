#include "solver/solve/fault.h"

#include "solver/expr/lattice.h"

#include <string.h>

enum { MOST_DEFINITIONS_SHOWN = 200 };

static void locate_state(const GridShape *shape, int64_t state, int32_t *at) {
    for (int v = NEXT - 1; v >= 0; v--) {
        at[v] = (int32_t)(state % shape->size[v]);
        state /= shape->size[v];
        if (v >= STATE)
            at[v] = full_index(at[v], shape->size[v], shape->stride[v - STATE], shape->full[v - STATE]);
    }
}

static Status search_actions(const Lattice *lattice, bool condition, int32_t *at, double *found) {
    for (int64_t first = 0; first < lattice->points; first += LANES) {
        int n = (int)least(LANES, lattice->points - first);
        Interpreter *interpreter = lattice_seek(lattice, 0, first, n);
        for (int v = 0; v < NEXT; v++)
            for (int i = 0; i < n; i++)
                interpreter->at[v][i] = at[v];
        const double *values = interpreter_run(interpreter, n);
        for (int i = 0; i < n; i++)
            if (condition ? values[i] > 0 : !(values[i] < INFINITY)) {
                for (int v = NEXT; v < VARIABLES; v++)
                    at[v] = 0;
                for (const int *v = lattice->variable; v < lattice->variable + lattice->count; v++)
                    at[*v] = interpreter->at[*v][i];
                *found = values[i];
                return OK;
            }
    }
    return OK;
}

/* Leaves in `at` the state's first action and draw at which a reward is faulty, or a condition holds. `found` stays 0
 * if there is none. */
static Status locate_action(Environment *environment, Goal goal, bool condition, int32_t *at, double *found) {
    Lattice lattice;
    Uses over = USES_ACTION | (environment->graph->node[goal.node].uses & USES_AHEAD);
    Status status = lattice_open(&lattice, environment, goal, over, -1);
    if (status == OK)
        status = search_actions(&lattice, condition, at, found);
    lattice_close(&lattice);
    return status;
}

void list_variables(const Instance *instance, const int32_t *at, Uses listed, Text *text) {
    const char *comma = "";
    for (int v = 0; v < VARIABLES; v++)
        if (listed & USES(v) && (model_has_variable(instance->model, v) || model_is_control(instance->model, v))) {
            text_printf(text, "%s%s%s = %.10g", comma, model_variable_name(instance->model, v),
                        v >= NEXT && v < CHOICE ? "'" : "",
                        model_is_control(instance->model, v)
                            ? instance->control[model_grid(instance->model, v)->control]
                            : instance->grid[v][at[v]]);
            comma = ", ";
        }
}

/* Leaves the value of each node in `value`. */
static void describe_point(const Instance *instance, const int32_t *at, Uses known, double *value, Text *text) {
    const Model *model = instance->model;
    known |= known & USES_ACTION ? USES_CONTROLS : 0;
    instance_walk(instance, at, model->graph.count - 1, value);
    text_printf(text, "\n  state:  ");
    if (instance->horizon && known & USES_PERIOD)
        text_printf(text, "t = %d, ", instance->period);
    list_variables(instance, at, USES_TODAY, text);
    for (int v = NEXT; v < TOMORROW && known & USES_ACTION; v++)
        if (model_has_variable(model, v) || model_is_control(model, v)) {
            text_printf(text, "\n  choice: ");
            list_variables(instance, at, USES_ACTION, text);
            break;
        }
    for (int s = 0; s < model->shocks; s++)
        if (known & USES(TOMORROW + s))
            text_printf(text, "\n  %s' = %.10g", model->shock[s].name, instance->grid[TOMORROW + s][at[TOMORROW + s]]);
    for (int d = 0; d < model->definitions && d < MOST_DEFINITIONS_SHOWN; d++)
        if (!(field_uses(model, model->definition[d].field) & ~known))
            text_printf(text, "\n  %s = %.10g", model->definition[d].name, value[model->definition[d].field.node]);
}

/* Follows a NaN down to where it starts, and says whether it passes as a condition on the way. */
static bool passes_as_condition(const Graph *graph, const double *value, int i) {
    for (int from = i; from != NO_NODE; i = from) {
        const Node *node = &graph->node[i];
        if ((node->op == OP_IF && isnan(value[node->operand[0]])) || node->op == OP_NOT || node->op == OP_AND ||
            node->op == OP_OR)
            return true;
        from = NO_NODE;
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
            if (isnan(value[node->operand[k]]) && (node->op != OP_IF || (k == 1) == (value[node->operand[0]] != 0)))
                from = node->operand[k];
    }
    return false;
}

static const char *name_fault(const Graph *graph, Goal goal, const double *value, double reward) {
    if (goal.feasible != NO_NODE && isnan(value[goal.feasible]))
        return "is NaN, which is neither true nor false";
    if (isnan(value[goal.node]) && passes_as_condition(graph, value, goal.node))
        return "a condition in it is NaN, which is neither true nor false, at a feasible choice";
    return isnan(reward) ? "is NaN" : reward > 0 ? "is +inf" : "is NaN or +inf";
}

static Status report_fault(const Instance *instance, Goal goal, const int32_t *at, double reward, Arena *arena) {
    Text point = {0};
    double *value;
    NEW(arena, value, instance->model->graph.count, instance->log);
    describe_point(instance, at,
                   USES_TODAY | USES_PERIOD |
                       (reward != 0 ? USES_ACTION | (instance->model->graph.node[goal.node].uses & USES_AHEAD) : 0),
                   value, &point);
    const char *fault = name_fault(&instance->model->graph, goal, value, reward);
    const char *name = instance->model->has_objective ? "objective" : "reward";
    bool plain = !strstr(fault, "neither");
    for (int i = 0; i < instance->model->graph.count && reward != 0; i++)
        if (instance->model->graph.node[i].op == OP_FORECAST && instance->list[i] &&
            instance->model->graph.node[i].index < instance->model->forecasts)
            text_printf(&point, "\n  E(...) = %.10g", value[i]);
    log_error(instance->log, "%s: %s: %s%s%s%s", instance->model->source,
              goal.feasible != NO_NODE && isnan(value[goal.feasible]) ? "feasible" : name, fault,
              plain ? " at a feasible choice; rule the choice out with \"feasible\", or mend the " : "",
              plain ? name : "", log_part(instance->log, &point));
    text_free(&point);
    return BAD_INPUT;
}

Status explain_fault(const Plan *plan, const Instance *instance, Environment *environment, const GridShape *shape,
                     int64_t state) {
    int32_t at[VARIABLES] = {0};
    double reward = 0, broken = 0;
    Goal goal = {plan->motion.reward, plan->reward.feasible, COMPILE_FAST, NULL};
    locate_state(shape, state, at);
    TRY(locate_action(environment, goal, false, at, &reward));
    for (int d = 0; d < plan->motion.demands && reward == 0; d++) {
        TRY(locate_action(environment, (Goal){plan->indices.demand[d].broken, NO_NODE, COMPILE_EXACT, NULL}, true, at,
                          &broken));
        if (broken > 0)
            return explain_demand(instance, &plan->motion.demand[d], at);
    }
    Arena arena = {0};
    Status status = report_fault(instance, plan->reward, at, reward, &arena);
    arena_free(&arena);
    return status;
}

/* The number is that of node `shown`, unless that is NO_NODE. */
static Status report_number(const Instance *instance, Field field, const char *rule, int shown, double number,
                            const int32_t *at, Uses known) {
    Arena arena = {0};
    Text point = {0};
    double *value;
    NEW(&arena, value, instance->model->graph.count, instance->log);
    describe_point(instance, at, known, value, &point);
    number = shown == NO_NODE ? number : value[shown];
    log_error(instance->log, "%s: %s: %s %.12g%s%s", instance->model->source, field.path, rule,
              isnan(number) ? NAN : number,
              shown == NO_NODE      ? " under the policy"
              : known & USES_ACTION ? " at a feasible choice"
                                    : "",
              log_part(instance->log, &point));
    text_free(&point);
    arena_free(&arena);
    return BAD_INPUT;
}

Status explain_demand(const Instance *instance, const Demand *demand, const int32_t *at) {
    Uses ahead = instance->model->graph.node[demand->shown].uses & USES_AHEAD;
    return report_number(instance, demand->field, demand->rule, demand->shown, 0, at,
                         USES_TODAY | USES_ACTION | USES_PERIOD | ahead);
}

static bool holds(const double *value, int condition) { return condition != NO_NODE && value[condition] > 0; }

static Status find_cause(const Plan *plan, const Instance *instance, int32_t *at, Arena *arena) {
    const Model *model = instance->model;
    const Uses known = USES_VARIABLES | USES_PERIOD;
    Goal goal = {model->reward.node, field_given(model->feasible) ? model->feasible.node : NO_NODE, COMPILE_FAST, NULL};
    double *value;
    NEW(arena, value, model->graph.count, instance->log);
    for (int64_t draw = 0; draw < (int64_t)instance_points(instance, USES_AHEAD); draw++) {
        place_variables(instance->size, USES_AHEAD, draw, at);
        instance_walk(instance, at, model->graph.count - 1, value);
        for (int k = 0; k < 2 * model->controls; k++) {
            const Grid *choice = model_grid(model, model->control[k / 2]);
            Field end = k % 2 ? choice->max : choice->min;
            if (model->control[k / 2] >= CHOICE && !isfinite(value[end.node]) && !isfinite(instance->control[k / 2]))
                return report_number(instance, end, "must be a finite number, but is", end.node, 0, at,
                                     USES_TODAY | USES_PERIOD);
        }
        if (holds(value, plan->indices.choice))
            return explain_index(instance, &plan->indices, model->reward, at, known);
        if (!(value[plan->motion.reward] < INFINITY) || (goal.feasible != NO_NODE && isnan(value[goal.feasible])))
            return report_fault(instance, goal, at, value[goal.node] > 0 && isinf(value[goal.node]) ? INFINITY : NAN,
                                arena);
        for (int d = 0; d < plan->motion.demands; d++) {
            if (holds(value, plan->indices.demand[d].missed))
                return explain_index(instance, &plan->indices, plan->motion.demand[d].field, at, known);
            if (holds(value, plan->indices.demand[d].broken))
                return explain_demand(instance, &plan->motion.demand[d], at);
        }
    }
    return report_fault(instance, goal, at, -1, arena);
}

Status explain_choice(const Plan *plan, const Instance *instance, int32_t *at) {
    Arena arena = {0};
    Status status = find_cause(plan, instance, at, &arena);
    arena_free(&arena);
    return status;
}

Status explain_number(const Instance *instance, Field field, const char *rule, double number, const int32_t *at,
                      Uses known) {
    return report_number(instance, field, rule, NO_NODE, number, at, known);
}

Status explain_terminal(const Instance *instance, const GridShape *shape, int64_t state) {
    int32_t at[VARIABLES] = {0};
    Arena arena = {0};
    Text point = {0};
    double *value;
    NEW(&arena, value, instance->model->graph.count, instance->log);
    locate_state(shape, state, at);
    describe_point(instance, at, USES_TODAY, value, &point);
    log_error(instance->log, "%s: terminal: is NaN or +inf%s", instance->model->source,
              log_part(instance->log, &point));
    text_free(&point);
    arena_free(&arena);
    return BAD_INPUT;
}

Status explain_condition(const Instance *instance, Field field, const int32_t *at, bool fatal) {
    Text point = {0};
    text_printf(&point, "%s: a condition in it is NaN, which is neither true nor false, at ", field.path);
    if (instance->horizon)
        text_printf(&point, "t = %d, ", instance->period);
    list_variables(instance, at, USES_VARIABLES, &point);
    if (fatal)
        log_error(instance->log, "%s: %s", instance->model->source, log_part(instance->log, &point));
    else
        log_warning(instance->log, "%s", log_part(instance->log, &point));
    text_free(&point);
    return fatal ? BAD_INPUT : OK;
}

/* Goes down through the operands in which it is missed, as far as an item whose own indices are not. */
static int find_missed_item(const Graph *graph, const IndexChecks *checks, const double *value, int i) {
    for (int k = 0; k < 3 && graph->node[i].operand[k] != NO_NODE; k++) {
        const Node *node = &graph->node[i];
        int operand = node->operand[k], missed = checks->missed[operand];
        bool taken = node->op != OP_IF || !k || (k == 1) == (value[node->operand[0]] != 0);
        if (taken && missed != NO_NODE && value[missed] != 0)
            i = operand, k = -1;
    }
    return i;
}

Status explain_index(const Instance *instance, const IndexChecks *checks, Field field, const int32_t *at, Uses known) {
    const Model *model = instance->model;
    Arena arena = {0};
    Text point = {0}, cause = {0};
    double *value;
    NEW(&arena, value, model->graph.count, instance->log);
    describe_point(instance, at, known & (~USES_AHEAD | field_uses(model, field)), value, &point);
    int constraint = field_given(model->feasible) ? checks->missed[model->feasible.node] : NO_NODE;
    if (field.path == model->reward.path && constraint != NO_NODE && value[constraint] != 0)
        field = model->feasible;
    int item = find_missed_item(&model->graph, checks, value, field.node);
    if (model->graph.node[item].op == OP_ITEM)
        describe_index(instance, value, item, &cause);
    else
        text_printf(&cause, "an index is not in its list, at a state that E(...) or slope(...) looks at from this one");
    log_error(instance->log, "%s: %s: %s%s", model->source, field.path, log_part(instance->log, &cause),
              log_part(instance->log, &point));
    text_free(&point);
    text_free(&cause);
    arena_free(&arena);
    return BAD_INPUT;
}
