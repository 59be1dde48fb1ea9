#include "output/panel/economy.h"

#include "output/panel/philox.h"
#include "output/view/sample.h"
#include "solver/base/host.h"

static bool is_recorded(const Column *column) { return column->role == ROLE_CHOICE || column->role == ROLE_DEFINITION; }

static Status load_numbers(Economy *economy, const Column *column, int64_t count, double **numbers) {
    NEW(&economy->arena, *numbers, count, economy->reader.log);
    return reader_get(&economy->reader, column, 0, count, TYPE_F64, *numbers);
}

/* Gives false unless the weights are probabilities, to rounding. */
static bool accumulate(double *weights, int64_t count) {
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!(weights[i] > -1e-6))
            return false;
        weights[i] = total += fmax(weights[i], 0);
    }
    return fabs(total - 1) < 1e-3;
}

static Status load_chain(Economy *economy, int axis) {
    const Column *column;
    int64_t n = economy->space.size[axis];
    TRY(space_companion(&economy->reader, &economy->space, axis, "_transition", &column));
    if (column->rank != 2 || column->shape[0] != n || column->shape[1] != n)
        return reader_damaged(&economy->reader, column->name);
    TRY(load_numbers(economy, column, n * n, &economy->cumulative[axis]));
    for (int64_t row = 0; row < n; row++)
        if (!accumulate(economy->cumulative[axis] + row * n, n))
            return reader_damaged(&economy->reader, column->name);
    return OK;
}

static Status load_policy(Economy *economy, int axis) {
    const Space *space = &economy->space;
    const Column *column;
    TRY(space_companion(&economy->reader, space, axis, "_next_index", &column));
    TRY(space_check(&economy->reader, space, column));
    int32_t index[SLAB];
    for (int64_t done = 0; done < economy->points; done += SLAB) {
        int32_t length = at_most(economy->points - done, SLAB), *next = economy->next + done;
        TRY(reader_get(&economy->reader, column, done, length, TYPE_I32, index));
        for (int i = 0; i < length; i++) {
            if (index[i] < NO_POLICY || index[i] >= space->size[axis])
                return reader_damaged(&economy->reader, column->name);
            bool none = index[i] == NO_POLICY || next[i] == NO_POLICY;
            next[i] = none ? NO_POLICY : next[i] + (int32_t)(index[i] * space->stride[axis]);
        }
    }
    return OK;
}

static Status load_variables(Economy *economy) {
    Reader *reader = &economy->reader;
    const Space *space = &economy->space;
    NEW(&economy->arena, economy->variable, reader->count + 2 * space->rank, reader->log);
    Variable *variable = economy->variable;
    for (int d = space->first_shock; d < space->rank; d++)
        *variable++ = (Variable){space->scale[d], d, false, economy->grid[d]};
    for (int d = space->first_state; d < space->rank; d++) {
        *variable = (Variable){NULL, d, true, economy->grid[d]};
        TRY(space_companion(reader, space, d, "_next", &variable++->column));
    }
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++)
        if (is_recorded(column)) {
            *variable = (Variable){.column = column, .axis = -1};
            TRY(space_check(reader, space, column));
            TRY(load_numbers(economy, column, economy->points, &variable++->values));
        }
    economy->variables = (int)(variable - economy->variable);
    return OK;
}

static Status check_size(Economy *economy, int64_t periods) {
    const Reader *reader = &economy->reader;
    const Space *space = &economy->space;
    if (space_has_horizon(space) && periods > space->periods)
        return FAIL(reader->log, BAD_INPUT,
                    "%s: the model's horizon is %s periods, but --burn and --periods add up to %s", reader->path,
                    word_count((double)space->periods).s, word_count((double)periods).s);
    if (space->stride[space->first_state] * space->size[space->first_state] > INT32_MAX)
        return reader_damaged(reader, "value");
    economy->points = space->count * (space_has_horizon(space) ? periods : 1);
    double numbers = (double)space->count + (double)economy->points / 2;
    for (int c = 0; c < reader->count; c++)
        numbers += is_recorded(&reader->columns[c]) ? (double)economy->points : 0;
    for (int d = space->first_shock; d < space->rank; d++)
        numbers += pow((double)space->size[d], d < space->first_state ? 2 : 1);
    return host_require(numbers * sizeof(double), "the simulation", reader->log);
}

Status economy_load(Economy *economy, const char *path, int64_t periods, Log *log) {
    *economy = (Economy){0};
    const Space *space = &economy->space;
    TRY(reader_open(&economy->reader, path, log));
    TRY(reader_need_kind(&economy->reader, "solve"));
    TRY(space_read(&economy->reader, &economy->space));
    TRY(check_size(economy, periods));
    NEW(&economy->arena, economy->next, economy->points, log);
    NEW(&economy->arena, economy->start, space->count, log);
    for (int d = space->first_shock; d < space->rank; d++) {
        TRY(load_numbers(economy, space->scale[d], space->size[d], &economy->grid[d]));
        TRY(d < space->first_state ? load_chain(economy, d) : load_policy(economy, d));
    }
    TRY(load_variables(economy));
    TRY(economy_weigh_start(economy));
    if (!accumulate(economy->start, space->count))
        return FAIL(log, BAD_INPUT, "%s: agents cannot start from %s: its mass does not add up to 1", path,
                    economy->origin);
    return OK;
}

void economy_free(Economy *economy) {
    reader_close(&economy->reader);
    arena_free(&economy->arena);
}

/* The first item whose cumulative weight passes `uniform` of the total, so never one of weight 0. */
static int64_t choose(const double *cumulative, int64_t count, double uniform) {
    double target = uniform * cumulative[count - 1];
    int64_t first = 0;
    for (; count > 1; count -= count / 2)
        first += cumulative[first + count / 2 - 1] <= target ? count / 2 : 0;
    return first;
}

int64_t economy_start(const Economy *economy, uint64_t seed, int64_t agent) {
    return choose(economy->start, economy->space.count, philox_uniform(seed, agent, 0, 0));
}

int64_t economy_step(const Economy *economy, uint64_t seed, int64_t agent, int64_t period, int64_t point) {
    const Space *space = &economy->space;
    int64_t next = economy->next[point] + (space_has_horizon(space) ? period * space->count : 0);
    for (int d = space->first_shock; d < space->first_state; d++) {
        const double *row = economy->cumulative[d] + space_index(space, d, point) * space->size[d];
        next +=
            space->stride[d] * choose(row, space->size[d], philox_uniform(seed, agent, period, d - space->first_shock));
    }
    return next;
}
