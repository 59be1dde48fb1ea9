/* What a name in an expression stands for, and whether it may stand there. */
#include "config/loader.h"
#include "solver/expr/parse.h"

#include <string.h>

static const char BEFORE_THE_CHOICE[] =
    "a choice cannot depend on today's optimal policy or value; E(value) is tomorrow's value";

static const struct {
    Uses allowed;
    const char *rule;
} PLACES[] = {
    [PLACE_FIXED] = {0, "this may use only parameters that are the same in every period"},
    [PLACE_BY_PERIOD] = {USES_PERIOD, "this may use only parameters"},
    [PLACE_TERMINAL] = {USES_TODAY,
                        "this may use only states, shocks and parameters that are the same in every period"},
    [PLACE_INITIAL] = {USES_AXES(SHOCK), "this may use only shocks and parameters that are the same in every period"},
    [PLACE_FEASIBLE] = {USES_TODAY | USES_ACTION | USES_CONTROLS | USES_PERIOD | USES_EXPECTATION, BEFORE_THE_CHOICE},
    [PLACE_LIMIT] = {USES_TODAY | USES_ACTION | USES_CONTROLS | USES_PERIOD,
                     "the range of a choice cannot depend on the optimal policy"},
    [PLACE_LAW] = {USES_VARIABLES | USES_CONTROLS | USES_PERIOD,
                   "the discount and a law of motion cannot depend on the optimal policy"},
    [PLACE_REWARD] = {USES_VARIABLES | USES_CONTROLS | USES_PERIOD | USES_EXPECTATION, BEFORE_THE_CHOICE},
    [PLACE_DEFINITION] = {USES_POINT | USES_PERIOD | USES_VALUE,
                          "only an equilibrium condition or a moment may use an aggregate"},
    [PLACE_OUTCOME] = {(USES_POINT & ~USES_AHEAD) | USES_PERIOD | USES_VALUE,
                       "only an equilibrium condition or a moment may use an aggregate, and not inside a statistic"},
    [PLACE_ZERO] =
        {USES_AGGREGATE,
         "this may use only aggregates and parameters that are the same in every period, or moments such as mean(...)"},
    [PLACE_POINT] = {USES_COORDINATE, "this may use only u and parameters that are the same in every period"},
    [PLACE_CHANGE] = {USES_AGGREGATE | USES_PERIOD, "a change may use only parameters, aggregates, moments and period"},
};

typedef struct {
    Loader *loader;
    Place place;
    bool in_shock;
} Context;

static Excerpt as_written(const Token *name) { return excerpt(name->text, (size_t)(name->end - name->text)); }

static bool is_word(const Token *name, const char *word) {
    return name->end == name->text + strlen(word) && !strncmp(name->text, word, strlen(word));
}

static int refuse_suffix(const Symbol *symbol, const Token *name, Text *cause) {
    Excerpt shown = excerpt(name->text, name->length);
    if (name->suffix == SUFFIX_PRIME)
        text_printf(cause, "shocks aside, only a state has a next value, and \"%s\" is %s", shown.s,
                    kind_name(symbol->kind));
    else if (symbol->kind == KIND_SHOCK)
        text_printf(cause, "unknown name \"%s\"; a shock has .min, .max and .mean", as_written(name).s);
    else
        text_printf(cause, "only a shock has .min, .max and .mean, and a grid .min and .max, but \"%s\" is %s", shown.s,
                    kind_name(symbol->kind));
    return NO_NODE;
}

static int law_node(Loader *loader, const Symbol *symbol, Text *cause) {
    Field law = loader->model->state[symbol->index].law.value;
    if (!symbol->linked || loader->model->graph.failed)
        return loader_broken(loader);
    if (field_given(law) && !(field_uses(loader->model, law) & USES_AHEAD))
        return law.node;
    text_printf(cause, "\"%s\" is not known today, since %s; E(%s) is its expected value under the policy",
                excerpt_string(symbol->name).s, field_given(law) ? "its law uses tomorrow's shocks" : "it is drawn",
                excerpt_string(loader->model->state[symbol->index].name).s);
    return NO_NODE;
}

static int control_node(Loader *loader, const Symbol *symbol, Suffix suffix) {
    const Grid *choice = &loader->model->choice[symbol->index];
    Field limit = suffix == SUFFIX_MIN ? choice->min : choice->max;
    if (suffix == SUFFIX_NONE)
        return graph_leaf(&loader->model->graph, OP_INPUT, INPUT_CONTROL + choice->control);
    return symbol->linked && field_given(limit) ? limit.node : loader_broken(loader);
}

static int stand_in(Loader *loader, const Symbol *symbol) {
    return graph_leaf(&loader->model->graph, OP_NAME, (int)(symbol - loader_symbol(loader, 0)));
}

/* A symbol that is needed but not yet linked is on a cycle, which passes through E(...) or has been reported. */
static int symbol_node(Loader *loader, const Symbol *symbol, const Token *name, Text *cause) {
    Model *model = loader->model;
    Graph *graph = &model->graph;
    int i = symbol->index;
    if (symbol->kind == KIND_BROKEN || symbol->used_twice)
        return loader_broken(loader);
    if (symbol->kind == KIND_LAW)
        return law_node(loader, symbol, cause);
    if (symbol->kind == KIND_SHOCK && name->suffix == SUFFIX_PRIME)
        return graph_leaf(graph, OP_VARIABLE, TOMORROW + i);
    if (symbol->kind == KIND_STATE && name->suffix == SUFFIX_PRIME)
        return graph_leaf(graph, OP_VARIABLE, NEXT + i);
    if (symbol->kind == KIND_SHOCK && name->suffix >= SUFFIX_MIN && name->suffix <= SUFFIX_MEAN) {
        Op op = name->suffix == SUFFIX_MIN ? OP_SHOCK_MIN : name->suffix == SUFFIX_MAX ? OP_SHOCK_MAX : OP_SHOCK_MEAN;
        return symbol->linked ? graph_leaf(graph, op, i) : loader_broken(loader);
    }
    if (symbol->kind == KIND_CHOICE && model->choice[i].continuous && name->suffix <= SUFFIX_MAX &&
        name->suffix != SUFFIX_PRIME)
        return control_node(loader, symbol, name->suffix);
    if ((symbol->kind == KIND_STATE || symbol->kind == KIND_CHOICE) &&
        (name->suffix == SUFFIX_MIN || name->suffix == SUFFIX_MAX))
        return symbol->linked ? graph_leaf(graph, name->suffix == SUFFIX_MIN ? OP_GRID_MIN : OP_GRID_MAX,
                                           (symbol->kind == KIND_STATE ? STATE : CHOICE) + i)
                              : loader_broken(loader);
    if (name->suffix != SUFFIX_NONE)
        return refuse_suffix(symbol, name, cause);
    switch (symbol->kind) {
    case KIND_PARAMETER: return symbol->linked ? model->parameter[i].field.node : loader_broken(loader);
    case KIND_DEFINITION:
        return symbol->linked   ? model->definition[i].field.node
               : symbol->recurs ? stand_in(loader, symbol)
                                : loader_broken(loader);
    case KIND_MOMENT: return symbol->linked ? model->moment[i].field.node : loader_broken(loader);
    case KIND_SHOCK: return graph_leaf(graph, OP_VARIABLE, SHOCK + i);
    case KIND_STATE: return graph_leaf(graph, OP_VARIABLE, STATE + i);
    case KIND_CHOICE: return graph_leaf(graph, OP_VARIABLE, CHOICE + i);
    default: return graph_leaf(graph, OP_AGGREGATE, i);
    }
}

/* Pi is 3.14 only where it cannot be a slip for the file's own pi. */
static bool is_constant(const Loader *loader, const Token *name, const char *constant) {
    return name->suffix == SUFFIX_NONE && spells(name->text, name->length, constant) &&
           !find_symbol(loader, constant, name->length);
}

static int builtin_node(Loader *loader, Place place, const Token *name, Text *cause) {
    Graph *graph = &loader->model->graph;
    bool is_period = is_word(name, "t");
    if (is_period && loader->has_horizon)
        return graph_leaf(graph, OP_PERIOD, 0);
    if (is_word(name, "value"))
        return graph_leaf(graph, OP_VALUE, 0);
    if (is_constant(loader, name, "inf"))
        return graph_number(graph, INFINITY);
    if (is_constant(loader, name, "pi"))
        return graph_number(graph, M_PI);
    Nearest nearest = {.text = name->text, .length = name->length};
    offer_symbols(loader, ~0U, &nearest);
    if (loader->has_horizon)
        nearest_offer(&nearest, "t");
    text_printf(cause, "unknown name \"%s\"%s", excerpt(name->text, name->length).s, nearest_suggestion(&nearest).s);
    if (spells(name->text, name->length, "value") && name->suffix == SUFFIX_PRIME)
        text_printf(cause, " with a prime; tomorrow's value stands inside E(...), as in E(value)");
    if (is_word(name, "period") && !nearest.best)
        text_printf(cause, "; it counts a path's periods only under \"change\"");
    if (is_period && !nearest.best)
        text_printf(cause, "; t counts the periods only with a \"horizon\"%s",
                    place == PLACE_CHANGE ? ", and a path's are counted by period" : "");
    return NO_NODE;
}

static void describe_use(const Model *model, const Symbol *symbol, Uses uses, Text *cause) {
    static const char *const roles[] = {"shock", "state", "next state", "choice"};
    int variable = __builtin_ctzll(uses);
    if (USES(variable) & USES_CONTROLS)
        variable = model->control[variable - __builtin_ctzll(USES_CONTROLS)];
    if (symbol && symbol->kind != KIND_PARAMETER && symbol->kind != KIND_DEFINITION)
        text_printf(cause, "is %s", variable / MAX_AXES == NEXT / MAX_AXES ? "a next state" : kind_name(symbol->kind));
    else if (variable < VARIABLES)
        text_printf(cause, "depends on the %s %s%s", roles[variable / MAX_AXES],
                    excerpt_string(model_variable_name(model, variable)).s,
                    variable / MAX_AXES == NEXT / MAX_AXES ? "'" : "");
    else
        text_printf(cause, "%s",
                    uses & USES_PERIOD ? "varies by period"
                    : symbol
                        ? (uses & USES_EXPECTATION ? "uses E(...), slope(...) or value" : "uses slope(...) or value")
                        : "follows from the policy");
}

static void describe_foresight(const Model *model, const Symbol *symbol, Uses uses, Text *cause) {
    if (symbol && symbol->kind == KIND_SHOCK)
        text_printf(cause, "is tomorrow's shock");
    else
        text_printf(cause, "depends on tomorrow's shock %s'",
                    excerpt_string(model_variable_name(model, __builtin_ctzll(uses & USES_AHEAD))).s);
    text_printf(cause, ", which only \"next\", \"discount\", \"reward\" and their definitions may use, and not inside "
                       "E(...), where a plain z is already tomorrow's");
}

static int resolve(void *opaque, const Token *name, Text *cause) {
    const Context *context = opaque;
    Loader *loader = context->loader;
    const Graph *graph = &loader->model->graph;
    if (context->place == PLACE_POINT && is_word(name, "u"))
        return graph_leaf(&loader->model->graph, OP_COORDINATE, 0);
    if (context->place == PLACE_CHANGE && is_word(name, "period"))
        return graph_leaf(&loader->model->graph, OP_DATE, 0);
    Symbol *symbol = find_referent(loader, name);
    if (symbol)
        symbol->bare = true;
    if (symbol && symbol->kind == KIND_SHOCK && name->suffix == SUFFIX_NONE &&
        loader->model->shock[symbol->index].integrated) /* so this is inside E(...) */
        return graph_leaf(&loader->model->graph, OP_VARIABLE, TOMORROW + symbol->index);
    if (symbol && symbol->kind == KIND_PARAMETER && loader->model->parameter[symbol->index].profile.path &&
        (!loader->has_horizon || loader->model->parameter[symbol->index].columns))
        return loader_broken(loader); /* check_lists says why */
    int node = symbol ? symbol_node(loader, symbol, name, cause) : builtin_node(loader, context->place, name, cause);
    if (node == NO_NODE || graph->failed)
        return node;
    Uses forbidden = graph->node[node].uses & ~(PLACES[context->place].allowed | USES_BROKEN | USES_NAME);
    if (!forbidden)
        return node;
    text_printf(cause, "\"%s\" ", as_written(name).s);
    if (forbidden & USES_AHEAD) {
        describe_foresight(loader->model, symbol, forbidden, cause);
        return NO_NODE;
    }
    describe_use(loader->model, symbol, forbidden, cause);
    text_printf(cause, ", but %s", PLACES[context->place].rule);
    if (context->place == PLACE_BY_PERIOD && context->in_shock)
        text_printf(cause, "; for chances that depend on it, make this shock a state whose \"next\" is drawn");
    return NO_NODE;
}

/* What these are after the last period turns on "terminal", which is read last. */
static int resolve_last(void *opaque, const Token *name, Text *cause) {
    Loader *loader = ((const Context *)opaque)->loader;
    const Symbol *symbol = find_referent(loader, name);
    bool ages = symbol && symbol->kind == KIND_PARAMETER && symbol->linked && !loader->model->graph.failed &&
                field_uses(loader->model, loader->model->parameter[symbol->index].field) & USES_PERIOD;
    if (ages || (symbol && (symbol->kind == KIND_DEFINITION || symbol->kind == KIND_LAW)))
        return stand_in(loader, symbol);
    if (symbol && symbol->kind == KIND_CHOICE && loader->model->choice[symbol->index].continuous && name->suffix)
        return graph_number(&loader->model->graph, 0); /* an end of its range, which may use anything */
    return resolve(opaque, name, cause);
}

/* A mistake that has been reported leaves no cause. */
static int find_list(void *opaque, const Token *name, int indices, Text *cause) {
    Loader *loader = ((const Context *)opaque)->loader;
    Symbol *symbol = find_symbol(loader, name->text, name->length);
    Excerpt shown = as_written(name);
    if (!symbol) {
        builtin_node(loader, ((const Context *)opaque)->place, name, cause);
        text_printf(cause, "%s", cause->length ? "" : "only a list can be indexed; round brackets group");
        return -1;
    }
    const Parameter *parameter = symbol->kind == KIND_PARAMETER ? &loader->model->parameter[symbol->index] : NULL;
    const Graph *graph = &loader->model->graph;
    if (symbol->kind == KIND_BROKEN || symbol->used_twice || graph->failed ||
        (parameter && (!symbol->linked || field_uses(loader->model, parameter->field) & USES_BROKEN)))
        return -1;
    symbol->indexed = true;
    if (!parameter || !parameter->profile.path || name->suffix != SUFFIX_NONE)
        text_printf(cause, "\"%s\" is not a list; only round brackets group, and * multiplies", shown.s);
    else if (indices != (parameter->columns ? 2 : 1))
        text_printf(cause, "\"%s\" is %s", shown.s,
                    parameter->columns ? "a list of lists, which takes two indices"
                                       : "a plain list, which takes one index");
    else if (list_uses(loader->model, &parameter->profile) & USES_PERIOD)
        text_printf(cause, "\"%s\" has entries that depend on t, so it cannot be indexed", shown.s);
    return cause->length ? -1 : symbol->index;
}

static bool lies_under(const Pending *pending, const char *section) {
    return !strncmp(pending->location.path, section, strlen(section));
}

Status parse_pending(Loader *loader, Pending *pending) {
    Context context = {loader, pending->place, lies_under(pending, "shocks.")}, inside = {loader, PLACE_OUTCOME, false};
    Text where = {0};
    text_printf(&where, "%s: ", loader->model->source);
    location_print(pending->location, &where);
    Uses allowed = PLACES[pending->place].allowed;
    Scope scope = {&loader->model->graph,
                   resolve,
                   &context,
                   .where = text_string(&where),
                   .find_list = find_list,
                   .shifts = pending->place == PLACE_ZERO || lies_under(pending, "parameters."),
                   .has_horizon = loader->has_horizon},
          population = scope;
    population.context = &inside;
    Scope last = population;
    last.resolve = resolve_last;
    scope.last = population.last = last.last = &last;
    scope.no_expectation = allowed & USES_EXPECTATION ? NULL : PLACES[pending->place].rule;
    scope.no_slope = allowed & USES_VALUE ? NULL : PLACES[pending->place].rule;
    scope.population = pending->place == PLACE_ZERO ? &population : NULL;
    scope.outcome = &population;
    scope.has_entrants = loader->has_horizon || loader->model->has_initial;
    Status status =
        where.failed ? OUT_OF_MEMORY(loader->log) : parse_expression(pending->text, &scope, pending->node, loader->log);
    text_free(&where);
    pending->text = NULL;
    loader->mistaken |= status == BAD_INPUT;
    return status == BAD_INPUT ? OK : status;
}
