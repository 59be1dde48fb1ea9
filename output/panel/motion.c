/* A result holds no lottery, which could be far larger than it. So each is worked out again from the model. */
#include "output/panel/stored.h"
#include "solver/solve/period.h"

/* The flat index, over all periods, of the choices on grids from variable `first` on. */
static Status load_indices(StoredEconomy *stored, int first, const char *suffix, int32_t **flat) {
    const Instance *instance = &stored->rebuilt.instance;
    NEW(&stored->arena, *flat, stored->points, instance->log);
    for (int64_t v = first + MAX_AXES - 1, step = 1; v >= first; step *= instance->size[v--]) {
        const Column *column;
        if (!model_has_variable(instance->model, (int)v))
            continue;
        const char *name = arena_printf(&stored->arena, "%s%s", model_variable_name(instance->model, (int)v), suffix);
        if (!name)
            return OUT_OF_MEMORY(instance->log);
        TRY(reader_need(&stored->reader, name, &column));
        TRY(stored_add_indices(stored, column, instance->size[v], step, *flat));
    }
    return OK;
}

static Status load_control(StoredEconomy *stored, int variable, double **values) {
    const Column *column;
    const char *name = arena_printf(&stored->arena, "%s%s", model_variable_name(&stored->rebuilt.model, variable),
                                    variable < CHOICE ? "_next" : "");
    if (!name)
        return OUT_OF_MEMORY(stored->reader.log);
    TRY(reader_need(&stored->reader, name, &column));
    TRY(space_check(&stored->reader, &stored->space, column));
    NEW(&stored->arena, *values, stored->points, stored->reader.log);
    TRY(reader_get(&stored->reader, column, 0, stored->points, TYPE_F64, *values));
    for (int64_t point = 0; point < stored->points; point++)
        stored->economy.next[point] = isnan((*values)[point]) ? NO_POLICY : stored->economy.next[point];
    return OK;
}

static Status load_survival(StoredEconomy *stored, int t, double *survival) {
    const Column *column;
    int64_t count = stored->space.count;
    TRY(reader_need(&stored->reader, "stat_survival", &column));
    TRY(space_check(&stored->reader, &stored->space, column));
    TRY(reader_get(&stored->reader, column, t * count, count, TYPE_F64, survival));
    for (int64_t state = 0; state < count; state++)
        if (stored->economy.next[t * count + state] != NO_POLICY && !(survival[state] >= 0 && survival[state] <= 1))
            return FAIL(stored->reader.log, BAD_INPUT,
                        "%s: survival: must be a chance from 0 to 1, but is %s in some state; solve with "
                        "--distribution to see which",
                        stored->reader.path, word_number(survival[state]).s);
    return OK;
}

Status stored_add_lottery(StoredEconomy *stored, const int32_t *next, int t) {
    Lottery *lottery = &stored->lottery[t];
    stored->economy.lottery[t] = lottery->rows;
    for (const int64_t *start = lottery->rows.start; start < lottery->rows.start + lottery->states; start++)
        if (next[start - lottery->rows.start] != NO_POLICY &&
            !(start[1] > start[0] && stored_accumulate((double *)lottery->chance.data + start[0], start[1] - start[0])))
            return reader_damaged(&stored->reader, "config");
    return OK;
}

static Status load_entrants(StoredEconomy *stored) {
    const Model *model = &stored->rebuilt.model;
    if (!field_given(model->survival) || stored->economy.ages)
        return OK;
    NEW(&stored->arena, stored->economy.entrants, stored->space.count, stored->reader.log);
    TRY(stored_weigh_initial(stored, stored->economy.entrants));
    return stored_accumulate(stored->economy.entrants, stored->space.count) ? OK
                                                                            : reader_damaged(&stored->reader, "config");
}

static Status follow_stored_policy(StoredEconomy *stored) {
    Rebuilt *rebuilt = &stored->rebuilt;
    Economy *economy = &stored->economy;
    int64_t count = stored->space.count, periods = stored->points / count;
    int32_t *next, *choice;
    double *survival = NULL, *control[MAX_CONTROLS];
    if (field_given(rebuilt->model.survival))
        NEW(&stored->arena, survival, count, stored->reader.log);
    TRY(load_indices(stored, NEXT, "_next_index", &next));
    TRY(load_indices(stored, CHOICE, "_index", &choice));
    for (int k = 0; k < rebuilt->model.controls; k++)
        TRY(load_control(stored, rebuilt->model.control[k], &control[k]));
    for (int64_t point = 0; point < stored->points; point++)
        if (economy->next[point] == NO_POLICY || choice[point] == NO_POLICY)
            economy->next[point] = next[point] = NO_POLICY;

    for (int t = 0; t < periods; t++) {
        LotterySource source = {&rebuilt->plan,
                                &rebuilt->environment,
                                shape_of(&rebuilt->instance),
                                next + t * count,
                                choice + t * count,
                                survival,
                                .monitor = &(Monitor){0},
                                .instance = &rebuilt->instance};
        instance_set_period(&rebuilt->instance, t);
        lottery_add_controls(&source, control, (int)periods);
        if (survival)
            TRY(load_survival(stored, t, survival));
        TRY(lottery_build(&stored->lottery[stored->lotteries++], &source));
        TRY(stored_add_lottery(stored, source.next, t));
    }
    return OK;
}

Status stored_load_motion(StoredEconomy *stored, const Simulation *simulation) {
    const Rebuilt *rebuilt = &stored->rebuilt;
    int64_t periods = stored->points / stored->space.count;
    NEW(&stored->arena, stored->lottery, periods, stored->reader.log);
    NEW(&stored->arena, stored->economy.lottery, periods, stored->reader.log);
    TRY(instance_has_taste(&rebuilt->instance) ? stored_load_options(stored, simulation)
                                               : follow_stored_policy(stored));
    for (int d = stored->space.first_shock; d < stored->space.first_state; d++)
        if (rebuilt->model.shock[rebuilt->variable[d] - SHOCK].foreseen)
            stored->economy.cumulative[d - stored->space.first_shock] = NULL;
    return load_entrants(stored);
}
