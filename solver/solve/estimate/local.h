/* Least squares from one start, within the unit cube, by MINPACK's Levenberg-Marquardt.
 *
 * MINPACK calls for one point at a time and waits. So a search is run from its start again and again: it stops at the
 * first points that are not yet solved, and asks for those. Many searches can then share each batch. */
#ifndef BELLMAN_LOCAL_H
#define BELLMAN_LOCAL_H

#include "solver/solve/estimate/slopes.h"

/* Set the first three members. */
typedef struct {
    Calls calls;
    bool ragged;      /* the misses move in steps */
    int64_t best;     /* of the points that it has stepped to */
    bool over, tired; /* the latter: it ran out of steps */
} Local;

/* Asks for more points, or else is over. */
Status local_go_on(Local *local, Log *log);

#endif
