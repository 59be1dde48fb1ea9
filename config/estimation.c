/* The "estimate" and "targets" of a model file. */
#include "config/loader.h"

#include <string.h>

static void read_estimated(Loader *loader, const cJSON *item) {
    Model *model = loader->model;
    const char *path = loader_path(loader, "estimate", item->string);
    int parameter = find_owner(loader, item->string, path, KIND_PARAMETER);
    for (int e = 0; e < model->estimates; e++)
        if (model->estimated[e].parameter == parameter) {
            loader_mistake(loader, path, "duplicate key; keep one");
            return;
        }
    if (parameter < 0 || !check_object(loader, item, path, ESTIMATED_KEYS))
        return;
    Estimated *estimated = &model->estimated[model->estimates++];
    estimated->parameter = parameter;
    read_text_key(loader, item, path, "description");
    if (require_key(loader, item, path, "min"))
        read_field_key(loader, item, path, "min", PLACE_FIXED, &estimated->min);
    if (require_key(loader, item, path, "max"))
        read_field_key(loader, item, path, "max", PLACE_FIXED, &estimated->max);
}

/* A target's two parts. Each is a number or a list; `se` may be NULL. */
typedef struct {
    const cJSON *value, *se;
    const char *value_path, *se_path;
} Parts;

static Parts parts_of(Loader *loader, const cJSON *item, const char *path) {
    if (!cJSON_IsObject(item))
        return (Parts){item, .value_path = path};
    Parts parts = {.value_path = loader_path(loader, path, "value"), .se_path = loader_path(loader, path, "se")};
    check_object(loader, item, path, TARGET_KEYS);
    read_text_key(loader, item, path, "description");
    if (require_key(loader, item, path, "value"))
        parts.value = unwrap(loader, json_keyword(item, "value"), parts.value_path, NULL);
    parts.se = unwrap(loader, json_keyword(item, "se"), parts.se_path, NULL);
    return parts;
}

static void read_part(Loader *loader, const cJSON *item, const char *path, int age, Field *field) {
    field->path = age == ALL_AGES ? path : arena_printf(&loader->model->arena, "%s at t = %d", path, age);
    loader->failed |= !field->path;
    field->path = field->path ? field->path : path;
    read_scalar(loader, unwrap(loader, item, field->path, NULL), (Location){.path = field->path}, PLACE_FIXED,
                &field->node);
}

/* Past the limit they are only counted. */
static void add_target(Loader *loader, Datum target, Parts parts, int64_t *count) {
    Model *model = loader->model;
    if (cJSON_IsNull(parts.value) || ++*count > MOST_TARGETS)
        return;
    Datum *own = &model->target[model->targets++];
    *own = target;
    read_part(loader, parts.value, parts.value_path, target.age, &own->value);
    if (parts.se)
        read_part(loader, parts.se, parts.se_path, target.age, &own->se);
}

/* A list of one serves for a number, since a table gives nothing else. */
static void read_numbers(Loader *loader, Datum target, Parts parts, int64_t *count) {
    bool listed = cJSON_IsArray(parts.value), each = parts.se && cJSON_IsArray(parts.se);
    bool ages = listed && loader->has_horizon && !target.is_moment;
    int length = listed ? cJSON_GetArraySize(parts.value) : 1;
    if (length != 1 && !ages) {
        loader_mistake(loader, parts.value_path,
                       "must be one number; only an aggregate with a \"horizon\" takes a list");
        return;
    }
    if (each && cJSON_GetArraySize(parts.se) < length) {
        loader_mistake(loader, parts.se_path, "has %d entries, but \"value\" has %d", cJSON_GetArraySize(parts.se),
                       length);
        return;
    }
    parts.value = listed ? parts.value->child : parts.value, parts.se = each ? parts.se->child : parts.se;
    for (int age = 0; age < length;
         age++, parts.value = parts.value->next, parts.se = each ? parts.se->next : parts.se) {
        target.age = ages ? age : ALL_AGES;
        add_target(loader, target, parts, count);
    }
}

static void read_target(Loader *loader, const cJSON *item, bool *named, int64_t *count) {
    const char *path = loader_path(loader, "targets", item->string);
    const Symbol *symbol = find_symbol(loader, item->string, strlen(item->string));
    if (!symbol || (symbol->kind != KIND_MOMENT && symbol->kind != KIND_AGGREGATE)) {
        Nearest nearest = {.text = item->string, .length = strlen(item->string)};
        if (!symbol && loader_is_heard(loader))
            offer_symbols(loader, 1U << KIND_MOMENT | 1U << KIND_AGGREGATE, &nearest);
        loader_mistake(loader, path, "must name a moment or an aggregate, but %s%s%s",
                       symbol ? "names " : "there is none of this name", symbol ? kind_name(symbol->kind) : "",
                       nearest_suggestion(&nearest).s);
        return;
    }
    if (named[symbol - loader_symbol(loader, 0)])
        loader_mistake(loader, path, "duplicate key; keep one");
    named[symbol - loader_symbol(loader, 0)] = true;
    Parts parts = parts_of(loader, item, path);
    if (parts.value)
        read_numbers(loader, (Datum){symbol->kind == KIND_MOMENT, .index = symbol->index}, parts, count);
}

Status read_estimation(Loader *loader, const cJSON *root) {
    Model *model = loader->model;
    int free = cJSON_GetArraySize(json_keyword(root, "estimate"));
    int64_t count = 0;
    bool *named;
    NEW(&model->arena, model->target, MOST_TARGETS, loader->log);
    NEW(&model->arena, named, loader_symbols(loader), loader->log);
    if (free > MOST_ESTIMATED)
        loader_mistake(loader, "estimate", "has %d parameters; the limit is %d", free, MOST_ESTIMATED);
    for (const cJSON *item = section(loader, root, "estimate"); item && free <= MOST_ESTIMATED; item = item->next)
        read_estimated(loader, item);
    for (const cJSON *item = section(loader, root, "targets"); item; item = item->next)
        read_target(loader, item, named, &count);
    if (count > MOST_TARGETS)
        loader_mistake(loader, "targets", "has %s numbers; the limit is %s", word_count((double)count).s,
                       word_count(MOST_TARGETS).s);
    bool mistaken = loader->mistaken;
    if (!model->estimates && !mistaken)
        loader_mistake(loader, "estimate",
                       "required%s: the parameters to estimate, as in {\"beta\": {\"min\": 0.9, \"max\": 0.99}}",
                       json_keyword(root, "estimate") ? ", but it is empty, or --fix holds them all" : "");
    if (!count && !mistaken)
        loader_mistake(loader, "targets",
                       "required%s: the moments or aggregates to match, as in {\"A\": {\"value\": 3, \"se\": 0.1}}",
                       json_keyword(root, "targets") ? ", but it has no number" : "");
    return OK;
}

void check_estimated(Loader *loader) {
    const Model *model = loader->model;
    for (const Estimated *estimated = model->estimated; estimated < model->estimated + model->estimates; estimated++) {
        const Parameter *parameter = &model->parameter[estimated->parameter];
        const char *fault = parameter->profile.path || field_uses(model, parameter->field) & USES_PERIOD
                                ? "is not one number; write it in terms of parameters that are, and estimate those"
                            : !strcmp(parameter->name, "fit") ? "clashes with info_tried_fit in the result; rename it"
                                                              : NULL;
        for (int u = 0; u < model->unknowns; u++)
            if (model->unknown[u].parameter == estimated->parameter)
                fault =
                    "is an unknown of the equilibrium, which is solved for at each point; take it out of one of the "
                    "two, as --fix does";
        if (fault)
            loader_mistake(loader, loader_path(loader, "estimate", parameter->name), "%s", fault);
    }
}
