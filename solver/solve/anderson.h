/* Anderson's acceleration (1965) of an iteration x -> g(x): the next x is the mix of the last few g whose residuals
 * g - x mix to the least. */
#ifndef BELLMAN_ANDERSON_H
#define BELLMAN_ANDERSON_H

#include "solver/base/arena.h"

enum { USUAL_DEPTH = 5, MOST_DEPTH = 20 };

typedef struct {
    int64_t size;
    int depth;                              /* how many changes it keeps */
    int64_t steps;                          /* set this to 0 to forget them */
    double *image, *residual;               /* the last ones */
    double *image_change, *residual_change; /* by slot: from each step to the next */
    double product[MOST_DEPTH][MOST_DEPTH]; /* of the residual's changes */
} Anderson;

Status anderson_open(Anderson *anderson, int64_t size, int depth, Arena *arena, Log *log);
/* Replaces x by the next iterate, given g(x). */
void anderson_step(Anderson *anderson, double *x, const double *image);

#endif
