/* A table whose rows are the points of a sweep. */
#include "config/source.h"
#include "config/sweep_axis.h"
#include "config/table.h"

typedef struct {
    const Points *points;
    const Model *model;
} Varying;

static Status check_column(const void *context, int parameter, const char *where, Log *log) {
    const Varying *varying = context;
    return points_check_column(varying->points, varying->model, parameter, where, log);
}

static Status read_points(Points *points, const Model *model, const char *text, const char *source, Arena *scratch,
                          Log *log) {
    const char **names;
    NEW(scratch, names, model->parameters + 1, log);
    for (int p = 0; p <= model->parameters; p++)
        names[p] = points_name(model, p);
    Wanted wanted = {model->parameters + 1, names, model->source, check_column, .context = &(Varying){points, model}};
    NumberTable table;
    TRY(table_open(&table, &wanted, text, source, MOST_RUNS, scratch, log));
    TRY(points_check_count(points, (double)table.rows, source, log));
    PointsAxis axis = {.count = table.rows, .columns = table.header.columns};
    TRY(table_read(&table, &points->arena, &axis.values, log));
    return points_add(points, axis, table.header.parameter, log);
}

/* Frees `text`, whose reading gave `status`. */
static Status read_decoded(Points *points, const Model *model, Status status, Text *text, const char *source,
                           Log *log) {
    Arena scratch = {0};
    if (status == OK)
        status = read_points(points, model, text_string(text), source, &scratch, log);
    arena_free(&scratch);
    text_free(text);
    return log->errors.failed || log->warnings.failed ? OUT_OF_MEMORY(log) : status;
}

Status points_read_file(Points *points, const Model *model, const char *path, Log *log) {
    Text text = {0};
    return read_decoded(points, model, source_read(path, &text, log), &text, path, log);
}

Status points_read_text(Points *points, const Model *model, const char *bytes, size_t length, const char *source,
                        Log *log) {
    Text text = {0};
    return read_decoded(points, model, source_decode(bytes, length, source, &text, log), &text, source, log);
}
