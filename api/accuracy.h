/* What the grids' points and ends cost each quantity of a result. */
#ifndef BELLMAN_ACCURACY_H
#define BELLMAN_ACCURACY_H

#include "output/layout.h"

/* Start from {0}. */
typedef struct {
    Arena arena;
    int count;
    Uncertain *quantity;
    bool refined; /* the grids are no longer the file's */
} Accuracy;

/* A table, with a row for each quantity. */
void accuracy_describe(const Accuracy *accuracy, const Instance *instance, Text *text);

#endif
