/* A table of texts, filled row by row. A failed allocation sets `failed`, and later cells are dropped. */
#ifndef BELLMAN_TABLE_H
#define BELLMAN_TABLE_H

#include "solver/base/arena.h"

enum { MOST_COLUMNS = 40 };

typedef struct {
    Arena *arena;
    const char *title;
    bool headed; /* the first row names the columns */
    int columns, cells, capacity;
    bool right[MOST_COLUMNS]; /* the column holds numbers */
    const char **cell;
    bool failed;
} Table;

void table_text(Table *table, const char *format, ...) PRINTF_LIKE(2, 3);
void table_number(Table *table, double x, int digits);
void table_count(Table *table, double count);
/* Adds a column to a table that has no rows yet. */
void table_column(Table *table, const char *heading);

static inline int table_rows(const Table *table) { return table->columns ? table->cells / table->columns : 0; }
static inline const char *table_cell(const Table *table, int row, int column) {
    return table->cell[row * table->columns + column];
}
static inline bool table_is_empty(const Table *table) { return table_rows(table) <= table->headed; }
bool table_uses_column(const Table *table, int column);

/* For a terminal. Columns that do not fit go below the others, with the first column repeated. */
void table_print(const Table *table, int width, bool colour, Text *out);

#endif
