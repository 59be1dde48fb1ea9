/* Overrides are written into the parsed file, so that printing it gives the model that was solved. */
#include "config/document.h"
#include "config/keys.h"
#include "config/normal.h"
#include "config/number.h"
#include "solver/expr/parse.h"
#include "solver/expr/spelling.h"

#include <string.h>

/* Where an override goes. `item` is NULL if the file leaves the key out. */
typedef struct {
    cJSON *parent, *item;
    const char *key;
} Destination;

static Status refuse_name(const Config *config, const char *verb, Span name, Log *log) {
    Nearest nearest = {.text = name.text, .length = name.length};
    const cJSON *parameters = json_keyword(config->root, "parameters");
    if (is_growth_file(config->root))
        for (int p = 0; p < GROWTH_PARAMETERS; p++)
            nearest_offer(&nearest, GROWTH_KEYS[p]);
    else if (cJSON_IsObject(parameters))
        for (const cJSON *item = parameters->child; item; item = item->next)
            nearest_offer(&nearest, item->string);
    nearest_offer(&nearest, "tol");
    return FAIL(log, BAD_INPUT, "%s: cannot %s \"%s\": there is no such parameter%s", config->source, verb,
                excerpt(name.text, name.length).s, nearest_suggestion(&nearest).s);
}

static cJSON *find_member(const cJSON *object, Span name) {
    cJSON *item = object && cJSON_IsObject(object) ? object->child : NULL;
    while (item && !same_name(item->string, name.text, name.length))
        item = item->next;
    return item;
}

static cJSON *find_parameter(const Config *config, Span name) {
    return is_growth_file(config->root) ? NULL : find_member(json_keyword(config->root, "parameters"), name);
}

static Status find_target(const Config *config, Span name, Destination *target, Log *log) {
    bool growth = is_growth_file(config->root);
    cJSON *item = find_parameter(config, name);
    if (item) {
        *target = (Destination){json_keyword(config->root, "parameters"), item, item->string};
        if (strcmp(item->string, "tol") != 0)
            return OK;
        return FAIL(log, BAD_INPUT,
                    "%s: cannot set \"tol\": it is ambiguous, being both a parameter and the solver's tolerance; "
                    "rename the parameter",
                    config->source);
    }
    const char *key = spells(name.text, name.length, "tol") ? "tol" : NULL;
    for (int p = 0; growth && p < GROWTH_PARAMETERS; p++)
        key = spells(name.text, name.length, GROWTH_KEYS[p]) ? GROWTH_KEYS[p] : key;
    if (!key)
        return refuse_name(config, "set", name, log);
    *target = (Destination){config->root, json_keyword(config->root, key), key};
    return OK;
}

static int any_name(void *graph, const Token *name, Text *cause) {
    (void)name, (void)cause;
    return graph_number(graph, 0);
}

static int any_list(void *graph, const Token *name, int indices, Text *cause) {
    (void)graph, (void)name, (void)indices, (void)cause;
    return 0;
}

/* The reader of files takes it as the one member of an object. */
static Status new_list(Span text, const char *where, Arena *arena, cJSON **value, Log *log) {
    const char *json = arena_printf(arena, "{\"list\": %.*s}", (int)text.length, text.text);
    Log detail = {0};
    cJSON *root = NULL;
    Status status = json ? json_parse(json, where, &root, &detail) : MACHINE_FAULT;
    log_free(&detail);
    if (status == MACHINE_FAULT)
        return OUT_OF_MEMORY(log);
    bool alone = status == OK && !root->child->next;
    *value = alone ? cJSON_DetachItemViaPointer(root, root->child) : NULL;
    cJSON_Delete(status == OK ? root : NULL);
    return alone ? OK
                 : FAIL(log, BAD_INPUT, "%s: %s is no list; write it as [1, 2.5], with any expression in double quotes",
                        where, excerpt(text.text, text.length).s);
}

/* Names are looked up with the rest of the file. A mistake of syntax is clearer if reported now. */
static Status new_expression(Span text, const char *where, Arena *arena, cJSON **value, Log *log) {
    Graph graph = {0};
    Scope scope = {&graph,
                   any_name,
                   &graph,
                   "this may use only parameters",
                   .shifts = true,
                   .where = where,
                   .find_list = any_list};
    const char *copy = arena_copy(arena, text.text, text.length);
    int node;
    Status status = copy ? parse_expression(copy, &scope, &node, log) : OUT_OF_MEMORY(log);
    graph_free(&graph);
    *value = status == OK ? cJSON_CreateString(copy) : NULL;
    if (*value && !normalise(&(*value)->valuestring)) {
        cJSON_Delete(*value);
        return OUT_OF_MEMORY(log);
    }
    return status;
}

static Status new_value(const Config *config, const char *key, Span text, Arena *arena, cJSON **value, Log *log) {
    const char *where = arena_printf(arena, "%s: setting %s", config->source, excerpt_string(key).s);
    if (!where)
        return OUT_OF_MEMORY(log);
    Typed typed = number_read(text);
    Excerpt shown = excerpt(text.text, text.length);
    if (!text.length)
        return FAIL(log, BAD_INPUT, "%s: the value %s", where, typed.flaw);
    if (*text.text == '[')
        return new_list(text, where, arena, value, log);
    if (typed.flaw)
        return new_expression(text, where, arena, value, log);
    if (typed.mark == ',' && typed.may_group)
        return FAIL(log, BAD_INPUT, "%s: %s is ambiguous; write it with a decimal point, or without the comma", where,
                    shown.s);
    if (typed.mark == ',') /* it may have been meant as a list */
        log_warning(log, "%s: %s is read as the one number %s", where, shown.s, word_number(typed.value).s);
    *value = cJSON_CreateNumber(typed.value);
    return OK;
}

/* Takes `value` over. A wrapper keeps its description. */
static Status store(Destination target, cJSON *value, Log *log) {
    cJSON *wrapped = json_keyword(target.item, "value");
    if (wrapped)
        target = (Destination){target.item, wrapped, "value"};
    if (value && target.item) {
        cJSON_free(value->string);
        value->string = target.item->string;
        target.item->string = NULL;
        cJSON_ReplaceItemViaPointer(target.parent, target.item, value);
    } else if (!value || !cJSON_AddItemToObject(target.parent, target.key, value)) {
        cJSON_Delete(value);
        return OUT_OF_MEMORY(log);
    }
    return OK;
}

Status config_store(cJSON *object, const char *key, cJSON *value, Log *log) {
    return store((Destination){object, json_keyword(object, key), key}, value, log);
}

static cJSON *find_unknown(const Config *config, const char *key) {
    cJSON *unknowns = is_growth_file(config->root) ? NULL : json_keyword(config->root, "equilibrium");
    return cJSON_IsObject(unknowns) ? cJSON_GetObjectItemCaseSensitive(unknowns, key) : NULL;
}

static bool stop_estimating(Config *config, Span name) {
    cJSON *estimate = json_keyword(config->root, "estimate");
    cJSON *item = find_member(estimate, name);
    if (!item || find_member(json_keyword(config->root, "equilibrium"), name))
        return false;
    cJSON_Delete(cJSON_DetachItemViaPointer(estimate, item));
    return true;
}

Status config_note_found(Config *config, const char *name, double value, Log *log) {
    config->found = config->found ? config->found : cJSON_CreateObject();
    return cJSON_AddNumberToObject(config->found, name, value) ? OK : OUT_OF_MEMORY(log);
}

Status config_fix(Config *config, const char *name, Log *log) {
    Span wanted = span_trim((Span){name, strlen(name)});
    if (stop_estimating(config, wanted))
        return OK;
    NormalBuffer buffer;
    wanted.text = normal_name(wanted.text, &wanted.length, &buffer);
    cJSON *unknowns = is_growth_file(config->root) ? NULL : json_keyword(config->root, "equilibrium");
    Nearest nearest = {.text = wanted.text, .length = wanted.length};
    for (cJSON *item = unknowns && cJSON_IsObject(unknowns) ? unknowns->child : NULL; item; item = item->next) {
        if (strncmp(item->string, wanted.text, wanted.length) != 0 || item->string[wanted.length]) {
            nearest_offer(&nearest, item->string);
            continue;
        }
        cJSON_Delete(cJSON_DetachItemViaPointer(unknowns, item));
        if (!unknowns->child)
            cJSON_Delete(cJSON_DetachItemViaPointer(config->root, unknowns));
        const cJSON *found = find_member(config->found, wanted);
        return found ? config_set(config, name, word_number(found->valuedouble).s, log) : OK;
    }
    return FAIL(log, BAD_INPUT, "%s: cannot fix \"%s\": the equilibrium has no such unknown%s", config->source,
                excerpt(wanted.text, wanted.length).s, nearest_suggestion(&nearest).s);
}

Status config_set(Config *config, const char *name, const char *value, Log *log) {
    Destination target = {0};
    TRY(find_target(config, span_trim((Span){name, strlen(name)}), &target, log));
    Arena arena = {0};
    cJSON *item = NULL;
    Status status = new_value(config, target.key, span_trim((Span){value, strlen(value)}), &arena, &item, log);
    arena_free(&arena);
    if (status == OK && find_unknown(config, target.key))
        log_warning(log,
                    "%s: %s is an unknown of the equilibrium, so setting it gives only the start of the search; "
                    "to hold it there, add --fix %s",
                    config->source, excerpt_string(target.key).s, excerpt_string(target.key).s);
    if (status == OK)
        cJSON_DeleteItemFromObjectCaseSensitive(config->found, target.key);
    return status == OK ? store(target, item, log) : status;
}

/* Makes it if it is absent. */
static Status find_object(const Config *config, cJSON *parent, const char *key, cJSON **object, Log *log) {
    if (is_growth_file(config->root))
        return FAIL(log, BAD_INPUT,
                    "%s: a growth file has no path; `bellman init growth` gives that model as a model file",
                    config->source);
    if (!(*object = json_keyword(parent, key)) && !(*object = cJSON_AddObjectToObject(parent, key)))
        return OUT_OF_MEMORY(log);
    return cJSON_IsObject(*object) ? OK : FAIL(log, BAD_INPUT, "%s: %s: must be an object, {...}", config->source, key);
}

Status config_set_periods(Config *config, int64_t periods, Log *log) {
    cJSON *path;
    TRY(find_object(config, config->root, "path", &path, log));
    return config_store(path, "periods", cJSON_CreateNumber((double)periods), log);
}

Status config_change(Config *config, const char *name, const char *value, Log *log) {
    Span wanted = span_trim((Span){name, strlen(name)});
    const cJSON *parameter = find_parameter(config, wanted);
    cJSON *path, *changes, *item = NULL;
    TRY(find_object(config, config->root, "path", &path, log));
    if (!parameter)
        return refuse_name(config, "change", wanted, log);
    if (!config->changed)
        cJSON_DeleteItemFromObject(path, "change");
    config->changed = true;
    TRY(find_object(config, path, "change", &changes, log));
    Arena arena = {0};
    Status status = new_value(config, parameter->string, span_trim((Span){value, strlen(value)}), &arena, &item, log);
    arena_free(&arena);
    TRY(status);
    return store(
        (Destination){changes, cJSON_GetObjectItemCaseSensitive(changes, parameter->string), parameter->string}, item,
        log);
}
