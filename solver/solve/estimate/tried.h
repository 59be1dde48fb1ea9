/* The points of an estimation. A place is in the unit cube, and a miss is (model - data) / se. */
#ifndef BELLMAN_TRIED_H
#define BELLMAN_TRIED_H

#include "solver/model/model.h"

/* Set the first two members, and leave the rest zero. */
typedef struct {
    int parameters, targets;
    int64_t count, solved; /* the points from `solved` on have only been asked for */
    Text numbers;          /* by point: its fit, its place and its misses */
} Tried;

/* A fit is infinite until it is known, and if the point could not be solved. */
static inline double *tried_fit(const Tried *tried, int64_t point) {
    return (double *)tried->numbers.data + point * (1 + tried->parameters + tried->targets);
}
static inline double *tried_place(const Tried *tried, int64_t point) { return tried_fit(tried, point) + 1; }
static inline double *tried_miss(const Tried *tried, int64_t point) {
    return tried_place(tried, point) + tried->parameters;
}

/* Gives the new point's number, or -1 if memory has run out. The place must lie elsewhere. */
int64_t tried_ask(Tried *tried, const double *place);
void tried_note(Tried *tried, int64_t point); /* once its misses are set */
int64_t tried_best(const Tried *tried);       /* the first of the lowest fit */
double tried_distance(const Tried *tried, int64_t a, int64_t b);
static inline bool tried_knows(const Tried *tried, int64_t point) { return point >= 0 && point < tried->solved; }
static inline double within_box(double place) { return fmin(fmax(place, 0), 1); }

/* The points that some work has called for, in order, so that it can be run again from its start and get further.
 * Set the first two members, put the cursor at 0 for each run, and free `asked`. */
typedef struct {
    Tried *tried;
    int64_t start; /* a point that it has already */
    Text asked;
    size_t cursor;
} Calls;

/* As tried_ask, but only for a place that this work has not called for before. */
int64_t calls_ask(Calls *calls, const double *place);

#endif
