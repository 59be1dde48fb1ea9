#include "output/view/table.h"

#include "output/view/words.h"

#include <string.h>

enum { GAP = 2, NARROWEST_PROSE = 12 };

static bool make_room(Table *table) {
    if (table->cells < table->capacity)
        return true;
    const char **cell = arena_alloc(table->arena, 2 * table->cells + 32, sizeof *cell);
    if (!cell)
        return false;
    if (table->cells)
        memcpy(cell, table->cell, (size_t)table->cells * sizeof *cell);
    table->cell = cell;
    table->capacity = 2 * table->cells + 32;
    return true;
}

void table_text(Table *table, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    const char *copy = text.failed ? NULL : arena_copy(table->arena, text_string(&text), text.length);
    text_free(&text);
    table->failed = table->failed || !copy || !make_room(table);
    if (!table->failed)
        table->cell[table->cells++] = copy;
}

static void add_right(Table *table, Word word) {
    table->right[table->cells % table->columns] = true;
    table_text(table, "%s", word.s);
}

void table_number(Table *table, double x, int digits) { add_right(table, word_rounded(x, digits)); }

void table_count(Table *table, double count) { add_right(table, word_count(count)); }

void table_column(Table *table, const char *heading) {
    table->headed = true;
    table->columns++;
    table_text(table, "%s", heading);
}

bool table_uses_column(const Table *table, int column) {
    for (int row = table->headed; row < table_rows(table); row++)
        if (*table_cell(table, row, column))
            return true;
    return false;
}

static int column_width(const Table *table, int column, int most) {
    int width = 0;
    for (int row = 0; row < table_rows(table); row++) {
        int own = words_width(table_cell(table, row, column));
        width = own > width ? own : width;
    }
    return width < most ? width : most;
}

/* The columns that are printed side by side. */
typedef struct {
    int count, column[MOST_COLUMNS], width[MOST_COLUMNS];
} Block;

/* Takes the first column and as many as fit from *next on. A last column of words may be narrowed, since it wraps. */
static Block next_block(const Table *table, int *next, int width) {
    Block block = {.count = 1, .width = {column_width(table, 0, (width - 2 * GAP) / 2)}};
    for (int room = width - 2 * GAP - block.width[0]; *next < table->columns; ++*next) {
        if (!table_uses_column(table, *next))
            continue;
        int needed = column_width(table, *next, width);
        bool wraps = *next == table->columns - 1 && !table->right[*next] && room >= NARROWEST_PROSE;
        if (needed > room && !wraps && block.count > 1)
            break;
        block.column[block.count] = *next;
        block.width[block.count++] = needed < room ? needed : room;
        room -= needed + GAP;
    }
    return block;
}

static void print_row(const Table *table, const Block *block, int row, Text *out) {
    int at = 0, owed = 0; /* spaces are written only when something follows them */
    for (int b = 0; b < block->count; b++) {
        const char *cell = table_cell(table, row, block->column[b]);
        int room = block->width[b], spare = room > words_width(cell) ? room - words_width(cell) : 0;
        bool right = table->right[block->column[b]];
        owed += GAP + (right ? spare : 0);
        at += GAP;
        if (*cell) {
            words_repeat(out, " ", owed);
            owed = 0;
        }
        if (b == block->count - 1 && !right) {
            words_wrap(out, cell, at, at + room);
            return;
        }
        words_clip(out, cell, room);
        owed += right ? 0 : spare;
        at += room;
    }
    text_append(out, "\n", 1);
}

void table_print(const Table *table, int width, bool colour, Text *out) {
    if (table_is_empty(table))
        return;
    text_printf(out, "\n%s", colour ? "\033[1m" : "");
    words_clip(out, table->title, width);
    text_printf(out, "%s\n", colour ? "\033[0m" : "");
    for (int next = 1; next < table->columns;) {
        text_printf(out, "%s", next > 1 ? "\n" : "");
        Block block = next_block(table, &next, width);
        for (int row = 0; row < table_rows(table); row++) {
            bool dim = colour && table->headed && !row;
            text_printf(out, "%s", dim ? "\033[2m" : "");
            print_row(table, &block, row, out);
            text_printf(out, "%s", dim ? "\033[0m" : "");
        }
    }
}
