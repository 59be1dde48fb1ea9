/* Walks the cells of delimited text, with RFC 4180's quotes and any line ends. */
#ifndef BELLMAN_CELLS_H
#define BELLMAN_CELLS_H

#include "config/number.h"

#include <stdint.h>

/* Start from {text, separator}. A copy remembers its place. */
typedef struct {
    const char *at;
    char separator;
    int64_t row, column; /* of the last cell taken, counting from 1 as a spreadsheet does */
    bool in_row;
    bool ran_on; /* a quote was never closed, so its cell took the rest of the text */
} Cells;

/* Moves to the next row that is not blank. False at the end of the text. */
bool cells_next_row(Cells *cells);
/* Takes the row's next cell, trimmed of spaces and quotes. False at the end of the row. */
bool cells_next(Cells *cells, Span *cell);

#endif
