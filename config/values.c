/* What stands after a key: a number, an expression, a list, a matrix or text, any of them wrapped. */
#include "config/loader.h"

#include <stdlib.h>

const cJSON *unwrap(Loader *loader, const cJSON *item, const char *path, const char **description) {
    if (!cJSON_IsObject(item))
        return item;
    if (!json_keyword(item, "value") && (json_keyword(item, "file") || json_keyword(item, "weights"))) {
        loader_mistake(loader, path, "%s",
                       json_keyword(item, "file")
                           ? "cannot come from a table; make the list a parameter, and use that here"
                           : "cannot be a draw, as only a state's \"next\" can; use a shock here");
        return NULL;
    }
    check_object(loader, item, path, WRAPPER_KEYS);
    const cJSON *words = json_keyword(item, "description");
    if (words && !cJSON_IsString(words) && !cJSON_IsNull(words))
        loader_mistype(loader, (Location){.path = loader_path(loader, path, "description")}, words, "text in quotes");
    else if (words && cJSON_IsString(words) && description)
        *description = loader_copy(loader, words->valuestring);
    return require_key(loader, item, path, "value") ? json_keyword(item, "value") : NULL;
}

void defer_expression(Loader *loader, const char *text, Location location, Place place, int *node) {
    Pending pending = {text, location, place, node};
    text_append(&loader->pending, (const char *)&pending, sizeof pending);
}

/* A number in quotes is read as a bare one is, so that a matrix of them stays out of the graph. */
static bool is_literal(const cJSON *item, double *number) {
    *number = NAN;
    if (cJSON_IsNumber(item)) {
        *number = item->valuedouble;
    } else if (item && cJSON_IsString(item)) {
        const char *digits = item->valuestring + (*item->valuestring == '-');
        if (*digits && !digits[literal_length(digits)])
            *number = strtod(item->valuestring, NULL);
    }
    return isfinite(*number);
}

void read_scalar(Loader *loader, const cJSON *item, Location location, Place place, int *node) {
    double number;
    if (item && is_literal(item, &number)) {
        *node = graph_number(&loader->model->graph, number);
    } else if (item && cJSON_IsString(item)) {
        defer_expression(loader, item->valuestring, location, place, node);
    } else {
        if (item)
            loader_mistype(loader, location, item,
                           cJSON_IsNumber(item) ? "a finite number" : "a number, or an expression in quotes");
        *node = loader_broken(loader);
    }
}

static void *new_items(Loader *loader, int64_t count, size_t size) {
    void *items = loader->failed ? NULL : arena_alloc(&loader->model->arena, count, size);
    loader->failed |= !items;
    return items;
}

/* Reads the entries of `array` into the list, from entry `at` on. */
static void read_entries(Loader *loader, const cJSON *array, int row, Place place, List *list, int64_t at) {
    Location location = {list->path, row, 1};
    for (const cJSON *item = array->child; item; item = item->next, at++, location.column++) {
        const cJSON *entry = unwrap(loader, item, list->path, NULL);
        if (entry && is_literal(entry, &list->number[at]))
            continue;
        if (!list->node) {
            list->node = new_items(loader, list->count, sizeof *list->node);
            if (!list->node)
                return;
            for (int64_t i = 0; i < list->count; i++)
                list->node[i] = NO_NODE;
        }
        read_scalar(loader, entry, location, place, &list->node[at]);
    }
}

static bool is_list(Loader *loader, const cJSON *item, Location location, const char *wanted) {
    bool sound = item && cJSON_IsArray(item) && item->child;
    if (item && !sound)
        loader_mistype(loader, location, item, wanted);
    return sound;
}

static bool start_list(Loader *loader, int64_t count, List *list) {
    list->number = new_items(loader, count, sizeof *list->number);
    list->count = list->number ? count : 0;
    return list->number;
}

void read_list(Loader *loader, const cJSON *item, const char *path, Place place, List *list) {
    list->path = path;
    if (is_list(loader, item, (Location){.path = path}, "a list of one or more numbers") &&
        start_list(loader, cJSON_GetArraySize(item), list))
        read_entries(loader, item, 0, place, list, 0);
}

static bool is_square(Loader *loader, const cJSON *matrix, const char *path, int64_t n) {
    if (!is_list(loader, matrix, (Location){.path = path}, "a list of rows, [[...], [...]]"))
        return false;
    int row = 0, wrong = 0;
    for (const cJSON *item = matrix->child; item && wrong < 5; item = item->next) {
        const cJSON *entries = unwrap(loader, item, path, NULL);
        if (!is_list(loader, entries, (Location){path, ++row, 0}, "a list of probabilities; write [[...], [...]]"))
            return false;
        int count = cJSON_GetArraySize(entries);
        if (count != n)
            loader_mistake(loader, path, "row %d has %d entries, but needs %lld: one for each of the values", row,
                           count, (long long)n);
        wrong += count != n;
    }
    int rows = cJSON_GetArraySize(matrix);
    if (rows != n)
        loader_mistake(loader, path, "has %d rows, but needs %lld: one for each of the values", rows, (long long)n);
    return rows == n && !wrong;
}

const cJSON *row_of(const cJSON *item) { return json_keyword(item, "value") ? json_keyword(item, "value") : item; }

void read_rows(Loader *loader, const cJSON *item, const char *path, List *list, int64_t *columns) {
    int64_t n = cJSON_GetArraySize(row_of(item->child));
    int row = 0;
    list->path = path;
    for (const cJSON *wrapped = item->child; wrapped; wrapped = wrapped->next) {
        const cJSON *entries = row_of(wrapped);
        if (!is_list(loader, entries, (Location){path, ++row, 0}, "a list of one or more numbers, like the first row"))
            return;
        if (cJSON_GetArraySize(entries) != n) {
            loader_mistake(loader, path, "row %d has %d entries, but the first has %lld", row,
                           cJSON_GetArraySize(entries), (long long)n);
            return;
        }
    }
    if (!start_list(loader, row * n, list))
        return;
    *columns = n, row = 0;
    for (const cJSON *entries = item->child; entries; entries = entries->next, row++)
        read_entries(loader, row_of(entries), row + 1, PLACE_FIXED, list, row * n);
}

void read_matrix_key(Loader *loader, const cJSON *object, const char *path, const char *key, int64_t n, List *list) {
    const cJSON *matrix = json_keyword(object, key);
    if (!matrix)
        return;
    list->path = loader_path(loader, path, key);
    matrix = unwrap(loader, matrix, list->path, NULL);
    if (!matrix || !is_square(loader, matrix, list->path, n) || !start_list(loader, n * n, list))
        return;
    int row = 0;
    for (const cJSON *item = matrix->child; item; item = item->next, row++)
        read_entries(loader, row_of(item), row + 1, PLACE_BY_PERIOD, list, row * n);
}

void read_list_key(Loader *loader, const cJSON *object, const char *path, const char *key, Place place, List *list) {
    const cJSON *item = json_keyword(object, key);
    if (!item)
        return;
    path = loader_path(loader, path, key);
    read_list(loader, unwrap(loader, item, path, NULL), path, place, list);
}

void read_field_key(Loader *loader, const cJSON *object, const char *path, const char *key, Place place, Field *field) {
    const cJSON *item = json_keyword(object, key);
    if (!item)
        return;
    field->path = loader_path(loader, path, key);
    read_scalar(loader, unwrap(loader, item, field->path, NULL), (Location){.path = field->path}, place, &field->node);
}

const char *read_text_key(Loader *loader, const cJSON *object, const char *path, const char *key) {
    const cJSON *item = json_keyword(object, key);
    if (!item)
        return NULL;
    path = loader_path(loader, path, key);
    item = unwrap(loader, item, path, NULL);
    if (item && cJSON_IsString(item))
        return loader_copy(loader, item->valuestring);
    if (item && !cJSON_IsNull(item))
        loader_mistype(loader, (Location){.path = path}, item, "text in quotes");
    return NULL;
}
