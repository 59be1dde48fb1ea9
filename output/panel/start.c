/* Where agents start. */
#include "solver/solve/distribution/start.h"
#include "config/config.h"
#include "output/panel/stored.h"

#include <string.h>

static Status weigh_evenly(StoredEconomy *stored) {
    Reader *reader = &stored->reader;
    int64_t count = stored->space.count, finite = 0;
    TRY(reader_get(reader, stored->space.value, 0, count, TYPE_F64, stored->economy.start));
    for (int64_t i = 0; i < count; i++)
        finite += isfinite(stored->economy.start[i]) != 0;
    if (!finite)
        return FAIL(reader->log, BAD_INPUT, "%s: no state has a finite value, so there is no policy to follow",
                    reader->path);
    for (int64_t i = 0; i < count; i++)
        stored->economy.start[i] = isfinite(stored->economy.start[i]) ? 1 / (double)finite : 0;
    return OK;
}

static Status weigh_instance(StoredEconomy *stored, Instance *instance) {
    const Space *space = &stored->space;
    for (int d = space->first_shock; d < space->rank; d++) {
        int variable = d < space->first_state ? SHOCK + d - space->first_shock : STATE + d - space->first_state;
        if (instance->points[variable] != (double)space->size[d])
            return reader_damaged(&stored->reader, "config");
    }
    TRY(instance_build(instance));
    return initial_masses(instance, stored->economy.start);
}

static Status check_model(StoredEconomy *stored, const Model *model) {
    const Reader *reader = &stored->reader;
    const Space *space = &stored->space;
    if (model->shocks != space->first_state - space->first_shock || model->states != space->rank - space->first_state)
        return reader_damaged(reader, "config");
    for (const Grid *state = model->state; state < model->state + model->states; state++)
        if (!field_given(state->initial))
            return FAIL(reader->log, BAD_INPUT,
                        "%s: the model has a horizon but does not say where agents start; add \"initial\": "
                        "{\"%s\": ...} to it and solve it again",
                        reader->path, state->name);
    return OK;
}

static Status weigh_model(StoredEconomy *stored, const Model *model) {
    Reader *reader = &stored->reader;
    double *solved; /* the input holds only first guesses of an equilibrium's unknowns */
    TRY(check_model(stored, model));
    NEW(&stored->arena, solved, model->parameters + 1, reader->log);
    for (int p = 0; p <= model->parameters; p++)
        solved[p] = NAN;
    for (const Unknown *unknown = model->unknown; unknown < model->unknown + model->unknowns; unknown++)
        TRY(reader_number(reader, model->parameter[unknown->parameter].name, &solved[unknown->parameter]));
    Instance instance;
    Status status = instance_check(&instance, model, solved, reader->log);
    if (status == OK)
        status = weigh_instance(stored, &instance);
    instance_free(&instance);
    return status;
}

static Status weigh_initial(StoredEconomy *stored) {
    Reader *reader = &stored->reader;
    const char *text;
    Config *config = NULL;
    Model model = {0};
    TRY(reader_text(reader, "config", &text));
    Status status = config_read_text(&config, text, strlen(text), reader->path, reader->log);
    if (status == OK)
        status = config_model(config, false, true, &model, reader->log);
    if (status == OK)
        status = weigh_model(stored, &model);
    model_free(&model);
    config_free(config);
    return status;
}

Status stored_weigh_start(StoredEconomy *stored) {
    const Column *distribution = reader_find(&stored->reader, "distribution");
    if (distribution) {
        stored->origin =
            space_has_horizon(&stored->space) ? "the distribution of period 0" : "the stationary distribution";
        TRY(space_check(&stored->reader, &stored->space, distribution));
        return reader_get(&stored->reader, distribution, 0, stored->space.count, TYPE_F64, stored->economy.start);
    }
    stored->arbitrary_start = !space_has_horizon(&stored->space);
    stored->origin = stored->arbitrary_start ? "an even spread over the states" : "the model's initial states";
    return stored->arbitrary_start ? weigh_evenly(stored) : weigh_initial(stored);
}
