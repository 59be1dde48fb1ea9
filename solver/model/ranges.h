/* Reading an instance's numbers, with a message for each one out of range. */
#ifndef BELLMAN_RANGES_H
#define BELLMAN_RANGES_H

#include "solver/model/instance.h"

typedef struct {
    double low, high;
    bool excludes_low, excludes_high, whole;
} Range;

#define ANY_NUMBER ((Range){-INFINITY, INFINITY, true, true, false})
#define NOT_NEGATIVE ((Range){0, INFINITY, false, true, false})
#define POSITIVE ((Range){0, INFINITY, true, true, false})
#define A_COUNT ((Range){1, INFINITY, false, true, true})

/* Each returns false if the number is out of range, absent, or depends on an earlier mistake. */
bool range_read(Instance *instance, Field field, Range range, double *value);
bool range_read_or(Instance *instance, Field field, Range range, double otherwise, double *value);
bool range_read_list(Instance *instance, const List *list, double *values);

void instance_error(Instance *instance, const char *path, const char *format, ...) PRINTF_LIKE(3, 4);

/* Makes a shock's nodes and transition matrix once. A mistake leaves its grid NULL. */
Status chain_build(Instance *instance, int shock);
/* Makes the matrices of the later periods, once the horizon is known. */
Status chain_age(Instance *instance, int shock);
/* Makes what instance_unforeseen gives. */
Status chain_settle(Instance *instance, int shock);
/* Finds a grid's size and ends, once; and makes its points. */
Status grid_check(Instance *instance, int variable);
Status grid_build(Instance *instance, int variable);
/* Makes the list that node i reads. */
Status list_build(Instance *instance, int i);
/* Once the grids are built: what the nodes of laws of motion read. */
Status lists_of_laws(Instance *instance);
/* Reports the first point that is not above the one before. */
bool increases(Instance *instance, const char *path, const double *grid, int64_t n, const char *remedy);

#endif
