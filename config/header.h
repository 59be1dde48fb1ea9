/* Finds the separator and the header of a table of points, and what each column sets. */
#ifndef BELLMAN_HEADER_H
#define BELLMAN_HEADER_H

#include "config/cells.h"
#include "config/points.h"

enum { COLUMN_SKIPPED = -1, COLUMN_UNNAMED = -2 };

typedef struct {
    Cells body;     /* at the end of the header's row */
    int64_t width;  /* cells in the header */
    int *target;    /* for each of them, an index of `parameter`, or one of the two above */
    int columns;    /* that name a parameter */
    int *parameter; /* of each of those */
} Header;

Status header_read(Header *header, const Points *points, const Model *model, const char *text, const char *source,
                   Arena *arena, Log *log);

#endif
