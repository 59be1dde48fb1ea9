#include "config/header.h"

#include "config/names.h"
#include "config/normal.h"
#include "solver/expr/spelling.h"

#include <string.h>

enum { MOST_TITLE_ROWS = 100, MOST_WARNINGS = 20, AMBIGUOUS = -2 };

typedef struct {
    const Wanted *wanted;
    const char *source;
    Names exact, any_case;
    Arena *arena;
    Log *log;
} HeaderSearch;

/* A row, as a header. */
typedef struct {
    Cells start;
    int64_t names, width, first_name;
} HeaderRow;

static Status index_names(HeaderSearch *search) {
    for (int p = search->wanted->count - 1; p >= 0; p--) { /* tol first, so that a parameter of that name wins */
        const char *name = search->wanted->name[p];
        bool taken = names_find(&search->any_case, name, strlen(name)) != NO_NAME;
        names_put(&search->exact, name, p);
        names_put(&search->any_case, name, taken ? AMBIGUOUS : p);
    }
    return search->exact.failed || search->any_case.failed ? OUT_OF_MEMORY(search->log) : OK;
}

/* NumPy's savetxt starts its header with "# ". */
static Span heading(const Cells *cells, Span cell) {
    bool marked = cells->column == 1 && cell.length && *cell.text == '#';
    return marked ? span_trim((Span){cell.text + 1, cell.length - 1}) : cell;
}

static int find_name(const HeaderSearch *search, Span name) {
    NormalBuffer buffer;
    name.text = normal_name(name.text, &name.length, &buffer);
    int parameter = names_find(&search->exact, name.text, name.length);
    return parameter != NO_NAME ? parameter : names_find(&search->any_case, name.text, name.length);
}

/* Takes a row. It is data if it has a number under the first name of `best`. */
static HeaderRow weigh_row(const HeaderSearch *search, Cells *cells, const HeaderRow *best, bool *is_data) {
    HeaderRow row = {.start = *cells};
    for (Span cell; cells_next(cells, &cell); row.width++) {
        if (cell.length && find_name(search, heading(cells, cell)) != NO_NAME && !row.names++)
            row.first_name = cells->column;
        *is_data |= cells->column == best->first_name && !number_read(cell).flaw;
    }
    return row;
}

/* A title may mention a parameter too, so the header is the last row with the most names before the data begin. */
static HeaderRow find_header(const HeaderSearch *search, const char *text, char separator) {
    Cells cells = {.at = text, .separator = separator};
    HeaderRow best = {0};
    bool is_data = false;
    for (int rows = 0; rows <= MOST_TITLE_ROWS && !is_data && cells_next_row(&cells); rows++) {
        HeaderRow row = weigh_row(search, &cells, &best, &is_data);
        if (!is_data && row.names && row.names >= best.names)
            best = row;
    }
    return best;
}

static Suggestion suggest(const HeaderSearch *search, Span name) {
    Nearest nearest = {.text = name.text, .length = name.length};
    for (int p = 0; p < search->wanted->count; p++)
        nearest_offer(&nearest, search->wanted->name[p]);
    return nearest_suggestion(&nearest);
}

static Status refuse_table(const HeaderSearch *search, const char *text) {
    text += strspn(text, " \t\r\n");
    if (!*text)
        return FAIL(search->log, BAD_INPUT, "%s: the table is empty", search->source);
    Span first = span_trim((Span){text, strcspn(text, ",;\t\r\n")});
    if (!search->wanted->model)
        return FAIL(search->log, BAD_INPUT, "%s: no column is headed \"%s\"; the table starts with \"%s\"",
                    search->source, excerpt_string(search->wanted->name[0]).s, excerpt(text, strcspn(text, "\r\n")).s);
    return FAIL(search->log, BAD_INPUT,
                "%s: no column names a parameter of %s; the table needs a header of names, separated by commas, "
                "semicolons or tabs, but starts with \"%s\"%s",
                search->source, search->wanted->model, excerpt(first.text, first.length).s, suggest(search, first).s);
}

static Status add_column(const HeaderSearch *search, const Cells *cells, Span name, bool *taken, Header *header) {
    int parameter = find_name(search, name);
    const char *where = arena_printf(search->arena, "%s: row %lld, column %lld", search->source, (long long)cells->row,
                                     (long long)cells->column);
    if (!where)
        return OUT_OF_MEMORY(search->log);
    if (parameter == AMBIGUOUS)
        return FAIL(search->log, BAD_INPUT,
                    "%s: \"%s\" is ambiguous, as several parameters differ from it only in letter case", where,
                    excerpt(name.text, name.length).s);
    if (taken[parameter])
        return FAIL(search->log, BAD_INPUT, "%s: \"%s\" %s", where, search->wanted->name[parameter],
                    search->wanted->model ? "is varied twice" : "heads two columns");
    if (search->wanted->check)
        TRY(search->wanted->check(search->wanted->context, parameter, where, search->log));
    taken[parameter] = true;
    header->target[cells->column - 1] = header->columns;
    header->parameter[header->columns++] = parameter;
    return OK;
}

static Status read_columns(const HeaderSearch *search, HeaderRow row, Header *header) {
    *header = (Header){.body = row.start, .width = row.width};
    Cells *cells = &header->body;
    bool *taken;
    NEW(search->arena, header->target, row.width, search->log);
    NEW(search->arena, header->parameter, search->wanted->count, search->log);
    NEW(search->arena, taken, search->wanted->count, search->log);
    int skipped = 0, refused = 0;
    for (Span cell; refused < MOST_WARNINGS && cells_next(cells, &cell);) {
        Span name = heading(cells, cell);
        header->target[cells->column - 1] = cell.length ? COLUMN_SKIPPED : COLUMN_UNNAMED;
        if (cell.length && find_name(search, name) != NO_NAME) {
            Status status = add_column(search, cells, name, taken, header);
            if (status == MACHINE_FAULT)
                return status;
            refused += status != OK;
        } else if (cell.length && search->wanted->model && skipped++ < MOST_WARNINGS) {
            log_warning(search->log, "%s: column %lld, \"%s\", names no parameter and is skipped%s", search->source,
                        (long long)cells->column, excerpt(cell.text, cell.length).s, suggest(search, name).s);
        }
    }
    if (skipped > MOST_WARNINGS)
        log_warning(search->log, "%s: so are %d more columns", search->source, skipped - MOST_WARNINGS);
    return refused ? BAD_INPUT : OK;
}

/* The separator is the one that shows the most names. With one column there is none, and a comma is a decimal mark. */
static Status read_header(HeaderSearch *search, const char *text, Header *header) {
    TRY(index_names(search));
    HeaderRow best = {0};
    for (const char *separator = ";\t,|"; *separator; separator++) {
        HeaderRow row = find_header(search, text, *separator);
        bool later = row.start.row > best.start.row, wider = row.start.row == best.start.row && row.width > best.width;
        if (row.names > best.names || (row.names == best.names && (later || wider)))
            best = row;
    }
    return best.names ? read_columns(search, best, header) : refuse_table(search, text);
}

Status header_read(Header *header, const Wanted *wanted, const char *text, const char *source, Arena *arena, Log *log) {
    HeaderSearch search = {wanted, source, .any_case = {.any_case = true}, .arena = arena, .log = log};
    Status status = read_header(&search, text, header);
    names_free(&search.exact);
    names_free(&search.any_case);
    return status;
}
