#include "config/document.h"
#include "config/loader.h"
#include "config/source.h"
#include "solver/base/draft.h"
#include "solver/model/instance.h"

#include <stdlib.h>
#include <string.h>

/* Takes the root over. NULL stands for memory that ran out. */
static Status create(Config **config, cJSON *root, const char *source, Log *log) {
    size_t bytes = strlen(source) + 1;
    *config = root ? malloc(sizeof **config + bytes) : NULL;
    if (!*config) {
        cJSON_Delete(root);
        return OUT_OF_MEMORY(log);
    }
    **config = (Config){.root = root};
    memcpy((*config)->source, source, bytes);
    return OK;
}

static Status parse(Config **config, const Text *text, const char *source, const char *path, Log *log) {
    cJSON *root;
    TRY(json_parse(text_string(text), source, &root, log));
    TRY(create(config, root, source, log));
    Status status = config_inline_columns(*config, path, log);
    if (status != OK) {
        config_free(*config);
        *config = NULL;
    }
    return status;
}

Status config_read_file(Config **config, const char *path, Log *log) {
    Text text = {0};
    *config = NULL;
    Status status = source_read(path, &text, log);
    if (status == OK)
        status = parse(config, &text, path, path, log);
    text_free(&text);
    return status;
}

Status config_read_text(Config **config, const char *bytes, size_t length, const char *source, Log *log) {
    Text text = {0};
    *config = NULL;
    Status status = source_decode(bytes, length, source, &text, log);
    if (status == OK)
        status = parse(config, &text, source, "", log);
    text_free(&text);
    return status;
}

Status config_title(const char *json, const char *source, Text *title, Log *log) {
    cJSON *root;
    TRY(json_parse(json, source, &root, log));
    const char *name = cJSON_GetStringValue(json_keyword(root, "name"));
    text_printf(title, "%s", name ? name : "");
    cJSON_Delete(root);
    return OK;
}

Status config_copy(Config **copy, const Config *config, Log *log) {
    TRY(create(copy, cJSON_Duplicate(config->root, true), config->source, log));
    Config *own = *copy;
    own->found = cJSON_Duplicate(config->found, true), own->changed = config->changed;
    text_append(&own->tables, text_string(&config->tables), config->tables.length);
    text_printf(&own->targets.errors, "%s", log_errors(&config->targets));
    if (!own->found == !config->found && !own->tables.failed && !own->targets.errors.failed)
        return OK;
    config_free(own);
    *copy = NULL;
    return OUT_OF_MEMORY(log);
}

void config_free(Config *config) {
    if (!config)
        return;
    cJSON_Delete(config->root);
    cJSON_Delete(config->found);
    text_free(&config->tables);
    log_free(&config->targets);
    free(config);
}

const char *config_table_at(const Config *config, const char *path) {
    for (size_t at = 0; at < config->tables.length; at += strlen(config->tables.data + at) + 1)
        if (same_file(path, config->tables.data + at))
            return config->tables.data + at;
    return NULL;
}

void config_estimate(Config *config, bool estimates) { config->estimates = estimates; }

bool config_has_estimation(const Config *config) {
    return json_keyword(config->root, "estimate") && json_keyword(config->root, "targets");
}

static Status check_numbers(const Model *model, Log *log) {
    Text warnings = log->warnings;
    log->warnings = (Text){0};
    Instance instance;
    Status status = instance_check(&instance, model, NULL, log);
    instance_free(&instance);
    text_free(&log->warnings);
    log->warnings = warnings;
    return status;
}

static Status load(Loader *loader, const Config *config, bool check_ranges) {
    Model *model = loader->model;
    const char *errors = log_errors(&config->targets);
    if (config->estimates && *errors)
        return FAIL(loader->log, BAD_INPUT, "%.*s", (int)strlen(errors) - 1, errors);
    if (config->estimates && is_growth_file(config->root))
        return FAIL(loader->log, BAD_INPUT,
                    "%s: a growth file has nothing to estimate; `bellman init growth` gives that model as a model file",
                    config->source);
    model->source = loader_copy(loader, config->source);
    model->name = read_text_key(loader, config->root, "", "name");
    model->description = read_text_key(loader, config->root, "", "description");
    TRY((is_growth_file(config->root) ? read_growth_file : read_model_file)(loader, config->root));
    Status status = check_ranges || loader->mistaken ? check_numbers(model, loader->log) : OK;
    if (loader_failed(loader))
        return OUT_OF_MEMORY(loader->log);
    TRY(status);
    return loader->mistaken ? BAD_INPUT : OK;
}

Status config_model(const Config *config, bool distribution, bool check_ranges, Model *model, Log *log) {
    *model = (Model){.distribution = distribution};
    Loader loader = {.model = model, .log = log, .estimates = config->estimates};
    Status status = load(&loader, config, check_ranges);
    loader_free(&loader);
    return status;
}

Status config_print(const Config *config, Text *json, Log *log) {
    json_print(config->root, json);
    return json->failed ? OUT_OF_MEMORY(log) : OK;
}
