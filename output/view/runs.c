#include "output/view/runs.h"

#include "output/view/frame.h"
#include "output/view/sample.h"

#include <stdlib.h>
#include <string.h>

static bool along_runs(const Column *column) {
    return column && column->rank && column->type != TYPE_TEXT && !strcmp(column->axis[0], "run");
}

/* One run from each stretch, at an offset that never falls in step with a product's period. */
static Status choose_sample(Digest *digest, Runs *runs) {
    const double golden = 0.6180339887498949;
    runs->sampled = at_most(runs->count, SAMPLED_RUNS);
    NEW(&digest->arena, runs->sample, runs->sampled, digest->reader.log);
    for (int i = 0; i < runs->sampled; i++) {
        int64_t first = sample_index(runs->count + 1, runs->sampled + 1, i);
        int64_t length = sample_index(runs->count + 1, runs->sampled + 1, i + 1) - first;
        runs->sample[i] = first + (int64_t)(fmod(golden * i * i, 1) * (double)length);
    }
    runs->sample[runs->sampled - 1] = runs->count - 1;
    return OK;
}

static Status find_levels(Digest *digest, const Runs *runs, Varied *varied) {
    NEW(&digest->arena, varied->level, runs->sampled, digest->reader.log);
    double *level = varied->level;
    TRY(reader_pick(&digest->reader, varied->column, runs->sample, runs->sampled, level));
    int finite = 0;
    for (int i = 0; i < runs->sampled; i++)
        if (isfinite(level[i]))
            level[finite++] = level[i];
    qsort(level, (size_t)finite, sizeof *level, compare_doubles);
    varied->held = finite ? level[(finite - 1) / 2] : NAN;
    for (int i = 0; i < finite; i++)
        if (!i || level[i] != level[varied->levels - 1])
            level[varied->levels++] = level[i];
    return OK;
}

static Status find_varied(Digest *digest, Runs *runs) {
    const char *names = digest_text(digest, "info_varied");
    while (*(names += strspn(names, " ")) && runs->varied_count < MOST_VARIED) {
        int length = (int)strcspn(names, " ");
        const char *name = digest_words(digest, "%.*s", length, names);
        const Column *column = reader_find(&digest->reader, strcmp(name, "tol") ? name : "info_tol");
        names += length;
        if (!along_runs(column) || column->rank != 1)
            continue;
        Varied *varied = &runs->varied[runs->varied_count++];
        *varied = (Varied){.name = strcmp(name, "tol") ? column->name : name, .column = column};
        TRY(find_levels(digest, runs, varied));
    }
    return OK;
}

static void add_outcome(Digest *digest, Runs *runs, const Column *column) {
    if (!along_runs(column) || column->rank > 2)
        return;
    if (runs->outcome_count < MOST_OUTCOMES)
        runs->outcome[runs->outcome_count++] = column;
    else
        digest->abridged = true;
}

/* The equilibrium's unknowns, the aggregates, and the mean value. */
static void find_outcomes(Digest *digest, Runs *runs) {
    const Reader *reader = &digest->reader;
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++)
        if (column->role == ROLE_PARAMETER && reader_find(reader, digest_words(digest, "%s_residual", column->name)))
            add_outcome(digest, runs, column);
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++)
        if (column->role == ROLE_AGGREGATE || column->role == ROLE_MOMENT)
            add_outcome(digest, runs, column);
    add_outcome(digest, runs, reader_find(reader, "stat_value_mean"));
}

const char *outcome_name(const Column *outcome) {
    return strcmp(outcome->name, "stat_value_mean") ? outcome->name : "mean value";
}

Status runs_read(Digest *digest, Runs *runs) {
    *runs = (Runs){0};
    TRY(reader_need(&digest->reader, "status", &runs->status));
    if (!along_runs(runs->status) || runs->status->rank != 1)
        return reader_damaged(&digest->reader, "status");
    runs->count = runs->status->shape[0];
    if (!runs->count) /* a shard of a sweep with fewer runs than shards */
        return OK;
    find_outcomes(digest, runs);
    TRY(choose_sample(digest, runs));
    return find_varied(digest, runs);
}

static Status thin_levels(Digest *digest, const Varied *varied, int *count, double **level) {
    *count = varied ? at_most(varied->levels, *count) : 1;
    NEW(&digest->arena, *level, *count, digest->reader.log);
    for (int i = 0; varied && i < *count; i++)
        (*level)[i] = varied->level[sample_index(varied->levels, *count, i)];
    return OK;
}

/* Adds a parameter's part to each run's cell, or marks the run as off the lattice. */
static void place_runs(const RunGrid *lattice, const Varied *varied, const double *values, int count, int *cell) {
    bool across = varied == lattice->x, up = varied == lattice->y;
    const double *level = across ? lattice->x_level : up ? lattice->y_level : &varied->held;
    size_t levels = (size_t)(across ? lattice->nx : up ? lattice->ny : 1);
    for (int i = 0; i < count; i++) {
        if (cell[i] == NO_RUN)
            continue;
        const double *found = bsearch(&values[i], level, levels, sizeof *level, compare_doubles);
        cell[i] = found && *found == values[i] ? cell[i] + (int)(found - level) * (up ? lattice->nx : 1) : NO_RUN;
    }
}

static Status scan_slab(Digest *digest, const Runs *runs, RunGrid *lattice, int64_t first) {
    double values[SLAB];
    int cell[SLAB] = {0}, count = at_most(runs->count - first, SLAB), left = count;
    for (const Varied *varied = runs->varied; varied < runs->varied + runs->varied_count && left; varied++) {
        TRY(reader_get(&digest->reader, varied->column, first, count, TYPE_F64, values));
        place_runs(lattice, varied, values, count, cell);
        left = 0;
        for (int i = 0; i < count; i++)
            left += cell[i] != NO_RUN;
    }
    for (int i = 0; i < count; i++)
        if (cell[i] != NO_RUN)
            lattice->run[cell[i]] = first + i;
    return OK;
}

Status runs_lattice(Digest *digest, const Runs *runs, RunGrid *lattice) {
    TRY(thin_levels(digest, lattice->x, &lattice->nx, &lattice->x_level));
    TRY(thin_levels(digest, lattice->y, &lattice->ny, &lattice->y_level));
    int cells = lattice->nx * lattice->ny, filled = 0;
    NEW(&digest->arena, lattice->run, cells, digest->reader.log);
    for (int c = 0; c < cells; c++)
        lattice->run[c] = NO_RUN;
    for (int64_t first = 0; first < runs->count; first += SLAB)
        TRY(scan_slab(digest, runs, lattice, first));
    for (int c = 0; c < cells; c++)
        filled += lattice->run[c] != NO_RUN;
    lattice->full = 2 * filled > cells;
    return OK;
}

Status runs_values(Digest *digest, const Runs *runs, const Column *column, const int64_t *which, int count,
                   double *values) {
    int64_t width = column_items(column) / runs->count, present[SAMPLED_RUNS];
    for (int i = 0; i < count; i++)
        present[i] = which[i] == NO_RUN ? 0 : which[i];
    if (width == 1)
        TRY(reader_pick(&digest->reader, column, present, count, values));
    for (int i = 0; i < count; i++) {
        Spread spread;
        if (width != 1)
            TRY(sample_spread(&digest->reader, column, present[i] * width, width, &spread));
        values[i] = which[i] == NO_RUN ? NAN : width == 1 ? values[i] : spread.mean;
    }
    return OK;
}
