/* One shock, state or choice of a model file. */
#include "config/loader.h"
#include "config/number.h"

#include <string.h>
#include <strings.h>

void refuse_keys(Loader *loader, const cJSON *object, const char *path, const char *const *keys, const char *rival) {
    for (; *keys; keys++)
        if (json_keyword(object, *keys))
            loader_mistake(loader, loader_path(loader, path, *keys), "cannot stand beside \"%s\"; keep one of them",
                           rival);
}

static void check_rivals(Loader *loader, const cJSON *object, const char *path, const char *one, const char *other,
                         bool required) {
    if (json_keyword(object, one))
        refuse_keys(loader, object, path, (const char *[]){other, NULL}, one);
    else if (required && !json_keyword(object, other))
        loader_mistake(loader, path, "needs \"%s\" or \"%s\"", one, other);
}

static void read_required(Loader *loader, const cJSON *object, const char *path, const char *key, Field *field) {
    if (require_key(loader, object, path, key))
        read_field_key(loader, object, path, key, PLACE_FIXED, field);
}

bool read_switch(Loader *loader, const cJSON *object, const char *path, const char *key) {
    const cJSON *item = json_keyword(object, key);
    if (!item)
        return false;
    path = loader_path(loader, path, key);
    item = unwrap(loader, item, path, NULL);
    const char *word = item && cJSON_IsString(item) ? item->valuestring : "";
    bool on = cJSON_IsTrue(item) || !strcasecmp(word, "true");
    if (item && !on && !cJSON_IsFalse(item) && strcasecmp(word, "false") != 0)
        loader_mistype(loader, (Location){.path = path}, item, "true or false");
    return on;
}

/* After a mistake it gives Rouwenhorst's, so that the ranges of the shock's numbers are still checked. */
Process read_process(Loader *loader, const cJSON *object, const char *path) {
    const char *choices = "\"normal\", \"rouwenhorst\" or \"tauchen\"";
    const cJSON *item = json_keyword(object, "process");
    if (!item)
        loader_mistake(loader, path, "needs \"process\" (%s), or else \"values\"", choices);
    path = loader_path(loader, path, "process");
    item = unwrap(loader, item, path, NULL);
    const char *text = item && cJSON_IsString(item) ? item->valuestring : "";
    Span name = span_trim((Span){text, strlen(text)});
    if (spells(name.text, name.length, "tauchen"))
        return PROCESS_TAUCHEN;
    if (spells(name.text, name.length, "normal"))
        return PROCESS_NORMAL;
    if (!item || spells(name.text, name.length, "rouwenhorst"))
        return PROCESS_ROUWENHORST;
    Nearest nearest = {.text = name.text, .length = name.length};
    nearest_offer(&nearest, "rouwenhorst");
    nearest_offer(&nearest, "tauchen");
    nearest_offer(&nearest, "normal");
    if (nearest.best)
        loader_mistake(loader, path, "unknown process \"%s\"%s", excerpt_string(text).s,
                       nearest_suggestion(&nearest).s);
    else
        loader_mistype(loader, (Location){.path = path}, item, choices);
    return PROCESS_ROUWENHORST;
}

static void read_normal(Loader *loader, const cJSON *object, const char *path, Shock *shock) {
    static const char *const others[] = {"rho", "sigma", "mu", "width", NULL};
    for (const char *const *key = others; *key; key++)
        if (json_keyword(object, *key))
            loader_mistake(loader, loader_path(loader, path, *key),
                           "belongs to an autoregression; independent normal draws take \"n\", \"mean\" and \"sd\"");
    read_required(loader, object, path, "sd", &shock->sd);
    read_field_key(loader, object, path, "mean", PLACE_FIXED, &shock->mean);
}

static void read_process_keys(Loader *loader, const cJSON *object, const char *path, Shock *shock) {
    shock->process = read_process(loader, object, path);
    refuse_keys(loader, object, path, (const char *[]){"transition", "weights", NULL}, "process");
    read_required(loader, object, path, "n", &shock->n);
    if (shock->process == PROCESS_NORMAL) {
        read_normal(loader, object, path, shock);
        return;
    }
    read_required(loader, object, path, "rho", &shock->rho);
    check_rivals(loader, object, path, "sigma", "sd", true);
    check_rivals(loader, object, path, "mu", "mean", false);
    read_field_key(loader, object, path, "sigma", PLACE_FIXED, &shock->sigma);
    read_field_key(loader, object, path, "sd", PLACE_FIXED, &shock->sd);
    read_field_key(loader, object, path, "mu", PLACE_FIXED, &shock->mu);
    read_field_key(loader, object, path, "mean", PLACE_FIXED, &shock->mean);
    read_field_key(loader, object, path, "width", PLACE_FIXED, &shock->width);
    if (shock->process == PROCESS_ROUWENHORST && field_given(shock->width) && !loader->mistaken)
        log_warning(loader->log, "%s: %s: has no effect on Rouwenhorst's method", loader->model->source,
                    shock->width.path);
}

static void read_explicit(Loader *loader, const cJSON *object, const char *path, Shock *shock) {
    static const char *const others[] = {"process", "n", "rho", "sigma", "sd", "mu", "mean", "width", NULL};
    if (require_key(loader, object, path, "values"))
        refuse_keys(loader, object, path, others, "values");
    check_rivals(loader, object, path, "transition", "weights", true);
    read_list_key(loader, object, path, "values", PLACE_FIXED, &shock->values);
    read_list_key(loader, object, path, "weights", PLACE_BY_PERIOD, &shock->weights);
    int64_t n = shock->values.count, weights = shock->weights.count;
    if (!n)
        return;
    read_matrix_key(loader, object, path, "transition", n, &shock->transition);
    if (weights && weights != n)
        loader_mistake(loader, shock->weights.path, "has %lld entries, but needs %lld: one for each of the values",
                       (long long)weights, (long long)n);
    if (shock->transition.count || weights == n)
        shock->process = PROCESS_EXPLICIT;
}

void read_shock(Loader *loader, const cJSON *item, const char *path, Shock *shock) {
    if (!check_object(loader, item, path, SHOCK_KEYS))
        return;
    shock->description = read_text_key(loader, item, path, "description");
    shock->exponentiate = read_switch(loader, item, path, "exp");
    bool has_probabilities = json_keyword(item, "transition") || json_keyword(item, "weights");
    if (json_keyword(item, "values") || (has_probabilities && !json_keyword(item, "process")))
        read_explicit(loader, item, path, shock);
    else
        read_process_keys(loader, item, path, shock);
}

void read_grid(Loader *loader, const cJSON *item, const char *path, int variable) {
    Grid *grid = (Grid *)model_grid(loader->model, variable);
    if (!cJSON_IsObject(item)) {
        loader_mistype(loader, (Location){.path = path}, item,
                       "an object with \"min\", \"max\" and \"n\", or with \"values\"");
        return;
    }
    if (variable >= CHOICE && json_keyword(item, "continuous"))
        loader_mistake(loader, loader_path(loader, path, "continuous"),
                       "is for states; a choice is continuous if it has only \"min\" and \"max\"");
    else
        check_object(loader, item, path, variable < CHOICE ? STATE_KEYS : GRID_KEYS);
    grid->description = read_text_key(loader, item, path, "description");
    read_field_key(loader, item, path, "taste", PLACE_FIXED, &grid->taste);
    if (variable >= CHOICE && read_continuous_choice(loader, item, path, variable - CHOICE))
        return;
    if (json_keyword(item, "values")) {
        refuse_keys(loader, item, path, (const char *[]){"min", "max", "n", "curvature", "point", NULL}, "values");
        read_list_key(loader, item, path, "values", PLACE_FIXED, &grid->values);
        return;
    }
    if (json_keyword(item, "point")) {
        refuse_keys(loader, item, path, (const char *[]){"min", "max", "curvature", NULL}, "point");
        read_required(loader, item, path, "n", &grid->n);
        read_field_key(loader, item, path, "point", PLACE_POINT, &grid->point);
        return;
    }
    read_required(loader, item, path, "min", &grid->min);
    read_required(loader, item, path, "max", &grid->max);
    read_required(loader, item, path, "n", &grid->n);
    read_field_key(loader, item, path, "curvature", PLACE_FIXED, &grid->curvature);
}
