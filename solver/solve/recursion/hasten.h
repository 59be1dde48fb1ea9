/* Cheap steps between two searches: each option keeps its action, and Anderson's method mixes the results. */
#ifndef BELLMAN_HASTEN_H
#define BELLMAN_HASTEN_H

#include "solver/solve/anderson.h"
#include "solver/solve/recursion/yardstick.h"

enum { ROUNDS_WITHOUT_GAIN = 12 }; /* of a search and its cheap steps, after which they are given up */
/* How much cheap steps cut the residual: with kinks, without, and once no x moves. */
static const double KINKED_GAIN = 0.05, SMOOTH_GAIN = 1e-3, UNMOVED_GAIN = 1e-5;

typedef struct {
    Recursion *recursion;
    const Yardstick *yardstick;
    double passed; /* the share of a constant that a step passes on, if that is the same everywhere; otherwise 0 */
    Anderson anderson;
    double *origin, *best, *trial[2], *from, *to; /* the last two are weighted differences from the first */
} Haste;

Status hasten_open(Haste *haste, Recursion *recursion, const Yardstick *yardstick);
/* Moves an iterate on until a step changes it by no more than `goal`, or until that stops gaining. */
Status hasten(Haste *haste, double *iterate, double goal);
/* Mixing finds a fixed point even where plain steps run away from it, as they do from the -10 of V = 1 + 1.1 V. This
 * gives the factor by which they draw a nearby iterate in. */
Status hasten_probe(Haste *haste, const double *solution, double *rate);

#endif
