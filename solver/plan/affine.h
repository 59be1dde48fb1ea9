/* Affine arithmetic (Comba and Stolfi 1993) on a program's steps. Over a box of points, a step's computed value is
 *
 *     centre + the sum of slope[k] u[k], to within `error`,
 *
 * where u[k] goes from -1 to 1 along side k. Unlike an interval's width, the error falls with the square of the box. */
#ifndef BELLMAN_AFFINE_H
#define BELLMAN_AFFINE_H

#include "solver/expr/program.h"
#include "solver/plan/interval.h"
#include "solver/plan/operation.h"

enum { SIDES = 4 };

typedef struct {
    Interval range;
    double centre, slope[SIDES];
    double error; /* infinite if only the range is known */
} Affine;

Affine affine_of_range(Interval range);
/* Of values that lie in `range`, and whose gaps from the slopes' part lie in `gaps`. */
Affine affine_of_fit(Interval range, const double slope[SIDES], Interval gaps);
/* Of a step that has operands. `list` is the one that it reads, if any. */
Affine affine_step(const Step *step, const double *list, const Affine *a, const Affine *b, const Affine *c);

#endif
