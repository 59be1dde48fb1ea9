/* The "path" of a model file: how long it is, and what changes along it. */
#include "config/loader.h"

#include <string.h>

static void read_change(Loader *loader, const cJSON *item) {
    Model *model = loader->model;
    const char *path = loader_path(loader, "path.change", item->string);
    int parameter = find_owner(loader, item->string, path, KIND_PARAMETER);
    for (int c = 0; c < model->changes && parameter >= 0; c++)
        if (model->change[c].parameter == parameter) {
            loader_mistake(loader, path, "duplicate key; keep one");
            return;
        }
    const cJSON *value = parameter < 0 ? NULL : unwrap(loader, item, path, NULL);
    if (!value)
        return;
    Reform *change = &model->change[model->changes++];
    change->parameter = parameter;
    if (cJSON_IsArray(value)) {
        read_list(loader, value, path, PLACE_CHANGE, &change->first);
        return;
    }
    change->formula.path = path;
    read_scalar(loader, value, (Location){.path = path}, PLACE_CHANGE, &change->formula.node);
}

Status read_path(Loader *loader, const cJSON *root) {
    Model *model = loader->model;
    const cJSON *path = json_keyword(root, "path"), *changes = json_keyword(path, "change");
    if (!path || !check_object(loader, path, "path", PATH_KEYS))
        return OK;
    read_text_key(loader, path, "path", "description");
    read_field_key(loader, path, "path", "periods", PLACE_FIXED, &model->dates);
    if (changes && !cJSON_IsObject(changes))
        loader_mistype(loader, (Location){.path = "path.change"}, changes, "an object of parameters, {\"name\": ...}");
    int count = changes && cJSON_IsObject(changes) ? cJSON_GetArraySize(changes) : 0;
    if (count > MOST_CHANGES)
        loader_mistake(loader, "path.change", "has %d entries; the limit is %d", count, MOST_CHANGES);
    if (!count || count > MOST_CHANGES)
        return OK;
    NEW(&model->arena, model->change, count, loader->log);
    for (const cJSON *item = changes->child; item; item = item->next)
        read_change(loader, item);
    return OK;
}

void check_changes(Loader *loader) {
    const Model *model = loader->model;
    for (const Reform *change = model->change; change && change < model->change + model->changes; change++) {
        const Parameter *parameter = &model->parameter[change->parameter];
        const char *path = change_path(change);
        Uses uses = field_uses(model, change->formula) | list_uses(model, &change->first);
        if (parameter->profile.path && model_reads_list(model, change->parameter))
            loader_mistake(loader, path,
                           "cannot change a list that is indexed or interpolated; write its entries in terms of a "
                           "parameter, and change that");
        else if (uses & ~field_uses(model, parameter->field) & USES_PERIOD)
            loader_mistake(loader, path,
                           "depends on the age t, but the parameter does not; the date is called period. If the age is "
                           "meant, add + 0 * t to the parameter");
        else if (field_uses(model, parameter->field) & ~uses & USES_PERIOD)
            log_warning(
                loader->log,
                "%s: %s: %s goes by age, but this change is the same at all ages%s. For a new profile, make that "
                "another parameter, and name it here",
                model->source, path, parameter->name, change->first.path ? ", since its list runs over periods" : "");
        for (const Unknown *unknown = model->unknown; unknown < model->unknown + model->unknowns; unknown++)
            if (unknown->parameter == change->parameter && !unknown->calibrated)
                loader_mistake(loader, path,
                               "is an unknown, which the path finds in each period; give it \"calibrate\": true, or "
                               "hold it with --fix");
    }
}
