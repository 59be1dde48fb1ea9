/* The points of all ages as one population. */
#ifndef BELLMAN_POOLING_H
#define BELLMAN_POOLING_H

#include "solver/solve/distribution/atoms.h"
#include "solver/solve/engine.h"

/* Set the engine, leave the rest zero, and free the arena whatever the status. */
typedef struct {
    Engine *engine;
    Arena scratch;
    double *share; /* of the population, by period */
    Atom *atom;    /* twice as many as there are points, to sort them or to hold a second variable */
    int64_t atoms, points;
    double *values[3]; /* of a statistic's operands, in one period */
} Pooling;

/* Finds each age's share, and from those the instance's `mean`. */
Status pooling_open(Pooling *job);
/* Gives `values` those of a statistic's operands, at each of period t's options. A plain mean may lack all but x. */
Status pooling_evaluate(Pooling *job, const Node *statistic, int t);
/* Lists the points that have mass and meet the statistic's condition, and gives it from those. A condition that is NaN
 * makes their total NaN. A statistic of ranks leaves them sorted. */
Status pooling_measure(Pooling *job, const Node *statistic, double *total, double *value);

#endif
