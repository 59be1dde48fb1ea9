#include "output/rows.h"

#include "output/csv.h"
#include "solver/base/draft.h"
#include "solver/expr/lattice.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { BATCH_CELLS = 1 << 18 };

/* The numbers come from a reader, or else from a layout. */
typedef struct {
    const Column *columns, *axis;
    int count;
    Log *log;
    Reader *reader;
    const Layout *layout;
} Rows;

/* How many cells a column takes in each row. */
static int64_t cells(const Rows *rows, const Column *column) {
    if (!column->rank || strcmp(column->axis[0], rows->axis->name) != 0)
        return 0;
    return column->rank == 1 ? 1 : column->rank == 2 && column->role == ROLE_AGGREGATE ? column->shape[1] : 0;
}

static bool heads_a_cell(const Rows *rows, const char *name) {
    bool heads = false;
    for (const Column *column = rows->columns; column < rows->columns + rows->count; column++)
        heads |= column->rank == 1 && cells(rows, column) && !strcmp(column->name, name);
    return heads;
}

/* A dataset keeps its own name, so a period's cell gives way. No other period's name can end as this one then does. */
static void name_period(const Rows *rows, const Column *column, int64_t t, Text *name) {
    text_printf(name, "_t%lld", (long long)t);
    size_t usual = name->length;
    while (!name->failed && heads_a_cell(rows, name->data))
        text_append(name, "_", 1);
    if (name->length > usual)
        log_warning(rows->log, "in the CSV table, period %lld of %s is called %s, since the model has its own %.*s",
                    (long long)t, column->name, name->data, (int)usual, name->data);
}

static void add_header(const Rows *rows, Text *text) {
    Text name = {0};
    for (const Column *column = rows->columns; column < rows->columns + rows->count; column++)
        for (int64_t t = 0; t < cells(rows, column); t++) {
            text_truncate(&name, 0);
            text_printf(&name, "%s", column->name);
            if (column->rank == 2)
                name_period(rows, column, t, &name);
            text_printf(text, "%s", text->length ? "," : "");
            csv_text(text, text_string(&name));
            text->failed |= name.failed;
        }
    text_printf(text, "\n");
    text_free(&name);
}

static Status get(const Rows *rows, int c, int64_t first, int64_t count, Arena *arena, void *out) {
    const Column *column = &rows->columns[c];
    return !rows->reader               ? layout_fill(rows->layout, c, NULL, OK, first, count, out)
           : column->type == TYPE_TEXT ? reader_get_texts(rows->reader, column, first, count, arena, out)
                                       : reader_get(rows->reader, column, first, count, TYPE_F64, out);
}

static Status add_rows(const Rows *rows, int64_t first, int64_t count, Arena *arena, Text *text) {
    void **batch;
    NEW(arena, batch, rows->count, rows->log);
    for (int c = 0; c < rows->count; c++) {
        const Column *column = &rows->columns[c];
        int64_t n = cells(rows, column);
        if (n && !(batch[c] = arena_alloc(arena, n * count, sizeof(double))))
            return OUT_OF_MEMORY(rows->log);
        if (n)
            TRY(get(rows, c, first * n, count * n, arena, batch[c]));
    }
    for (int64_t row = 0; row < count; row++) {
        for (int c = 0; c < rows->count; c++)
            for (int64_t n = cells(rows, &rows->columns[c]), i = row * n; i < (row + 1) * n; i++) {
                if (rows->columns[c].type == TYPE_TEXT)
                    csv_text(text, ((const char **)batch[c])[i]);
                else
                    csv_number(text, ((double *)batch[c])[i]);
                text_append(text, ",", 1);
            }
        if (!text->failed)
            text->data[text->length - 1] = '\n';
    }
    return text->failed ? OUT_OF_MEMORY(rows->log) : OK;
}

/* A failed write shows in the stream's error flag. */
static Status write_rows(const Rows *rows, FILE *file, Text *text) {
    int64_t width = 1, first = 0;
    for (int c = 0; c < rows->count; c++)
        width += cells(rows, &rows->columns[c]);
    add_header(rows, text);
    do {
        Arena arena = {0};
        int64_t count = least(tasks_for(BATCH_CELLS, width), rows->axis->shape[0] - first);
        Status status = add_rows(rows, first, count, &arena, text);
        arena_free(&arena);
        TRY(status);
        fwrite(text->data, 1, text->length, file);
        text_truncate(text, 0);
        first += count;
    } while (first < rows->axis->shape[0] && !ferror(file));
    return OK;
}

static Status write_table(const Rows *rows, const char *path) {
    Draft draft;
    Text text = {0};
    TRY(draft_begin(&draft, path, rows->log));
    FILE *file = fopen(draft.temporary, "wbe");
    Status status = file ? write_rows(rows, file, &text) : OK;
    bool written = file && !ferror(file);
    written = file && !fclose(file) && written;
    if (status == OK && !written)
        status = FAIL(rows->log, MACHINE_FAULT, "%s: cannot write: %s", path, strerror(errno));
    text_free(&text);
    return draft_end(&draft, status, rows->log);
}

Status sweep_to_csv(Reader *reader, const char *path) {
    const Column *run;
    TRY(reader_need(reader, "run", &run));
    return write_table(&(Rows){reader->columns, run, reader->count, reader->log, .reader = reader}, path);
}

Status layout_to_csv(const Layout *layout, const char *path, Log *log) {
    return write_table(&(Rows){layout->column, layout->column, layout->count, log, .layout = layout}, path);
}
