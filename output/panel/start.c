/* Where agents start. */
#include "config/config.h"
#include "output/panel/economy.h"
#include "solver/model/instance.h"

#include <string.h>

static Status weigh_evenly(Economy *economy) {
    Reader *reader = &economy->reader;
    int64_t count = economy->space.count, finite = 0;
    TRY(reader_get(reader, economy->space.value, 0, count, TYPE_F64, economy->start));
    for (int64_t i = 0; i < count; i++)
        finite += isfinite(economy->start[i]) != 0;
    if (!finite)
        return FAIL(reader->log, BAD_INPUT, "%s: no state has a finite value, so there is no policy to follow",
                    reader->path);
    for (int64_t i = 0; i < count; i++)
        economy->start[i] = isfinite(economy->start[i]) ? 1 / (double)finite : 0;
    return OK;
}

/* Point i's part of a unit mass at `x`, which is split linearly between its two neighbours. */
static double share_of(const double *grid, int64_t size, int64_t i, double x) {
    if (x < grid[i])
        return i ? fmax((x - grid[i - 1]) / (grid[i] - grid[i - 1]), 0) : 1;
    return i + 1 < size ? fmax((grid[i + 1] - x) / (grid[i + 1] - grid[i]), 0) : 1;
}

static Status weigh_instance(Economy *economy, Instance *instance) {
    const Space *space = &economy->space;
    for (int64_t i = 0; i < space->count; i++)
        economy->start[i] = 1;
    for (int d = space->first_shock; d < space->first_state; d++) {
        const double *stationary;
        if (instance->points[SHOCK + d - space->first_shock] != (double)space->size[d])
            return reader_damaged(&economy->reader, "config");
        TRY(instance_stationary(instance, d - space->first_shock, &stationary));
        for (int64_t i = 0; i < space->count; i++)
            economy->start[i] *= stationary[space_index(space, d, i)];
    }
    for (int d = space->first_state; d < space->rank; d++) {
        double x = instance_value(instance, instance->model->state[d - space->first_state].initial, NAN);
        for (int64_t i = 0; i < space->count; i++)
            economy->start[i] *= share_of(economy->grid[d], space->size[d], space_index(space, d, i), x);
    }
    return OK;
}

static Status check_model(Economy *economy, const Model *model) {
    const Reader *reader = &economy->reader;
    const Space *space = &economy->space;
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

static Status weigh_model(Economy *economy, const Model *model) {
    Reader *reader = &economy->reader;
    double *solved; /* the input holds only first guesses of an equilibrium's unknowns */
    TRY(check_model(economy, model));
    NEW(&economy->arena, solved, model->parameters + 1, reader->log);
    for (int p = 0; p <= model->parameters; p++)
        solved[p] = NAN;
    for (const Unknown *unknown = model->unknown; unknown < model->unknown + model->unknowns; unknown++)
        TRY(reader_number(reader, model->parameter[unknown->parameter].name, &solved[unknown->parameter]));
    Instance instance;
    Status status = instance_check(&instance, model, solved, reader->log);
    if (status == OK)
        status = weigh_instance(economy, &instance);
    instance_free(&instance);
    return status;
}

static Status weigh_initial(Economy *economy) {
    Reader *reader = &economy->reader;
    const char *text;
    Config *config = NULL;
    Model model = {0};
    TRY(reader_text(reader, "config", &text));
    Status status = config_read_text(&config, text, strlen(text), reader->path, reader->log);
    if (status == OK)
        status = config_model(config, false, true, &model, reader->log);
    if (status == OK)
        status = weigh_model(economy, &model);
    model_free(&model);
    config_free(config);
    return status;
}

Status economy_weigh_start(Economy *economy) {
    const Column *distribution = reader_find(&economy->reader, "distribution");
    if (distribution) {
        economy->origin =
            space_has_horizon(&economy->space) ? "the distribution of period 0" : "the stationary distribution";
        TRY(space_check(&economy->reader, &economy->space, distribution));
        return reader_get(&economy->reader, distribution, 0, economy->space.count, TYPE_F64, economy->start);
    }
    economy->arbitrary_start = !space_has_horizon(&economy->space);
    economy->origin = economy->arbitrary_start ? "an even spread over the states" : "the model's initial states";
    return economy->arbitrary_start ? weigh_evenly(economy) : weigh_initial(economy);
}
