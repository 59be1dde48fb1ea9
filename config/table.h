/* The numbers in some named columns of delimited text, as spreadsheets and scripts really save it. */
#ifndef BELLMAN_NUMBER_TABLE_H
#define BELLMAN_NUMBER_TABLE_H

#include "config/header.h"

typedef struct {
    const Wanted *wanted;
    const char *source;
    Header header;
    int64_t rows;
} NumberTable;

/* Finds the header, and counts the rows as far as one past `most_rows`. */
Status table_open(NumberTable *table, const Wanted *wanted, const char *text, const char *source, int64_t most_rows,
                  Arena *scratch, Log *log);
/* Gives rows x header.columns numbers, by rows. */
Status table_read(const NumberTable *table, Arena *arena, double **values, Log *log);

#endif
