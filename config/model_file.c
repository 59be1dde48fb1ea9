/* The sections of a model file. */
#include "config/loader.h"

#include <string.h>

const cJSON *section(Loader *loader, const cJSON *root, const char *key) {
    const cJSON *item = json_keyword(root, key);
    if (item && cJSON_IsObject(item))
        return item->child;
    if (item)
        loader_mistype(loader, (Location){.path = key}, item, "an object of names, {\"name\": ...}");
    return NULL;
}

static int members(const cJSON *item) {
    int count = 0;
    for (; item; item = item->next)
        count++;
    return count;
}

static void read_parameter(Loader *loader, const cJSON *item, Parameter *parameter) {
    Field *field = &parameter->field;
    const cJSON *value = unwrap(loader, item, field->path, &parameter->description);
    if (!cJSON_IsArray(value)) {
        read_scalar(loader, value, (Location){.path = field->path}, PLACE_BY_PERIOD, &field->node);
        return;
    }
    if (cJSON_IsArray(row_of(value->child)))
        read_rows(loader, value, field->path, &parameter->profile, &parameter->columns);
    else
        read_list(loader, value, field->path, PLACE_BY_PERIOD, &parameter->profile);
    if (!parameter->profile.count) {
        parameter->profile = (List){0};
        field->node = loader_broken(loader);
    }
}

static Status read_parameters(Loader *loader, const cJSON *root) {
    Model *model = loader->model;
    const cJSON *item = section(loader, root, "parameters");
    NEW(&model->arena, model->parameter, members(item), loader->log);
    for (; item; item = item->next) {
        int first = loader_pendings(loader);
        Parameter *parameter = &model->parameter[model->parameters];
        parameter->name = loader_copy(loader, item->string);
        parameter->field.path = loader_path(loader, "parameters", item->string);
        read_parameter(loader, item, parameter);
        declare(loader, parameter->name, parameter->field.path, KIND_PARAMETER, model->parameters++, first);
    }
    return OK;
}

/* These belong to the shock, since its long-run mean depends on them. */
static void read_initial_weights(Loader *loader, const cJSON *root, Shock *shock) {
    const cJSON *initial = json_keyword(root, "initial");
    const cJSON *item = cJSON_IsObject(initial) ? cJSON_GetObjectItemCaseSensitive(initial, shock->name) : NULL;
    const char *path = item ? loader_path(loader, "initial", shock->name) : NULL;
    const cJSON *weights = item ? unwrap(loader, item, path, NULL) : NULL;
    if (weights && !cJSON_IsArray(weights))
        loader_mistype(loader, (Location){.path = path}, weights, "a list with a weight for each of the shock's nodes");
    else if (weights)
        read_list(loader, weights, path, PLACE_FIXED, &shock->initial);
}

static void read_axes(Loader *loader, const cJSON *root, const char *key, Kind kind, int *count) {
    Model *model = loader->model;
    const cJSON *item = section(loader, root, key);
    if (members(item) > MAX_AXES)
        loader_mistake(loader, key, "has %d entries; the limit is %d", members(item), MAX_AXES);
    for (; item; item = item->next) {
        int first = loader_pendings(loader), i = *count;
        const char *name = loader_copy(loader, item->string), *path = loader_path(loader, key, item->string);
        if (i == MAX_AXES) {
            declare(loader, name, path, KIND_BROKEN, 0, first);
            continue;
        }
        if (kind == KIND_SHOCK) {
            model->shock[i].name = name;
            read_shock(loader, item, path, &model->shock[i]);
            read_initial_weights(loader, root, &model->shock[i]);
        } else {
            (kind == KIND_STATE ? model->state : model->choice)[i].name = name;
            read_grid(loader, item, path, (kind == KIND_STATE ? STATE : CHOICE) + i);
        }
        declare(loader, name, path, kind, (*count)++, first);
        if (kind == KIND_STATE)
            read_law(loader, item, path, i);
    }
}

static Status read_formulas(Loader *loader, const cJSON *root, const char *key, Kind kind, Formula **formulas,
                            int *count) {
    const cJSON *item = section(loader, root, key);
    NEW(&loader->model->arena, *formulas, members(item), loader->log);
    for (; item; item = item->next) {
        int first = loader_pendings(loader);
        Formula *formula = &(*formulas)[*count];
        const char *path = formula->field.path = loader_path(loader, key, item->string);
        formula->name = loader_copy(loader, item->string);
        read_scalar(loader, unwrap(loader, item, path, &formula->description), (Location){.path = path},
                    kind == KIND_MOMENT       ? PLACE_ZERO
                    : kind == KIND_DEFINITION ? PLACE_DEFINITION
                                              : PLACE_OUTCOME,
                    &formula->field.node);
        declare(loader, formula->name, path, kind, (*count)++, first);
    }
    return OK;
}

static void read_initial(Loader *loader, const cJSON *root) {
    Model *model = loader->model;
    bool weighed[MAX_AXES] = {false};
    for (const cJSON *item = section(loader, root, "initial"); item; item = item->next) {
        const char *path = loader_path(loader, "initial", item->string);
        const Symbol *symbol = find_symbol(loader, item->string, strlen(item->string));
        bool is_shock = symbol && symbol->kind == KIND_SHOCK;
        int i = is_shock ? symbol->index : find_owner(loader, item->string, path, KIND_STATE);
        if (i >= 0 && (is_shock ? weighed[i] : field_given(model->state[i].initial))) {
            loader_mistake(loader, path, "duplicate key; keep one");
        } else if (is_shock) {
            weighed[i] = true;
        } else if (i >= 0) {
            model->state[i].initial.path = path;
            read_scalar(loader, unwrap(loader, item, path, NULL), (Location){.path = path}, PLACE_INITIAL,
                        &model->state[i].initial.node);
        }
    }
    for (int x = 0; x < model->states && model->distribution; x++)
        if (!field_given(model->state[x].initial) && (loader->has_horizon || field_given(model->survival)))
            loader_mistake(loader, loader_path(loader, "initial", model->state[x].name), "required, but missing: %s",
                           loader->has_horizon
                               ? "with a horizon, the distribution needs each state's value at t = 0"
                               : "with \"survival\", the distribution needs each state's value for entrants");
}

static void read_unknown(Loader *loader, const cJSON *item, const char *path, int parameter) {
    Model *model = loader->model;
    for (int u = 0; u < model->unknowns; u++)
        if (model->unknown[u].parameter == parameter) {
            loader_mistake(loader, path, "duplicate key; keep one");
            return;
        }
    Unknown *unknown = &model->unknown[model->unknowns++];
    unknown->parameter = parameter;
    if (!check_object(loader, item, path, UNKNOWN_KEYS))
        return;
    read_text_key(loader, item, path, "description");
    unknown->calibrated = read_switch(loader, item, path, "calibrate");
    if (require_key(loader, item, path, "min"))
        read_field_key(loader, item, path, "min", PLACE_FIXED, &unknown->min);
    if (require_key(loader, item, path, "max"))
        read_field_key(loader, item, path, "max", PLACE_FIXED, &unknown->max);
    if (require_key(loader, item, path, "zero"))
        read_field_key(loader, item, path, "zero", PLACE_ZERO, &unknown->zero);
}

static void read_equilibrium(Loader *loader, const cJSON *root) {
    const cJSON *item = section(loader, root, "equilibrium");
    if (members(item) > MAX_UNKNOWNS)
        loader_mistake(loader, "equilibrium", "has %d unknowns; the limit is %d", members(item), MAX_UNKNOWNS);
    for (; item && loader->model->unknowns < MAX_UNKNOWNS; item = item->next) {
        const char *path = loader_path(loader, "equilibrium", item->string);
        int parameter = find_owner(loader, item->string, path, KIND_PARAMETER);
        if (parameter >= 0)
            read_unknown(loader, item, path, parameter);
    }
}

/* An object may give other names and leave `value` out. A value of 0 would stay 0 under most objectives. */
static void read_terminal_value(Loader *loader, const cJSON *root) {
    Model *model = loader->model;
    const cJSON *item = json_keyword(root, "terminal");
    bool names = false;
    for (const cJSON *key = cJSON_IsObject(item) ? item->child : NULL; key; key = key->next)
        names |= find_symbol(loader, key->string, strcspn(key->string, "'")) != NULL;
    if (!names && cJSON_IsObject(item) && item->child && !json_keyword(item, "value") && !json_keyword(item, "file") &&
        keys_find(WRAPPER_KEYS, item->child->string) < 0)
        loader_mistake(loader, loader_path(loader, "terminal", item->child->string),
                       "is no name in the model, and \"value\" is missing");
    else if (item && (!names || json_keyword(item, "value")))
        read_field_key(loader, root, "", "terminal", PLACE_TERMINAL, &model->terminal);
    else if ((model->free_start = model->has_objective && !loader->has_horizon))
        model->terminal = (Field){graph_number(&model->graph, 1), "terminal"};
}

static void read_periods(Loader *loader, const cJSON *root) {
    Model *model = loader->model;
    read_field_key(loader, root, "", "survival", PLACE_OUTCOME, &model->survival);
    read_initial(loader, root);
    read_field_key(loader, root, "", "horizon", PLACE_FIXED, &model->horizon);
    read_terminal_value(loader, root);
    if (loader->has_horizon)
        read_field_key(loader, root, "", "population", PLACE_BY_PERIOD, &model->population);
    else if (json_keyword(root, "population"))
        loader_mistake(loader, "population", "needs a \"horizon\"");
}

static void read_objective(Loader *loader, const cJSON *root) {
    Model *model = loader->model;
    const cJSON *feasible = json_keyword(root, "feasible");
    if (!cJSON_IsTrue(feasible) && !cJSON_IsTrue(json_keyword(feasible, "value"))) /* true is the default */
        read_field_key(loader, root, "", "feasible", PLACE_FEASIBLE, &model->feasible);
    if ((model->has_objective = json_keyword(root, "objective"))) {
        refuse_keys(loader, root, "", (const char *[]){"reward", "discount", NULL}, "objective");
        read_field_key(loader, root, "", "objective", PLACE_FEASIBLE, &model->reward);
        model->discount = (Field){graph_number(&model->graph, 0), "discount"};
        return;
    }
    if (require_key(loader, root, "", "reward"))
        read_field_key(loader, root, "", "reward", PLACE_REWARD, &model->reward);
    if (require_key(loader, root, "", "discount"))
        read_field_key(loader, root, "", "discount", PLACE_LAW, &model->discount);
}

/* A list that stands without an index anywhere, or nowhere at all, gives one number a period. */
static void check_lists(Loader *loader) {
    for (int i = 0; i < loader_symbols(loader); i++) {
        const Symbol *symbol = loader_symbol(loader, i);
        Parameter *parameter = symbol->kind == KIND_PARAMETER ? &loader->model->parameter[symbol->index] : NULL;
        if (!parameter || !parameter->profile.path)
            continue;
        parameter->indexed = (symbol->indexed || parameter->columns) && !symbol->bare;
        if (parameter->columns && symbol->bare)
            loader_mistake(loader, symbol->path,
                           "is a list of lists, so it needs two indices wherever it is used, as in %s[i][j]",
                           parameter->name);
        else if (!parameter->indexed && !loader->has_horizon)
            loader_mistake(loader, symbol->path,
                           "a list gives one number a period, so it needs a \"horizon\"; or else index it, as in %s[i]",
                           parameter->name);
        parameter->indexed |=
            !loader->has_horizon || parameter->columns; /* so that no other mistake follows from these */
    }
}

static void check_unknowns(Loader *loader) {
    const Model *model = loader->model;
    for (int u = 0; u < model->unknowns; u++) {
        const Parameter *parameter = &model->parameter[model->unknown[u].parameter];
        if (field_uses(model, parameter->field) & USES_PERIOD)
            loader_mistake(loader, loader_path(loader, "equilibrium", parameter->name),
                           "an unknown is one number, but this parameter %s",
                           parameter->indexed ? "is a list" : "varies by period");
    }
}

/* A statistic in a condition alone does not ask for the distribution in time for `initial` to be required. */
static void check_statistics(Loader *loader) {
    const Model *model = loader->model;
    for (int u = 0; u < model->unknowns && !model->distribution; u++)
        if (field_uses(model, model->unknown[u].zero) & USES_AGGREGATE)
            loader_mistake(
                loader, model->unknown[u].zero.path,
                "takes a statistic, but the model has no distribution; name the statistic under \"moments\"");
}

/* One that uses tomorrow's shocks has no value at a state, and serves only the expressions that name it. */
static void drop_uncertain_definitions(Model *model) {
    int kept = 0;
    for (int d = 0; d < model->definitions; d++)
        if (!(field_uses(model, model->definition[d].field) & USES_AHEAD))
            model->definition[kept++] = model->definition[d];
    model->definitions = kept;
}

/* A state that costs nothing to move is more often a missing prime than a model. */
static void warn_of_free_states(const Loader *loader) {
    const Model *model = loader->model;
    Uses uses =
        field_uses(model, model->reward) | field_uses(model, model->feasible) | field_uses(model, model->discount);
    for (int h = 0; h < model->choices; h++)
        uses |= field_uses(model, model->choice[h].min) | field_uses(model, model->choice[h].max);
    for (int x = 0; x < model->states; x++) {
        const Law *law = &model->state[x].law;
        uses |= list_uses(model, &law->values) | list_uses(model, &law->weights) |
                (model->state[x].continuous ? 0 : field_uses(model, law->value));
    }
    for (const Grid *state = model->state; state < model->state + model->states; state++)
        if (state->continuous && !(uses & (USES_CONTROL(state->control) | USES_EXPECTATION)))
            log_warning(
                loader->log,
                "%s: states.%s: is chosen at no cost, since the reward and the constraints never hold %s'; is a "
                "prime missing?",
                model->source, state->name, state->name);
}

Status read_model_file(Loader *loader, const cJSON *root) {
    Model *model = loader->model;
    const cJSON *states = json_keyword(root, "states");
    loader->has_horizon = json_keyword(root, "horizon");
    model->has_initial = json_keyword(root, "initial");
    model->distribution |= json_keyword(root, "aggregates") || json_keyword(root, "moments");
    check_object(loader, root, "", MODEL_KEYS);
    if (require_key(loader, root, "", "states") && cJSON_IsObject(states) && !states->child)
        loader_mistake(loader, "states", "is empty, but a model needs at least one state");
    TRY(read_parameters(loader, root));
    read_axes(loader, root, "shocks", KIND_SHOCK, &model->shocks);
    read_axes(loader, root, "states", KIND_STATE, &model->states);
    read_axes(loader, root, "choices", KIND_CHOICE, &model->choices);
    TRY(read_formulas(loader, root, "define", KIND_DEFINITION, &model->definition, &model->definitions));
    TRY(read_formulas(loader, root, "aggregates", KIND_AGGREGATE, &model->aggregate, &model->aggregates));
    TRY(read_formulas(loader, root, "moments", KIND_MOMENT, &model->moment, &model->moments));
    read_objective(loader, root);
    read_periods(loader, root);
    read_equilibrium(loader, root);
    TRY(read_path(loader, root));
    if (loader->estimates)
        TRY(read_estimation(loader, root));
    read_field_key(loader, root, "", "tol", PLACE_FIXED, &model->tol);
    check_datasets(loader);
    classify_shocks(loader);
    TRY(loader_link(loader));
    TRY(read_expectations(loader, json_keyword(root, "terminal")));
    drop_uncertain_definitions(model);
    check_limits(loader);
    check_lists(loader);
    check_unknowns(loader);
    check_changes(loader);
    check_estimated(loader);
    check_statistics(loader);
    if (!loader->mistaken && !loader_failed(loader))
        warn_of_free_states(loader);
    return OK;
}
