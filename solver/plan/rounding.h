/* How far rounding can move a computed term from a smooth function of its inputs. Differences of nearly equal terms,
 * as in (c^(1 - g) - 1) / (1 - g) with g near 1, make a concave reward ragged. */
#ifndef BELLMAN_ROUNDING_H
#define BELLMAN_ROUNDING_H

#include "solver/plan/interval.h"

/* The error is at most (absolute + relative * |value|) roundoffs. */
typedef struct {
    double absolute, relative;
} Rounding;

/* Of an operation, from its operands' ranges and roundings. */
Rounding rounding_apply(Op op, const Interval range[3], const Rounding operand[3]);

#endif
