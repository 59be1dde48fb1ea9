/* Continuous choices, and states whose next value is one. */
#include "config/loader.h"

/* Gives the control's node. */
static int add_control(Loader *loader, const char *path, int variable) {
    Model *model = loader->model;
    Grid *grid = (Grid *)model_grid(model, variable);
    grid->continuous = true;
    if (model->controls == MAX_CONTROLS) {
        loader_mistake(loader, path,
                       "a model may have at most %d continuous choices and states together; put this one on a grid",
                       MAX_CONTROLS);
        return loader_broken(loader);
    }
    model->control[grid->control = model->controls++] = variable;
    return graph_leaf(&model->graph, OP_INPUT, INPUT_CONTROL + grid->control);
}

bool read_continuous_choice(Loader *loader, const cJSON *item, const char *path, int h) {
    Grid *choice = &loader->model->choice[h];
    if (json_keyword(item, "n") || json_keyword(item, "values") || json_keyword(item, "point") ||
        json_keyword(item, "curvature"))
        return false;
    add_control(loader, path, CHOICE + h);
    if (require_key(loader, item, path, "min"))
        read_field_key(loader, item, path, "min", PLACE_LIMIT, &choice->min);
    if (require_key(loader, item, path, "max"))
        read_field_key(loader, item, path, "max", PLACE_LIMIT, &choice->max);
    return true;
}

bool read_continuous_state(Loader *loader, const cJSON *item, const char *path, int x) {
    if (!read_switch(loader, item, path, "continuous"))
        return false;
    const char *key = loader_path(loader, path, "continuous");
    if (json_keyword(item, "next")) {
        loader_mistake(loader, key,
                       "cannot stand beside \"next\": a state that has a law already moves between its points");
        return false;
    }
    loader->model->state[x].law.value = (Field){add_control(loader, path, NEXT + x), key};
    return true;
}

void check_limits(Loader *loader) {
    const Model *model = loader->model;
    for (int k = 0; k < model->controls; k++) {
        const Grid *grid = model_grid(model, model->control[k]);
        for (int top = 0; top < 2 && model->control[k] >= CHOICE; top++)
            for (int later = k; later < model->controls; later++) {
                Field limit = top ? grid->max : grid->min;
                if (field_uses(model, limit) & USES_CONTROL(later))
                    loader_mistake(
                        loader, limit.path,
                        "depends on the choice %s, but may use only the continuous choices listed before this one",
                        excerpt_string(model_variable_name(model, model->control[later])).s);
            }
    }
}
