/* The derivatives of a path's conditions by its unknowns, in a steady state, factored. Vectors run over the unknowns
 * that are not calibrated, and then over the dates. */
#ifndef BELLMAN_PATH_SYSTEM_H
#define BELLMAN_PATH_SYSTEM_H

#include "solver/solve/path/responses.h"

enum { MOST_PATH_UNKNOWNS = 10000 };

/* Free its arena whatever the status. */
typedef struct {
    Arena arena;
    int dates, unknowns, columns;
    int unknown[MAX_UNKNOWNS], node[MAX_UNKNOWNS]; /* the model's number of each, and its parameter's */
    const char *name[MAX_UNKNOWNS];
    int reach[MAX_UNKNOWNS];                       /* from that date on, it acts only beyond the path */
    double unit[MAX_UNKNOWNS], size[MAX_UNKNOWNS]; /* of each unknown; of the terms of its condition */
    double *factors, *scale, *spare;
    int *pivot;
    const char *doubt; /* why there may not be just one path, or NULL */
} System;

/* Lists the unknowns, and refuses too many. */
Status system_open(System *system, const Engine *first, int dates);
/* Adds the unknowns to responses that have been opened for this steady state. It is UNCONVERGED if the conditions leave
 * an unknown free. */
Status system_find(System *system, Engine *rest, const Timeline *like, Responses *responses);
/* The move of the unknowns, in their units, that would give the conditions these values. */
void system_solve(const System *system, const double *conditions, double *move);
/* Whether that leaves this row to itself, as it must some if an unknown acts late. */
bool system_spares(const System *system, int row);

#endif
