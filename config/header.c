#include "config/header.h"

#include "config/names.h"
#include "config/sweep_axis.h"
#include "solver/expr/spelling.h"

#include <string.h>

enum { MOST_TITLE_ROWS = 100, MOST_WARNINGS = 20, AMBIGUOUS = -2 };

typedef struct {
    const Points *points;
    const Model *model;
    const char *source;
    Names exact, any_case;
    Arena *arena;
    Log *log;
} Reader;

/* A row, as a header. */
typedef struct {
    Cells start;
    int64_t names, width, first_name;
} Candidate;

static Status index_names(Reader *reader) {
    for (int p = reader->model->parameters; p >= 0; p--) { /* tol first, so that a parameter of that name wins */
        const char *name = points_name(reader->model, p);
        bool taken = names_find(&reader->any_case, name, strlen(name)) != NO_NAME;
        names_put(&reader->exact, name, p);
        names_put(&reader->any_case, name, taken ? AMBIGUOUS : p);
    }
    return reader->exact.failed || reader->any_case.failed ? OUT_OF_MEMORY(reader->log) : OK;
}

/* NumPy's savetxt starts its header with "# ". */
static Span heading(const Cells *cells, Span cell) {
    bool marked = cells->column == 1 && cell.length && *cell.text == '#';
    return marked ? span_trim((Span){cell.text + 1, cell.length - 1}) : cell;
}

static int find_name(const Reader *reader, Span name) {
    int parameter = names_find(&reader->exact, name.text, name.length);
    return parameter != NO_NAME ? parameter : names_find(&reader->any_case, name.text, name.length);
}

/* Takes a row. It is data if it has a number under the first name of `best`. */
static Candidate weigh_row(const Reader *reader, Cells *cells, const Candidate *best, bool *is_data) {
    Candidate row = {.start = *cells};
    for (Span cell; cells_next(cells, &cell); row.width++) {
        if (cell.length && find_name(reader, heading(cells, cell)) != NO_NAME && !row.names++)
            row.first_name = cells->column;
        *is_data |= cells->column == best->first_name && !number_read(cell).flaw;
    }
    return row;
}

/* A title may mention a parameter too, so the header is the last row with the most names before the data begin. */
static Candidate find_header(const Reader *reader, const char *text, char separator) {
    Cells cells = {.at = text, .separator = separator};
    Candidate best = {0};
    bool is_data = false;
    for (int rows = 0; rows <= MOST_TITLE_ROWS && !is_data && cells_next_row(&cells); rows++) {
        Candidate row = weigh_row(reader, &cells, &best, &is_data);
        if (!is_data && row.names && row.names >= best.names)
            best = row;
    }
    return best;
}

static Suggestion suggest(const Reader *reader, Span name) {
    Nearest nearest = {.text = name.text, .length = name.length};
    for (int p = 0; p <= reader->model->parameters; p++)
        nearest_offer(&nearest, points_name(reader->model, p));
    return nearest_suggestion(&nearest);
}

static Status refuse_table(const Reader *reader, const char *text) {
    text += strspn(text, " \t\r\n");
    if (!*text)
        return FAIL(reader->log, BAD_INPUT, "%s: the table is empty", reader->source);
    Span first = span_trim((Span){text, strcspn(text, ",;\t\r\n")});
    return FAIL(reader->log, BAD_INPUT,
                "%s: no column names a parameter of %s; the table needs a header of names, separated by commas, "
                "semicolons or tabs, but starts with \"%s\"%s",
                reader->source, reader->model->source, excerpt(first.text, first.length).s, suggest(reader, first).s);
}

static Status add_column(const Reader *reader, const Cells *cells, Span name, bool *taken, Header *header) {
    int parameter = find_name(reader, name);
    const char *where = arena_printf(reader->arena, "%s: row %lld, column %lld", reader->source, (long long)cells->row,
                                     (long long)cells->column);
    if (!where)
        return OUT_OF_MEMORY(reader->log);
    if (parameter == AMBIGUOUS)
        return FAIL(reader->log, BAD_INPUT,
                    "%s: \"%s\" is ambiguous, as several parameters differ from it only in letter case", where,
                    excerpt(name.text, name.length).s);
    if (taken[parameter])
        return FAIL(reader->log, BAD_INPUT, "%s: \"%s\" is varied twice", where, points_name(reader->model, parameter));
    TRY(points_check_column(reader->points, reader->model, parameter, where, reader->log));
    taken[parameter] = true;
    header->target[cells->column - 1] = header->columns;
    header->parameter[header->columns++] = parameter;
    return OK;
}

static Status read_columns(const Reader *reader, Candidate row, Header *header) {
    *header = (Header){.body = row.start, .width = row.width};
    Cells *cells = &header->body;
    bool *taken;
    NEW(reader->arena, header->target, row.width, reader->log);
    NEW(reader->arena, header->parameter, reader->model->parameters + 1, reader->log);
    NEW(reader->arena, taken, reader->model->parameters + 1, reader->log);
    int skipped = 0, refused = 0;
    for (Span cell; refused < MOST_WARNINGS && cells_next(cells, &cell);) {
        Span name = heading(cells, cell);
        header->target[cells->column - 1] = cell.length ? COLUMN_SKIPPED : COLUMN_UNNAMED;
        if (cell.length && find_name(reader, name) != NO_NAME) {
            Status status = add_column(reader, cells, name, taken, header);
            if (status == MACHINE_FAULT)
                return status;
            refused += status != OK;
        } else if (cell.length && skipped++ < MOST_WARNINGS) {
            log_warning(reader->log, "%s: column %lld, \"%s\", names no parameter and is skipped%s", reader->source,
                        (long long)cells->column, excerpt(cell.text, cell.length).s, suggest(reader, name).s);
        }
    }
    if (skipped > MOST_WARNINGS)
        log_warning(reader->log, "%s: so are %d more columns", reader->source, skipped - MOST_WARNINGS);
    return refused ? BAD_INPUT : OK;
}

/* The separator is the one that shows the most names. With one column there is none, and a comma is a decimal mark. */
static Status read_header(Reader *reader, const char *text, Header *header) {
    TRY(index_names(reader));
    Candidate best = {0};
    for (const char *separator = ";\t,|"; *separator; separator++) {
        Candidate row = find_header(reader, text, *separator);
        bool later = row.start.row > best.start.row, wider = row.start.row == best.start.row && row.width > best.width;
        if (row.names > best.names || (row.names == best.names && (later || wider)))
            best = row;
    }
    return best.names ? read_columns(reader, best, header) : refuse_table(reader, text);
}

Status header_read(Header *header, const Points *points, const Model *model, const char *text, const char *source,
                   Arena *arena, Log *log) {
    Reader reader = {points, model, source, .any_case = {.any_case = true}, .arena = arena, .log = log};
    Status status = read_header(&reader, text, header);
    names_free(&reader.exact);
    names_free(&reader.any_case);
    return status;
}
