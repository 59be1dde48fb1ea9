#include "config/table.h"

#include "solver/base/host.h"
#include "solver/expr/spelling.h"

#include <math.h>
#include <string.h>
#include <strings.h>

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
    const Wanted *wanted;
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
    const char *name = target >= 0                ? table->wanted->name[header->parameter[target]]
                       : target == COLUMN_SKIPPED ? "skipped"
                                                  : "no header";
    const char *quote = at.cell.length ? "\"" : "";
    log_error(table->log, "%s: row %lld, column %lld (%s): %s%s%s %s", table->source, (long long)at.row,
              (long long)at.column, name, quote, at.cell.length ? excerpt(at.cell.text, at.cell.length).s : "the cell",
              quote, cause);
    table->mistakes++;
}

/* As spreadsheets, R, Stata and Python write it. */
static bool is_gap(Span cell) {
    static const char *const words[] = {"", ".", "na", "n/a", "#n/a", "nan", "null"};
    bool gap = cell.length == 2 && cell.text[0] == '.' && cell.text[1] >= 'a' && cell.text[1] <= 'z';
    for (size_t w = 0; w < sizeof words / sizeof *words; w++)
        gap |= cell.length == strlen(words[w]) && !strncasecmp(cell.text, words[w], cell.length);
    return gap;
}

static double read_cell(TableReading *table, Sighting at) {
    if (table->wanted->gaps && is_gap(at.cell))
        return NAN;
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
    } else if (!table->warned && table->wanted->model) {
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
    char separator = table->header.body.separator; /* a model's lists, such as life tables, often count in thousands */
    bool suggests_commas = table->wanted->model ? separator != ',' : separator == ';' && table->header.width > 1;
    if (point->doubtful.row && comma->certain.row)
        refuse_cell(
            table, point->doubtful,
            "is ambiguous among decimal commas, as its point may separate thousands; use a comma, or drop the point");
    else if (comma->doubtful.row && (has_points || (!suggests_commas && !comma->certain.row)))
        refuse_cell(table, comma->doubtful,
                    "is ambiguous, as its comma may separate thousands; use a decimal point, or drop the comma");
}

/* Moves on to the next row, and `index` with it. Where gaps are allowed a row of empty cells counts, but in a table of
 * several columns an empty line has no cells. */
static bool next_row(const NumberTable *table, Cells *cells, int64_t *index) {
    for (Span rest; cells->in_row && cells_next(cells, &rest);)
        continue;
    Cells before = *cells;
    if (!cells_next_row(cells))
        return false;
    int64_t separators = 0, width = table->header.width;
    for (const char *at = before.at; at < cells->at; at++)
        separators += *at == cells->separator;
    *index += !table->wanted->gaps ? 1 : width > 1 ? 1 + separators / (width - 1) : cells->row - before.row;
    return true;
}

Status table_open(NumberTable *table, const Wanted *wanted, const char *text, const char *source, int64_t most_rows,
                  Arena *scratch, Log *log) {
    *table = (NumberTable){.wanted = wanted, .source = source};
    TRY(header_read(&table->header, wanted, text, source, scratch, log));
    for (Cells cells = table->header.body; table->rows <= most_rows && next_row(table, &cells, &table->rows);)
        continue;
    return table->rows ? OK
                       : FAIL(log, BAD_INPUT, "%s: the table has a header, in row %lld, but no rows under it", source,
                              (long long)table->header.body.row);
}

Status table_read(const NumberTable *table, Arena *arena, double **values, Log *log) {
    const Header *header = &table->header;
    TableReading reading = {table->wanted, table->source, *header, .log = log};
    TRY(host_require((double)table->rows * header->columns * sizeof(double), table->source, log));
    NEW(arena, *values, table->rows * header->columns, log);
    int64_t last_named = header->width;
    while (header->target[last_named - 1] == COLUMN_UNNAMED)
        last_named--;
    for (int64_t i = 0; i < table->rows * header->columns; i++)
        (*values)[i] = NAN;
    Cells cells = header->body;
    for (int64_t i = -1, last = 0;
         reading.mistakes <= MOST_MISTAKES && next_row(table, &cells, &i) && i < table->rows;) {
        if (i && cells.row > last + 1 && header->width == 1 && !table->wanted->model) /* it would shift the list */
            read_cell(&reading, (Sighting){last + 1, 1, {"", 0}});
        read_row(&reading, &cells, last_named, *values + i * header->columns);
        last = cells.row;
    }
    check_marks(&reading);
    return reading.mistakes ? BAD_INPUT : OK;
}
