/* Least squares from one start, within the unit cube, by MINPACK's Levenberg-Marquardt.
 *
 * MINPACK calls for one point at a time and waits. So a search is run from its start again and again: it stops at the
 * first points that are not yet solved, and asks for those. Many searches can then share each batch. */
#ifndef BELLMAN_LOCAL_H
#define BELLMAN_LOCAL_H

#include "solver/solve/estimate/tried.h"

/* Set the first three members, leave the rest zero, and free `asked`. */
typedef struct {
    Tried *tried;
    bool ragged; /* the misses move in steps */
    int64_t start;
    int64_t best;     /* of the points that it has stepped to */
    bool over, tired; /* the latter: it ran out of steps */
    Text asked;       /* the number of each point that it has called for, in order */
    size_t cursor;    /* in that, of this run */
} Local;

/* Asks for more points, or else is over. */
Status local_go_on(Local *local, Log *log);
/* For one that does not search: the misses' derivatives at its start, by central differences, as [parameter][target].
 * Gives false if it had to ask for points, and is then to be called again. */
bool local_slopes(Local *local, double *slope);

#endif
