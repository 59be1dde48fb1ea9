/* Zeros of functions that may jump. Every unknown runs from 0 to 1. */
#ifndef BELLMAN_ROOTS_H
#define BELLMAN_ROOTS_H

#include "solver/model/model.h"

typedef struct {
    double x[MAX_UNKNOWNS], f[MAX_UNKNOWNS];
} Point;

/* Fills point->f from point->x, with NaN where the function has no value. */
typedef Status Evaluate(void *context, Point *point);

typedef struct {
    Point point;   /* the end of the last bracket with the smaller residual */
    Point ends[2]; /* of the whole range */
    bool found;
} Bracket;

/* Brings f[i] to a change of sign within `width`, by moving x[i] alone. */
Status root_bracket(Evaluate *evaluate, void *context, Point start, int i, double width, Bracket *bracket);

/* From `point`, as near to a joint zero as the jumps allow. `keep` is called whenever the last point evaluated becomes
 * the answer so far. Found means that each condition takes both signs within 1% of the ranges around it. */
Status root_system(Evaluate *evaluate, Status (*keep)(void *context), void *context, int n, Point *point, bool *found);

#endif
