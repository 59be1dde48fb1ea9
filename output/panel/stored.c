#include "output/panel/stored.h"

#include "output/view/sample.h"
#include "solver/base/host.h"

static bool is_recorded(const Column *column) { return column->role == ROLE_CHOICE || column->role == ROLE_DEFINITION; }

static Status load_numbers(StoredEconomy *stored, const Column *column, int64_t count, double **numbers) {
    NEW(&stored->arena, *numbers, count, stored->reader.log);
    return reader_get(&stored->reader, column, 0, count, TYPE_F64, *numbers);
}

bool stored_accumulate(double *weights, int64_t count) {
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!(weights[i] > -1e-6))
            return false;
        weights[i] = total += fmax(weights[i], 0);
    }
    return fabs(total - 1) < 1e-3;
}

static Status load_chain(StoredEconomy *stored, int axis) {
    const Space *space = &stored->space;
    const Column *column;
    int64_t n = space->size[axis], s = axis - space->first_shock;
    TRY(space_companion(&stored->reader, space, axis, "_transition", &column));
    int ages = column->rank == 3 && space_has_horizon(space) && column->shape[0] == space->periods;
    int64_t rows = n * (ages ? stored->points / space->count : 1);
    if (column->rank != 2 + ages || column->shape[ages] != n || column->shape[ages + 1] != n)
        return reader_damaged(&stored->reader, column->name);
    TRY(host_require((double)rows * (double)n * sizeof(double), "the simulation", stored->reader.log));
    TRY(load_numbers(stored, column, rows * n, &stored->economy.cumulative[s]));
    stored->economy.age_step[s] = ages * n * n;
    for (int64_t row = 0; row < rows; row++)
        if (!stored_accumulate(stored->economy.cumulative[s] + row * n, n))
            return reader_damaged(&stored->reader, column->name);
    return OK;
}

Status stored_add_indices(StoredEconomy *stored, const Column *column, int64_t size, int64_t step, int32_t *flat) {
    int32_t index[SLAB];
    TRY(space_check(&stored->reader, &stored->space, column));
    for (int64_t done = 0; done < stored->points; done += SLAB, flat += SLAB) {
        int32_t length = at_most(stored->points - done, SLAB);
        TRY(reader_get(&stored->reader, column, done, length, TYPE_I32, index));
        for (int i = 0; i < length; i++) {
            if (index[i] < NO_POLICY || index[i] >= size)
                return reader_damaged(&stored->reader, column->name);
            flat[i] = index[i] == NO_POLICY || flat[i] == NO_POLICY ? NO_POLICY : flat[i] + (int32_t)(index[i] * step);
        }
    }
    return OK;
}

static bool has_law(const StoredEconomy *stored, int axis) {
    return stored->rebuilt.config && law_given(&stored->rebuilt.model.state[axis - stored->space.first_state].law);
}

static Status load_policy(StoredEconomy *stored, int axis) {
    const Space *space = &stored->space;
    const Column *column;
    if (has_law(stored, axis))
        return OK;
    TRY(space_companion(&stored->reader, space, axis, "_next_index", &column));
    return stored_add_indices(stored, column, space->size[axis], space->stride[axis], stored->economy.next);
}

static Status load_by_point(StoredEconomy *stored, const Column *column, Variable *variable) {
    *variable = (Variable){.axis = BY_POINT};
    TRY(space_check(&stored->reader, &stored->space, column));
    return load_numbers(stored, column, stored->points, &variable->values);
}

static Status load_variables(StoredEconomy *stored) {
    Reader *reader = &stored->reader;
    const Space *space = &stored->space;
    int most = reader->count + 2 * space->rank;
    NEW(&stored->arena, stored->economy.variable, most, reader->log);
    NEW(&stored->arena, stored->column, most, reader->log); /* NOLINT(bugprone-sizeof-expression) */
    Variable *variable = stored->economy.variable;
    const Column **source = stored->column;
    for (int d = space->first_shock; d < space->rank; d++) {
        *variable++ = (Variable){d - space->first_shock, false, stored->grid[d]};
        *source++ = space->scale[d];
    }
    for (int d = space->first_state; d < space->rank; d++) {
        *variable = (Variable){d - space->first_shock, true, stored->grid[d]};
        TRY(space_companion(reader, space, d, "_next", source));
        if (has_law(stored, d))
            TRY(load_by_point(stored, *source, variable));
        for (int64_t point = 0; point < stored->points && variable->axis == BY_POINT; point++)
            stored->economy.next[point] = isnan(variable->values[point]) ? NO_POLICY : stored->economy.next[point];
        variable++, source++;
    }
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++)
        if (is_recorded(column)) {
            *source++ = column;
            TRY(load_by_point(stored, column, variable++));
        }
    if (stored->economy.stages.stage[stored->economy.stages.count - 1].transpose == DO_ENTER) {
        static const Column entered = {"stat_entered", "1 where a new agent has replaced one who left",
                                       .role = ROLE_DEFINITION};
        *variable++ = (Variable){.axis = ENTERED};
        *source = &entered;
    }
    stored->economy.variables = (int)(variable - stored->economy.variable);
    return OK;
}

static Status lay_out(StoredEconomy *stored) {
    const Space *space = &stored->space;
    int shocks = space->first_state - space->first_shock;
    if (shocks > MAX_AXES || space->rank - space->first_state > MAX_AXES)
        return reader_damaged(&stored->reader, "value");
    stored->economy = (Economy){.source = stored->reader.path,
                                .stages = stored->rebuilt.config ? stored->rebuilt.plan.stages
                                                                 : stages_plan((StageNeeds){.chains = shocks}),
                                .shocks = shocks,
                                .count = space->count,
                                .ages = space_has_horizon(space)};
    for (int d = space->first_shock; d < space->rank; d++) {
        stored->economy.size[d - space->first_shock] = space->size[d];
        stored->economy.stride[d - space->first_shock] = space->stride[d];
    }
    return OK;
}

static Status check_size(StoredEconomy *stored, int64_t periods) {
    const Reader *reader = &stored->reader;
    const Space *space = &stored->space;
    if (space_has_horizon(space) && periods > space->periods)
        return FAIL(reader->log, BAD_INPUT,
                    "%s: the model's horizon is %s periods, but --burn and --periods add up to %s", reader->path,
                    word_count((double)space->periods).s, word_count((double)periods).s);
    if (space->stride[space->first_state] * space->size[space->first_state] > INT32_MAX)
        return reader_damaged(reader, "value");
    stored->points = space->count * (space_has_horizon(space) ? periods : 1);
    double numbers = (double)space->count + (double)stored->points / 2;
    for (int c = 0; c < reader->count; c++)
        numbers +=
            is_recorded(&reader->columns[c]) || reader->columns[c].role == ROLE_NEXT ? (double)stored->points : 0;
    for (int d = space->first_shock; d < space->rank; d++)
        numbers += pow((double)space->size[d], d < space->first_state ? 2 : 1);
    return host_require(numbers * sizeof(double), "the simulation", reader->log);
}

Status stored_load(StoredEconomy *stored, const char *path, const Simulation *simulation, Log *log) {
    *stored = (StoredEconomy){0};
    const Space *space = &stored->space;
    TRY(reader_open(&stored->reader, path, log));
    TRY(reader_need_kind(&stored->reader, "solve"));
    TRY(space_read(&stored->reader, "value", &stored->space));
    TRY(check_size(stored, simulation->burn + simulation->periods));
    if (reader_find(&stored->reader, "info_motion"))
        TRY(rebuild(&stored->rebuilt, &stored->reader, space));
    TRY(lay_out(stored));
    NEW(&stored->arena, stored->economy.next, stored->points, log);
    NEW(&stored->arena, stored->economy.start, space->count, log);
    for (int d = space->first_shock; d < space->rank; d++) {
        TRY(load_numbers(stored, space->scale[d], space->size[d], &stored->grid[d]));
        TRY(d < space->first_state ? load_chain(stored, d) : load_policy(stored, d));
    }
    TRY(load_variables(stored));
    if (stored->economy.stages.stage[0].link == DO_AVERAGE)
        TRY(stored_load_motion(stored, simulation));
    TRY(stored_weigh_start(stored));
    if (!stored_accumulate(stored->economy.start, space->count))
        return FAIL(log, BAD_INPUT, "%s: agents cannot start from %s: its mass does not add up to 1", path,
                    stored->origin);
    return OK;
}

void stored_free(StoredEconomy *stored) {
    for (int t = 0; t < stored->lotteries; t++)
        lottery_free(&stored->lottery[t]);
    if (stored->engine) {
        engine_free(stored->engine);
        backend_destroy(stored->engine->backend);
    }
    rebuilt_free(&stored->rebuilt);
    reader_close(&stored->reader);
    arena_free(&stored->arena);
}
