/* Finds the separator and the header of a table, and which of some wanted names each column has. */
#ifndef BELLMAN_HEADER_H
#define BELLMAN_HEADER_H

#include "config/cells.h"
#include "solver/base/arena.h"

enum { COLUMN_SKIPPED = -1, COLUMN_UNNAMED = -2 };

typedef struct {
    int count;
    const char *const *name;
    /* Whose parameters they are, in a table of points. NULL where one column is wanted, and others are to be expected.
     */
    const char *model;
    Status (*check)(const void *context, int name, const char *where, Log *log); /* may refuse a column; or NULL */
    const void *context;
    bool gaps; /* a cell or a row may say that there is no number, which gives NaN */
} Wanted;

typedef struct {
    Cells body;     /* at the end of the header's row */
    int64_t width;  /* cells in the header */
    int *target;    /* for each of them, an index of `parameter`, or one of the two above */
    int columns;    /* that have a wanted name */
    int *parameter; /* which name, for each of those */
} Header;

Status header_read(Header *header, const Wanted *wanted, const char *text, const char *source, Arena *arena, Log *log);

#endif
