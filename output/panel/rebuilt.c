#include "output/panel/rebuilt.h"

#include <string.h>

/* The input holds only first guesses of an equilibrium's unknowns. */
static Status check_instance(Rebuilt *rebuilt, Reader *reader) {
    Model *model = &rebuilt->model;
    double *solved;
    NEW(&model->arena, solved, model->parameters + 1, reader->log);
    for (int p = 0; p <= model->parameters; p++)
        solved[p] = NAN;
    for (const Unknown *unknown = model->unknown; unknown < model->unknown + model->unknowns; unknown++)
        TRY(reader_number(reader, model->parameter[unknown->parameter].name, &solved[unknown->parameter]));
    return instance_check(&rebuilt->instance, model, solved, reader->log);
}

static Status match_axes(Rebuilt *rebuilt, const Reader *reader, const Space *space) {
    int d = space->first_shock;
    for (int v = 0; v < NEXT; v++) {
        if (!model_has_variable(&rebuilt->model, v))
            continue;
        if (d == space->rank || (v < STATE) != (d < space->first_state) ||
            strcmp(space->scale[d]->name, model_variable_name(&rebuilt->model, v)) != 0)
            return reader_damaged(reader, "config");
        if (rebuilt->instance.points[v] != (double)space->size[d])
            return FAIL(reader->log, BAD_INPUT,
                        "%s: the grid of %s is not the model's: the solve was cut short, or the file is damaged",
                        reader->path, space->scale[d]->name);
        rebuilt->variable[d++] = v;
    }
    bool sound = d == space->rank && rebuilt->instance.horizon == (space_has_horizon(space) ? space->periods : 0);
    return sound ? OK : reader_damaged(reader, "config");
}

Status rebuild(Rebuilt *rebuilt, Reader *reader, const Space *space) {
    const char *text;
    if (rebuilt->config)
        return OK;
    TRY(reader_text(reader, "config", &text));
    TRY(config_read_text(&rebuilt->config, text, strlen(text), reader->path, reader->log));
    TRY(config_model(rebuilt->config, false, false, &rebuilt->model, reader->log));
    TRY(plan_create(&rebuilt->plan, &rebuilt->model, reader->log));
    TRY(check_instance(rebuilt, reader));
    TRY(match_axes(rebuilt, reader, space));
    TRY(instance_build(&rebuilt->instance));
    return plan_environment(&rebuilt->plan, &rebuilt->instance, NULL, &rebuilt->environment);
}

void rebuilt_free(Rebuilt *rebuilt) {
    arena_free(&rebuilt->environment.arena);
    instance_free(&rebuilt->instance);
    plan_free(&rebuilt->plan);
    model_free(&rebuilt->model);
    config_free(rebuilt->config);
}
