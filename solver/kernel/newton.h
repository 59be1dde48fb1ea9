/* Newton's method on V = TV, with controls: the maths of one state, and how finely V is to be settled. */
#ifndef BELLMAN_KERNEL_NEWTON_H
#define BELLMAN_KERNEL_NEWTON_H

#include "solver/kernel/spline.h"

enum { PLANES = 1 + MAX_SMOOTH, STEPS_A_TURN = 2, FRUITLESS_TURNS = 3 };
/* A ladder's meshes are so many times thinner, down to so many points, where there is one peak along one state. */
enum { LADDER_FACTOR = 4, SHORTEST_RUNG = 12, MOST_FIRST_STEPS = 40 };

/* By how much the residual is cut on the first rung, and on later ones. */
#define FIRST_GAIN 1e-3
#define LATER_GAIN 2e-2
/* Of the values' spread: a residual at which the policy still moves much. */
#define POLICY_MOVES 1e-3
/* Smaller values are about to underflow, and are not settled. */
#define SMALLEST_SCALE 1e-250

typedef struct {
    double tol;
    double scale; /* a value larger than this counts by its relative change, times this */
    double noise; /* the change that rounding leaves */
    double top, spread;
    double reach; /* the largest that a value counts for */
} Measure;

SHARED bool shows_scale(double value) { return !is_penalty(value) && value != 0; }

/* From those that do. They may span a hundred orders of magnitude, and the policy of the rich turns on the smallest,
 * which an overshoot within the tolerance may have taken past 0. */
SHARED Measure measure_of(double top, double bottom, double typical, double tol, bool given) {
    double magnitude = fmax(top, -bottom), across = fmin(top, -bottom);
    double nearest = across > tol * fmin(magnitude, 1.0) ? INFINITY : fmax(fabs(across), SMALLEST_SCALE);
    tol *= given ? 1 : fmin(fmin(fmax(top - bottom, 1e-15 * magnitude), nearest), 1.0);
    double scale = fmax(1e9 * tol, fmin(100 * typical, 1e5 * nearest));
    double reach = fmin(magnitude, scale);
    Measure measure = {tol, scale, 0x1p-48 * reach, top, fmin(top - bottom, scale), reach};
    return measure;
}

/* A residual is taken at the scale from before its step. This bounds what it would be at the new one. */
SHARED double rescaled(double residual, double reach, double before) { return residual * fmax(reach / before, 1.0); }

/* Residuals are relative to the scale, which in the first steps may grow by orders of magnitude. */
SHARED bool is_steady(double scale, double before) { return scale < 4 * before && before < 4 * scale; }

/* The residual at which the estimate is within `tol`, if steps shrink it at this rate. */
SHARED double residual_for(double tol, double rate, double noise) {
    return fmax(tol * (1 - rate) / fmax(rate, 0.5), noise);
}

/* Of the policy along an axis. The harmonic mean of the two sides is not thrown by a jump in one. */
SHARED double policy_slope(const double *arrival, int32_t step, const double *knot, int32_t i, int32_t n) {
    double left = i ? (arrival[0] - arrival[-step]) / (knot[i] - knot[i - 1]) : INFINITY - INFINITY;
    double right = i + 1 < n ? (arrival[step] - arrival[0]) / (knot[i + 1] - knot[i]) : INFINITY - INFINITY;
    left = left != left ? right : left, right = right != right ? left : right; /* at an end, or beside doom */
    return left * right > 0 ? 2 * left * right / (left + right) : 0;
}

/* How dW and its slopes, at a point of a cell, follow from the numbers at one corner. Near a line the spline is
 * Hermite's cubic. */
SHARED void weigh_corner(const Cell *cell, int axes, int corner, double local[PLANES][PLANES]) {
    for (int k = 0; k < PLANES * PLANES; k++)
        local[k / PLANES][k % PLANES] = 0;
    local[0][0] = (1 - axes) * corner_weight(cell, axes, corner, 0);
    for (int d = 0; d < axes; d++) {
        double sign = corner >> d & 1 ? -1 : 1, t = corner >> d & 1 ? 1 - cell[d].share : cell[d].share, u = 1 - t;
        double weight = corner_weight(cell, axes, corner, 1 << d);
        local[0][0] += weight * u * u * (1 + 2 * t);
        local[1 + d][0] = weight * sign * cell[d].width * t * u * u;
        local[0][1 + d] = weight * -6 * sign * cell[d].fineness * t * u;
        local[1 + d][1 + d] = weight * u * (1 - 3 * t);
    }
}

/* A correction that takes a slope more than half way to 0, or to more than four times itself, makes dents. This gives
 * how many times too long it is. */
SHARED double excess_of(double change, double slope) {
    double share = change / slope;
    return share < 0 ? -2 * share : share / 3;
}

#endif
