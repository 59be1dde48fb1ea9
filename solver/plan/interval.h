/* Interval arithmetic. Each operation is monotone in floating point too, so the ends need no outward rounding. */
#ifndef BELLMAN_INTERVAL_H
#define BELLMAN_INTERVAL_H

#include "solver/expr/graph.h"

typedef struct {
    double low, high;
    bool nan; /* the value may also be NaN */
} Interval;

Interval interval_apply(Op op, Interval a, Interval b, Interval c);

static inline Interval interval_point(double x) { return isnan(x) ? (Interval){0, 0, true} : (Interval){x, x, false}; }
static inline bool interval_is_finite(Interval a) { return !a.nan && isfinite(a.low) && isfinite(a.high); }
static inline bool interval_is_even(Interval a) { return a.low == a.high && fmod(a.low, 2) == 0; }

#endif
