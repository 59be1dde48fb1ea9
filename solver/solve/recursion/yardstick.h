/* How far apart two iterates of a recursion are, as one number in the units of V. */
#ifndef BELLMAN_YARDSTICK_H
#define BELLMAN_YARDSTICK_H

#include "solver/solve/continuous/snapshot.h"
#include "solver/solve/recursion/recursion.h"

typedef struct {
    const Recursion *recursion;
    Measure measure;
    double *weight;              /* of each number of an iterate; 0 where it is not finite, and at slopes */
    double size[MOST_FORECASTS]; /* the greatest of each x so far, since one may die away */
} Yardstick;

typedef struct {
    double all, value, operands; /* the greatest weighted change; that of V alone; that of the x */
    double low, high;            /* of the plain changes in V */
    double mean;                 /* of those, by their weights */
    bool died;                   /* some number is finite in only one of the two */
} Distance;

Status yardstick_open(Yardstick *yardstick, Recursion *recursion);
/* Takes its scales from an iterate. A value counts in full up to a size, and by its relative change beyond. So does an
 * x, whose tolerance is the model's whatever the scale of V. */
void yardstick_set(Yardstick *yardstick, const double *iterate);
Distance yardstick_distance(const Yardstick *yardstick, const double *from, const double *to);

#endif
