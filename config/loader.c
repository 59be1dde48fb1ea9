#include "config/loader.h"

#include <math.h>
#include <string.h>

enum { MOST_SEARCHES = 100 };

bool loader_failed(const Loader *loader) {
    return loader->failed || loader->names.failed || loader->symbols.failed || loader->pending.failed ||
           loader->model->graph.failed || loader->log->errors.failed || loader->log->warnings.failed;
}

void loader_free(Loader *loader) {
    names_free(&loader->names);
    text_free(&loader->symbols);
    text_free(&loader->pending);
}

bool loader_is_heard(const Loader *loader) { return loader->log->error_count < MOST_SEARCHES; }

void loader_mistake(Loader *loader, const char *path, const char *format, ...) {
    Text cause = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&cause, format, arguments);
    va_end(arguments);
    log_error(loader->log, "%s: %s: %s", loader->model->source, path, text_string(&cause));
    loader->mistaken = true;
    loader->failed |= cause.failed;
    text_free(&cause);
}

void location_print(Location location, Text *text) {
    text_printf(text, "%s", location.path);
    if (location.row)
        text_printf(text, ", row %d", location.row);
    if (location.column)
        text_printf(text, ", entry %d", location.column);
}

static void describe(const cJSON *item, Text *text) {
    if (cJSON_IsString(item))
        text_printf(text, "the text \"%s\"", excerpt_string(item->valuestring).s);
    else if (cJSON_IsNumber(item))
        text_printf(text, "%s",
                    isfinite(item->valuedouble) ? word_number(item->valuedouble).s
                                                : "NaN, infinite or too large for a double");
    else if (cJSON_IsArray(item))
        text_printf(text, "%s list", item->child ? "a" : "an empty");
    else if (cJSON_IsObject(item))
        text_printf(text, "an object");
    else
        text_printf(text, "%s", cJSON_IsNull(item) ? "null" : cJSON_IsTrue(item) ? "true" : "false");
}

void loader_mistype(Loader *loader, Location location, const cJSON *item, const char *wanted) {
    if (loader->mistaken && loader->log->error_count > MOST_SEARCHES)
        return;
    Text path = {0}, found = {0};
    location_print(location, &path);
    describe(item, &found);
    loader_mistake(loader, text_string(&path), "must be %s, but is %s", wanted, text_string(&found));
    loader->failed |= path.failed || found.failed;
    text_free(&path);
    text_free(&found);
}

static const char *kept(Loader *loader, const char *copy) {
    loader->failed |= !copy;
    return copy ? copy : "";
}

const char *loader_copy(Loader *loader, const char *text) {
    return kept(loader, arena_copy(&loader->model->arena, text, strlen(text)));
}

const char *loader_path(Loader *loader, const char *parent, const char *key) {
    return kept(loader, arena_printf(&loader->model->arena, "%s%s%s", parent, *parent ? "." : "",
                                     *key ? excerpt_string(key).s : "\"\""));
}

int loader_broken(Loader *loader) { return graph_leaf(&loader->model->graph, OP_BROKEN, 0); }

static void unknown_key(Loader *loader, const cJSON *item, const char *path, const char *const *keys) {
    Nearest nearest = {.text = item->string, .length = strlen(item->string)};
    Text known = {0};
    for (int k = 0; keys[k] && *keys[k] != '$'; k++) {
        nearest_offer(&nearest, keys[k]);
        text_printf(&known, "%s%s", k ? ", " : "; the keys here are ", keys[k]);
    }
    bool misplaced = keys == MODEL_KEYS && cJSON_IsNumber(item);
    loader_mistake(loader, loader_path(loader, path, item->string), "unknown key%s",
                   nearest.best ? nearest_suggestion(&nearest).s
                   : misplaced  ? "; a model file keeps its parameters under \"parameters\""
                                : text_string(&known));
    loader->failed |= known.failed;
    text_free(&known);
}

bool check_object(Loader *loader, const cJSON *item, const char *path, const char *const *keys) {
    if (!cJSON_IsObject(item)) {
        loader_mistype(loader, (Location){.path = path}, item, "an object, {...}");
        return false;
    }
    const char *seen[MOST_KEYS] = {0};
    for (item = item->child; item && (!loader->mistaken || loader_is_heard(loader)); item = item->next) {
        int k = keys_find(keys, item->string);
        if (k >= 0 && seen[k])
            loader_mistake(loader, loader_path(loader, path, keys[k]), "duplicate key%s; keep one",
                           strcmp(seen[k], item->string) ? " (letter case does not tell keywords apart)" : "");
        else if (k >= 0)
            seen[k] = item->string;
        else if (keys != WRAPPER_KEYS) /* a wrapper's other keys are free text */
            unknown_key(loader, item, path, keys);
    }
    return true;
}

bool require_key(Loader *loader, const cJSON *object, const char *path, const char *key) {
    bool present = json_keyword(object, key);
    if (!present)
        loader_mistake(loader, loader_path(loader, path, key), "required, but missing");
    return present;
}
