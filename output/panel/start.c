/* Where agents start. */
#include "solver/solve/distribution/start.h"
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

Status stored_weigh_initial(StoredEconomy *stored, double *mass) {
    const Reader *reader = &stored->reader;
    const Model *model = &stored->rebuilt.model;
    TRY(rebuild(&stored->rebuilt, &stored->reader, &stored->space));
    bool ages = space_has_horizon(&stored->space);
    for (const Grid *state = model->state; state < model->state + model->states; state++)
        if (!field_given(state->initial) && (ages || field_given(model->survival)))
            return FAIL(reader->log, BAD_INPUT,
                        "%s: the model has %s but does not say where agents start; add \"initial\": "
                        "{\"%s\": ...} to it and solve it again",
                        reader->path, ages ? "a horizon" : "\"survival\"", state->name);
    TRY(warn_of_long_runs(&stored->rebuilt.instance));
    return initial_masses(&stored->rebuilt.instance, mass);
}

Status stored_weigh_start(StoredEconomy *stored) {
    const Column *distribution = reader_find(&stored->reader, "distribution");
    if (distribution) {
        stored->origin =
            space_has_horizon(&stored->space) ? "the distribution of period 0" : "the stationary distribution";
        TRY(space_check(&stored->reader, &stored->space, distribution));
        return reader_get(&stored->reader, distribution, 0, stored->space.count, TYPE_F64, stored->economy.start);
    }
    stored->arbitrary_start = !space_has_horizon(&stored->space) && !stored->rebuilt.model.has_initial;
    stored->origin = stored->arbitrary_start ? "an even spread over the states" : "the model's initial states";
    return stored->arbitrary_start ? weigh_evenly(stored) : stored_weigh_initial(stored, stored->economy.start);
}
