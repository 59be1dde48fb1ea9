/* The rows of a table of points. */
#include "config/header.h"
#include "config/source.h"
#include "config/sweep_axis.h"
#include "solver/base/host.h"
#include "solver/expr/spelling.h"

enum { MOST_MISTAKES = 100 };

/* A cell and its place. Row 0 stands for none. */
typedef struct {
    int64_t row, column;
    Span cell;
} Sighting;

/* How the table has used a decimal mark: the first cell where it must be one, and where it might group thousands. */
typedef struct {
    Sighting certain, doubtful;
} Usage;

typedef struct {
    const Model *model;
    const char *source;
    Header header;
    Usage point, comma;
    int mistakes;
    bool warned;
    Log *log;
} TableReading;

static void refuse_cell(TableReading *table, Sighting at, const char *cause) {
    const Header *header = &table->header;
    int target = at.column <= header->width ? header->target[at.column - 1] : COLUMN_UNNAMED;
    const char *name = target >= 0                ? points_name(table->model, header->parameter[target])
                       : target == COLUMN_SKIPPED ? "skipped"
                                                  : "no header";
    const char *quote = at.cell.length ? "\"" : "";
    log_error(table->log, "%s: row %lld, column %lld (%s): %s%s%s %s", table->source, (long long)at.row,
              (long long)at.column, name, quote, at.cell.length ? excerpt(at.cell.text, at.cell.length).s : "the cell",
              quote, cause);
    table->mistakes++;
}

static double read_cell(TableReading *table, Sighting at) {
    Typed typed = number_read(at.cell);
    if (typed.flaw)
        refuse_cell(table, at, typed.flaw);
    Usage *usage = typed.mark == '.' ? &table->point : &table->comma;
    Sighting *first = typed.may_group ? &usage->doubtful : &usage->certain;
    if (typed.mark && !first->row)
        *first = at;
    return typed.value;
}

/* An unnamed column on the left is a row index, as pandas and R write one. On the right it means a shifted row. */
static void pass_over(TableReading *table, Sighting at, bool is_last) {
    if (is_last) {
        refuse_cell(table, at,
                    table->header.body.separator == ','
                        ? "stands past the last header; with decimal commas, separate the columns by semicolons"
                        : "stands past the last header");
    } else if (!table->warned) {
        log_warning(table->log, "%s: column %lld has no header and is skipped", table->source, (long long)at.column);
        table->warned = true;
    }
}

static void read_row(TableReading *table, Cells *cells, int64_t last_named, double *values) {
    const Header *header = &table->header;
    for (Span cell; cells_next(cells, &cell);) {
        Sighting at = {cells->row, cells->column, cell};
        int target = at.column <= header->width ? header->target[at.column - 1] : COLUMN_UNNAMED;
        if (cells->ran_on) {
            refuse_cell(table, at, "opens a quote that is never closed");
            return;
        }
        if (target >= 0)
            values[target] = read_cell(table, at);
        else if (target == COLUMN_UNNAMED && cell.length)
            pass_over(table, at, at.column > last_named);
        if (at.column > last_named && cell.length)
            return;
    }
    for (int64_t column = cells->column + 1; column <= last_named; column++)
        if (header->target[column - 1] >= 0)
            read_cell(table, (Sighting){cells->row, column, {"", 0}});
}

/* 1,024 and 1.024 are decimals unless the rest of the table gives cause for doubt. */
static void check_marks(TableReading *table) {
    const Usage *point = &table->point, *comma = &table->comma;
    bool has_points = point->certain.row || point->doubtful.row;
    if (point->doubtful.row && comma->certain.row)
        refuse_cell(
            table, point->doubtful,
            "is ambiguous among decimal commas, as its point may separate thousands; use a comma, or drop the point");
    else if (comma->doubtful.row && (has_points || (table->header.body.separator == ',' && !comma->certain.row)))
        refuse_cell(table, comma->doubtful,
                    "is ambiguous, as its comma may separate thousands; use a decimal point, or drop the comma");
}

static Status count_rows(const TableReading *table, const Points *points, int64_t *rows) {
    Cells cells = table->header.body;
    for (*rows = 0; *rows <= MOST_RUNS && cells_next_row(&cells);)
        ++*rows;
    if (!*rows)
        return FAIL(table->log, BAD_INPUT, "%s: the table has a header, in row %lld, but no rows under it",
                    table->source, (long long)table->header.body.row);
    return points_check_count(points, (double)*rows, table->source, table->log);
}

static Status read_table(TableReading *table, Points *points) {
    const Header *header = &table->header;
    PointsAxis axis = {.columns = header->columns};
    TRY(count_rows(table, points, &axis.count));
    TRY(host_require((double)axis.count * axis.columns * sizeof(double), table->source, table->log));
    NEW(&points->arena, axis.values, axis.count * axis.columns, table->log);
    int64_t last_named = header->width;
    while (header->target[last_named - 1] == COLUMN_UNNAMED)
        last_named--;
    Cells cells = header->body;
    for (int64_t i = 0; i < axis.count && table->mistakes <= MOST_MISTAKES && cells_next_row(&cells); i++)
        read_row(table, &cells, last_named, axis.values + i * axis.columns);
    check_marks(table);
    return table->mistakes ? BAD_INPUT : points_add(points, axis, header->parameter, table->log);
}

/* Frees `text`, whose reading gave `status`. */
static Status read_decoded(Points *points, const Model *model, Status status, Text *text, const char *source,
                           Log *log) {
    TableReading table = {.model = model, .source = source, .log = log};
    Arena scratch = {0};
    if (status == OK)
        status = header_read(&table.header, points, model, text_string(text), source, &scratch, log);
    if (status == OK)
        status = read_table(&table, points);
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
