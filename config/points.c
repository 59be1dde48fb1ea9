#include "config/sweep_axis.h"

#include "solver/base/fingerprint.h"

#include <string.h>

const char *points_name(const Model *model, int parameter) {
    return parameter == model->parameters ? "tol" : model->parameter[parameter].name;
}

Status points_check_column(const Points *points, const Model *model, int parameter, const char *where, Log *log) {
    const char *name = points_name(model, parameter);
    if (parameter < model->parameters && !strcmp(name, "tol"))
        return FAIL(log, BAD_INPUT,
                    "%s: \"tol\" is ambiguous, being both a parameter and the solver's tolerance; rename the parameter",
                    where);
    if (parameter < model->parameters && model_reads_list(model, parameter))
        return FAIL(log, BAD_INPUT, "%s: \"%s\" cannot be varied: it is a list; vary a parameter that its entries use",
                    where, name);
    for (int u = 0; u < model->unknowns; u++)
        if (model->unknown[u].parameter == parameter)
            return FAIL(
                log, BAD_INPUT,
                "%s: \"%s\" cannot be varied: it is an unknown that the equilibrium solves for, unless --fix holds it",
                where, name);
    for (int c = 0; c < points->columns; c++)
        if (points->parameter[c] == parameter)
            return FAIL(log, BAD_INPUT, "%s: \"%s\" is varied twice", where, name);
    return OK;
}

Status points_check_count(const Points *points, double count, const char *where, Log *log) {
    if (count * (points->axis ? (double)points->runs : 1) <= MOST_RUNS)
        return OK;
    return FAIL(log, BAD_INPUT, "%s: the sweep would pass the limit of %s runs", where, word_count(MOST_RUNS).s);
}

Status points_add(Points *points, PointsAxis axis, const int *parameters, Log *log) {
    PointsAxis *added;
    int *columns;
    NEW(&points->arena, added, 1, log);
    NEW(&points->arena, columns, points->columns + axis.columns, log);
    for (int c = 0; c < points->columns + axis.columns; c++)
        columns[c] = c < points->columns ? points->parameter[c] : parameters[c - points->columns];
    *added = axis;
    added->slower = points->axis;
    added->first = points->columns;
    points->runs = (points->axis ? points->runs : 1) * axis.count;
    points->columns += axis.columns;
    points->parameter = columns;
    points->axis = added;
    return OK;
}

void points_free(Points *points) {
    arena_free(&points->arena);
    *points = (Points){0};
}

/* With the extra digits of a long double, the fourth point of 0.9:0.99:10 is the double that typing 0.93 gives. */
static double axis_value(const PointsAxis *axis, int64_t i, int column) {
    int64_t last = axis->count - 1;
    if (axis->values)
        return axis->values[i * axis->columns + column];
    if (i == 0 || i == last)
        return (double)(i ? axis->high : axis->low);
    long double below = axis->low * (last - i), sum = below + axis->high * i;
    return fabsl(sum) < 1e-18L * fabsl(below) ? 0 : (double)(sum / last);
}

void points_override(const Points *points, const Model *model, int64_t run, double *override) {
    for (int p = 0; p <= model->parameters; p++)
        override[p] = NAN;
    for (const PointsAxis *axis = points->axis; axis; run /= axis->count, axis = axis->slower)
        for (int c = 0; c < axis->columns; c++)
            override[points->parameter[axis->first + c]] = axis_value(axis, run % axis->count, c);
}

/* Each value of the column holds for `repeats` runs in a row. */
static Hash hash_column(const Points *points, const PointsAxis *axis, int column, int64_t repeats) {
    enum { BLOCK = 256 };
    Hash hash = fingerprint_bytes((Hash){0}, &points->parameter[axis->first + column], sizeof *points->parameter);
    double block[BLOCK];
    for (int64_t start = 0; start < points->runs; start += BLOCK) {
        size_t filled = 0;
        for (int64_t run = start; run < points->runs && filled < BLOCK; run++)
            block[filled++] = axis_value(axis, run / repeats % axis->count, column);
        hash = fingerprint_bytes(hash, block, filled * sizeof *block);
    }
    return hash;
}

/* The columns' hashes are added up, so that their order does not count. */
Hash points_hash(const Points *points, Hash seed) {
    Hash sum = {0};
    int64_t repeats = 1;
    for (const PointsAxis *axis = points->axis; axis; repeats *= axis->count, axis = axis->slower)
        for (int c = 0; c < axis->columns; c++) {
            Hash column = hash_column(points, axis, c, repeats);
            sum = (Hash){sum.low + column.low, sum.high + column.high};
        }
    return fingerprint_bytes(seed, &sum, sizeof sum);
}
