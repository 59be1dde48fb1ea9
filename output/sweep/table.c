/* A sweep's result as CSV. */
#include "output/csv.h"
#include "output/sweep/merge.h"
#include "solver/base/draft.h"
#include "solver/expr/lattice.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { BATCH_CELLS = 1 << 18 };

/* How many cells a column takes in each row. */
static int64_t cells(const Column *column) {
    if (!column->rank || strcmp(column->axis[0], "run") != 0)
        return 0;
    return column->rank == 1 ? 1 : column->rank == 2 && column->role == ROLE_AGGREGATE ? column->shape[1] : 0;
}

static bool heads_a_cell(const Reader *reader, const char *name) {
    const Column *column = reader_find(reader, name);
    return column && column->rank == 1 && cells(column);
}

/* A dataset keeps its own name, so a period's cell gives way. No other period's name can end as this one then does. */
static void name_period(const Reader *reader, const Column *column, int64_t t, Text *name) {
    text_printf(name, "_t%lld", (long long)t);
    size_t usual = name->length;
    while (!name->failed && heads_a_cell(reader, name->data))
        text_append(name, "_", 1);
    if (name->length > usual)
        log_warning(reader->log, "in the CSV table, period %lld of %s is called %s, since the model has its own %.*s",
                    (long long)t, column->name, name->data, (int)usual, name->data);
}

static void add_header(const Reader *reader, Text *text) {
    Text name = {0};
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++)
        for (int64_t t = 0; t < cells(column); t++) {
            text_truncate(&name, 0);
            text_printf(&name, "%s", column->name);
            if (column->rank == 2)
                name_period(reader, column, t, &name);
            text_printf(text, "%s", text->length ? "," : "");
            csv_text(text, text_string(&name));
            text->failed |= name.failed;
        }
    text_printf(text, "\n");
    text_free(&name);
}

static Status add_rows(Reader *reader, int64_t first, int64_t count, Arena *arena, Text *text) {
    void **batch;
    NEW(arena, batch, reader->count, reader->log);
    for (int c = 0; c < reader->count; c++) {
        const Column *column = &reader->columns[c];
        int64_t n = cells(column);
        if (n && !(batch[c] = arena_alloc(arena, n * count, sizeof(double))))
            return OUT_OF_MEMORY(reader->log);
        if (n)
            TRY(column->type == TYPE_TEXT ? reader_get_texts(reader, column, first * n, count * n, arena, batch[c])
                                          : reader_get(reader, column, first * n, count * n, TYPE_F64, batch[c]));
    }
    for (int64_t row = 0; row < count; row++) {
        for (int c = 0; c < reader->count; c++)
            for (int64_t n = cells(&reader->columns[c]), i = row * n; i < (row + 1) * n; i++) {
                if (reader->columns[c].type == TYPE_TEXT)
                    csv_text(text, ((const char **)batch[c])[i]);
                else
                    csv_number(text, ((double *)batch[c])[i]);
                text_append(text, ",", 1);
            }
        if (!text->failed)
            text->data[text->length - 1] = '\n';
    }
    return text->failed ? OUT_OF_MEMORY(reader->log) : OK;
}

/* A failed write shows in the stream's error flag. */
static Status write_rows(Reader *reader, FILE *file, Text *text) {
    const Column *run;
    TRY(reader_need(reader, "run", &run));
    int64_t width = 1, first = 0;
    for (int c = 0; c < reader->count; c++)
        width += cells(&reader->columns[c]);
    add_header(reader, text);
    do {
        Arena arena = {0};
        int64_t count = least(tasks_for(BATCH_CELLS, width), run->shape[0] - first);
        Status status = add_rows(reader, first, count, &arena, text);
        arena_free(&arena);
        TRY(status);
        fwrite(text->data, 1, text->length, file);
        text_truncate(text, 0);
        first += count;
    } while (first < run->shape[0] && !ferror(file));
    return OK;
}

Status sweep_to_csv(Reader *reader, const char *path) {
    Draft draft;
    Text text = {0};
    TRY(draft_begin(&draft, path, reader->log));
    FILE *file = fopen(draft.temporary, "wbe");
    Status status = file ? write_rows(reader, file, &text) : OK;
    bool written = file && !ferror(file);
    written = file && !fclose(file) && written;
    if (status == OK && !written)
        status = FAIL(reader->log, MACHINE_FAULT, "%s: cannot write: %s", path, strerror(errno));
    text_free(&text);
    return draft_end(&draft, status, reader->log);
}
