/* The datasets of the last result, or of a file that has been opened in its place. */
#include "api/solver.h"

#include "config/normal.h"
#include "output/result.h"

#include <string.h>

void solver_close_file(bellman_solver *solver) {
    if (solver->file.path)
        reader_close(&solver->file);
    solver->file = (Reader){0};
}

static Status open_file(bellman_solver *solver, const char *path) {
    solver_close_file(solver);
    layout_free(&solver->layout);
    const char *copy = arena_printf(&solver->layout.arena, "%s", path);
    Status status = copy ? reader_open(&solver->file, copy, &solver->log) : OUT_OF_MEMORY(&solver->log);
    if (status != OK)
        solver_close_file(solver);
    return status;
}

bellman_status bellman_open(bellman_solver *solver, const char *result) { API_CALL(solver, open_file(solver, result)); }

/* NULL past the last. */
static const Column *column_at(const bellman_solver *solver, int c) {
    bool opened = solver->file.path;
    return c >= 0 && c < (opened ? solver->file.count : solver->layout.count)
               ? (opened ? solver->file.columns : solver->layout.column) + c
               : NULL;
}

const char *bellman_dataset(const bellman_solver *solver, int index) {
    return column_at(solver, index) ? column_at(solver, index)->name : NULL;
}

static const Column *find_dataset(const bellman_solver *solver, const char *name) {
    const Column *column;
    for (int c = 0; (column = column_at(solver, c)); c++)
        if (!strcmp(column->name, name))
            return column;
    for (int c = 0; (column = column_at(solver, c)) && !same_name(column->name, name, strlen(name));)
        c++;
    return column;
}

int bellman_shape(const bellman_solver *solver, const char *name, int64_t shape[BELLMAN_MAX_RANK]) {
    const Column *column = find_dataset(solver, name);
    for (int d = 0; shape && column && d < column->rank; d++)
        shape[d] = column->shape[d];
    return column ? column->rank : -1;
}

static Status read_numbers(bellman_solver *solver, const char *name, int64_t first, int64_t count, double *out) {
    const Column *column = find_dataset(solver, name);
    if (!column || column->type == TYPE_TEXT)
        return FAIL(&solver->log, BAD_INPUT, "the result has no dataset of numbers called %s", name);
    if (first < 0 || count < 0 || count > column_items(column) - first)
        return FAIL(&solver->log, BAD_INPUT, "%s has only %lld numbers", name, (long long)column_items(column));
    return solver->file.path ? reader_get(&solver->file, column, first, count, TYPE_F64, out)
                             : layout_read(&solver->layout, (int)(column - solver->layout.column), &solver->engine,
                                           first, count, out);
}

bellman_status bellman_read(bellman_solver *solver, const char *name, int64_t first, int64_t count, double *out) {
    API_CALL(solver, read_numbers(solver, name, first, count, out));
}

double bellman_number(bellman_solver *solver, const char *name) {
    double number = NAN;
    return find_dataset(solver, name) && read_numbers(solver, name, 0, 1, &number) == OK ? number : NAN;
}

/* After a comma, unless there is no text. */
static void add_member(Text *json, const char *key, const char *text) {
    if (!text)
        return;
    text_printf(json, ", \"%s\": ", key);
    json_string(json, text);
}

static void add_list(Text *json, const char *key, const char *const *texts, int64_t count) {
    text_printf(json, ", \"%s\": [", key);
    for (int64_t i = 0; i < count; i++) {
        text_append(json, ",", i > 0);
        json_string(json, texts[i]);
    }
    text_append(json, "]", 1);
}

static Status add_texts(bellman_solver *solver, int c, Arena *scratch) {
    const Column *column = column_at(solver, c);
    const char *const *texts;
    if (solver->file.path) {
        const char **read;
        NEW(scratch, read, column_items(column), &solver->log);
        TRY(reader_get_texts(&solver->file, column, 0, column_items(column), scratch, read));
        texts = read;
    } else {
        texts = column->rank ? solver->layout.source[c].texts : &solver->layout.source[c].text;
    }
    add_list(&solver->text, "texts", texts, column_items(column));
    return OK;
}

static Status list_datasets(bellman_solver *solver, Arena *scratch) {
    static const char *const TYPES[] = {"float64", "float32", "int32", "int64", "text"};
    Text *json = &solver->text;
    const Column *column;
    if (!column_at(solver, 0))
        return FAIL(&solver->log, BAD_INPUT, "there is no result");
    Heading heading = solver->file.path ? solver->file.heading : solver_heading(solver, solver->account.kind);
    text_printf(json, "{\"attributes\": {\"format_version\": %d", FORMAT_VERSION);
    add_member(json, "bellman_version", heading.version);
    add_member(json, "kind", heading.kind);
    add_member(json, "backend", heading.backend);
    add_member(json, "device", heading.device);
    add_member(json, "name", heading.name);
    add_member(json, "description", heading.description);
    text_printf(json, "}, \"datasets\": [");
    for (int c = 0; (column = column_at(solver, c)); c++) {
        text_printf(json, "%s{\"type\": \"%s\", \"role\": \"%s\", \"shape\": [", c ? "," : "", TYPES[column->type],
                    role_name(column->role));
        for (int d = 0; d < column->rank; d++)
            text_printf(json, d ? ",%lld" : "%lld", (long long)column->shape[d]);
        text_append(json, "]", 1);
        add_member(json, "name", column->name);
        add_member(json, "description", column->description);
        add_list(json, "axes", column->axis, column->rank);
        if (column->type == TYPE_TEXT)
            TRY(add_texts(solver, c, scratch));
        text_append(json, "}", 1);
    }
    text_append(json, "]}", 2);
    return OK;
}

static Status contents(bellman_solver *solver) {
    Arena scratch = {0};
    Status status = list_datasets(solver, &scratch);
    arena_free(&scratch);
    return status;
}

bellman_status bellman_contents(bellman_solver *solver) { API_CALL(solver, contents(solver)); }
