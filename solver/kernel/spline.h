/* W between the knots of the smooth states, from its values and slopes there. Along a cell's edge it is the rational
 * function that meets both at both ends (Delbourgo and Gregory 1985): concave wherever the data are, exact for -1/x,
 * and with an error of the fourth order. Edges are blended linearly. */
#ifndef BELLMAN_SPLINE_H
#define BELLMAN_SPLINE_H

#include "solver/expr/functions.h"
#include "solver/plan/jet.h"

/* In the order of the inputs from INPUT_FUTURE on. */
enum {
    LOCAL_SLOPE = INPUT_SLOPE - INPUT_FUTURE,
    LOCAL_CURVATURE = INPUT_CURVATURE - INPUT_FUTURE,
    LOCAL_FINENESS = INPUT_FINENESS - INPUT_FUTURE,
    LOCAL_TERMS = INPUTS - INPUT_FUTURE
};

/* Where a next value lies along one axis. */
typedef struct {
    const double *knot; /* the one below */
    int32_t below, knots;
    int32_t step; /* from one knot's numbers to the next one's; 0 if there is only one */
    bool held;    /* it is past an end */
    bool trusts;  /* slopes before values: see chord_slope */
    double share, width, fineness;
} Cell;

SHARED void place_in_cell(Cell *cell, double low, double high, double x) {
    cell->width = high - low;
    cell->fineness = 1 / cell->width;
    double share = (x - low) * cell->fineness, above = share < 0 ? 0 : share;
    cell->held = (share < -1e-10) | (share > 1 + 1e-10);
    cell->share = above > 1 ? 1 : above;
}

SHARED Cell cell_of(const double *list, int32_t below, int32_t step, bool trusts, double x) {
    Cell cell = {list + LIST_ENTRIES + below, below, (int32_t)list[LIST_COLUMNS], step, true, trusts, x - x, 1, 0};
    if (step)
        place_in_cell(&cell, cell.knot[0], cell.knot[1], x);
    return cell;
}

typedef struct {
    double value, slope, curvature;
} Curve;

/* A chord's slope, with as much of its rounding taken off as brings it nearer to the mean of the ends' slopes. Where W
 * is concave in several states, values stray a little from the slopes, and a dent in them would be a false peak that
 * keeps itself alive. There the chord is kept between the ends' slopes. */
SHARED double chord_slope(double v0, double d0, double v1, double d1, const Cell *cell) {
    double chord = (v1 - v0) * cell->fineness, noise = 4e-15 * (fabs(v0) + fabs(v1)) * cell->fineness;
    double mean = (d0 + d1) / 2, room = 0.45 * fabs(d0 - d1), stray = fabs(chord - mean) - room;
    noise = cell->trusts & (stray > noise) & (room < 1e-3 * STEEP) ? stray : noise;
    double above = mean < chord - noise ? chord - noise : mean;
    return above > chord + noise ? chord + noise : above;
}

SHARED bool is_steep(double d0, double chord, double d1) {
    return (fabs(d0) > 1e4 * (fabs(chord) + fabs(d1))) | (fabs(d1) > 1e4 * (fabs(chord) + fabs(d0)));
}

SHARED Curve rational_edge(double v0, double d0, double v1, double d1, double chord, double t, double width,
                           double fineness) {
    double a = d0 - chord, b = chord - d1, u = 1 - t;
    double p0 = a * fabs(b), p1 = b * fabs(a), rise = fabs(a) - fabs(b);
    double inverse = 1 / (fabs(a) * t + fabs(b) * u + 1e-300);
    double r = (p0 * u + p1 * t) * inverse, r1 = (p1 - p0 - r * rise) * inverse, r2 = -2 * r1 * rise * inverse;
    Curve curve = {v0 * u + v1 * t + width * t * u * r, chord + (u - t) * r + t * u * r1,
                   (2 * ((u - t) * r1 - r) + t * u * r2) * fineness};
    return curve;
}

/* Where the slope is unbounded at one end, as that of a square root is, the edge is a power of the distance from it.
 * Its value is reckoned from the other end, since this one's may be huge. Right beside it Newton's steps are short
 * although the peak is far, so it shows no curvature there. */
SHARED Curve steep_edge(double v0, double d0, double v1, double d1, double chord, const Cell *cell) {
    bool left = fabs(d0) > fabs(d1);
    double power = (left ? d1 : d0) / chord, t = larger(left ? cell->share : 1 - cell->share, 1e-30);
    power = power > 0 && power < 1 ? power : 1;
    double lack = expm1(power * log(t)), slope = chord * power * (1 + lack) / t, end = left ? v0 : v1,
           other = left ? v1 : v0;
    Curve curve = {t > 1e-30 ? other + (other - end) * lack : end, slope,
                   t > 1e-12 ? slope * (power - 1) / t * (left ? cell->fineness : -cell->fineness) : 0};
    return curve;
}

/* Given `steep`, it only notes there that the edge is one. */
SHARED Curve edge_at(const double *w, int d, const Cell *cell, bool *steep) {
    double v0 = w[0], d0 = w[1 + d], v1 = w[cell->step], d1 = w[cell->step + 1 + d];
    double chord = chord_slope(v0, d0, v1, d1, cell);
    if (steep)
        *steep |= is_steep(d0, chord, d1);
    else if (is_steep(d0, chord, d1))
        return steep_edge(v0, d0, v1, d1, chord, cell);
    return rational_edge(v0, d0, v1, d1, chord, cell->share, cell->width, cell->fineness);
}

SHARED int32_t corner_offset(const Cell *cell, int axes, int corner) {
    int32_t offset = 0;
    for (int d = 0; d < axes; d++)
        offset += corner >> d & 1 ? cell[d].step : 0;
    return offset;
}

/* A corner's weight along the axes that are not in `skipped`. */
SHARED double corner_weight(const Cell *cell, int axes, int corner, int skipped) {
    double weight = 1;
    for (int d = 0; d < axes; d++)
        weight *= skipped >> d & 1 ? 1 : corner >> d & 1 ? cell[d].share : 1 - cell[d].share;
    return weight;
}

/* The derivative of that along axis d, which is among the skipped. */
SHARED double corner_tilt(const Cell *cell, int axes, int corner, int skipped, int d) {
    return corner_weight(cell, axes, corner, skipped) * (corner >> d & 1 ? cell[d].fineness : -cell[d].fineness);
}

/* The power at which the slope grows toward a doomed knot, from the two knots beside it. `w` is the nearer one's. */
SHARED double pole_order(const double *w, int d, const Cell *cell, bool upper) {
    if (upper ? cell->below + 2 >= cell->knots : cell->below == 0)
        return 1;
    const double *beyond = upper ? w + cell->step : w - cell->step;
    double distance = upper ? cell->knot[2] - cell->knot[0] : cell->knot[1] - cell->knot[-1];
    double order = log(w[1 + d] / beyond[1 + d]) / log(distance * cell->fineness);
    return !is_penalty(*beyond) && order > 0 && order < 100 ? order : 1;
}

/* A cell with a doomed corner. If that is well doomed, what has weight on it is infeasible. Otherwise W falls to -inf
 * as a power of the weight that is left on the other corners. */
SHARED void spline_near_doom(const double *w, int axes, const Cell *cell, double *local) {
    double lost = 0, left = 0, sum = 0, pull = 0, order = 1, heaviest = -1;
    double lost_tilt[MAX_SMOOTH] = {0}, left_tilt[MAX_SMOOTH] = {0}, sum_tilt[MAX_SMOOTH] = {0};
    for (int corner = 0; corner < 1 << axes; corner++) {
        const double *at = w + corner_offset(cell, axes, corner);
        double weight = corner_weight(cell, axes, corner, 0);
        bool finite = !is_penalty(*at), well = is_well_doomed(*at);
        lost += well ? weight : 0;
        left += finite ? weight : 0;
        sum += finite ? weight * *at : 0;
        for (int d = 0; d < axes; d++) {
            double tilt = corner_tilt(cell, axes, corner, 1 << d, d);
            lost_tilt[d] += well ? tilt : 0;
            left_tilt[d] += finite ? tilt : 0;
            sum_tilt[d] += finite ? tilt * *at : 0;
            if (finite && weight > heaviest && is_penalty(w[corner_offset(cell, axes, corner ^ 1 << d)])) {
                heaviest = weight;
                pull = at[1 + d] * (corner >> d & 1 ? cell[d].width : -cell[d].width);
                order = pole_order(at, d, &cell[d], corner >> d & 1);
            }
        }
    }
    bool barred = lost > 1e-10 || left == 0;
    double power = barred ? 0 : pow(left, -order),
           fall = fabs(order - 1) < 1e-6 ? log(left) : (power * left - 1) / (1 - order);
    local[0] = barred ? PENALTY_STEP - PENALTY_SLOPE * lost : sum / left + pull * fall;
    for (int d = 0; d < axes; d++) {
        local[LOCAL_SLOPE + d] = barred
                                     ? PENALTY_SLOPE * (lost > 1e-10 ? -lost_tilt[d] : left_tilt[d])
                                     : (sum_tilt[d] - sum / left * left_tilt[d]) / left + pull * power * left_tilt[d];
        for (int e = 0; e <= d; e++)
            local[LOCAL_CURVATURE + triangle(d, e)] =
                barred ? 0 : -order * pull * power / left * left_tilt[d] * left_tilt[e];
    }
}

/* Adds the edge along axis d that starts at a corner. */
SHARED void add_edge(const double *w, int axes, const Cell *cell, int d, int corner, double *local, bool *steep) {
    Curve edge = edge_at(w + corner_offset(cell, axes, corner), d, &cell[d], steep);
    double weight = corner_weight(cell, axes, corner, 1 << d);
    local[0] += weight * edge.value;
    local[LOCAL_SLOPE + d] += weight * edge.slope;
    for (int e = 0; e < axes; e++)
        local[LOCAL_CURVATURE + triangle(d, e)] +=
            e == d ? weight * edge.curvature : corner_tilt(cell, axes, corner, 1 << d | 1 << e, e) * edge.slope / 2;
}

/* A slope is blended from the edges along its own axis alone, so it has no jump from one cell to the next. */
SHARED void spline_in_cell(const double *w, int axes, const Cell *cell, double *local, bool *steep) {
    for (int k = 0; k < LOCAL_CURVATURE + triangle(axes, 0); k++)
        local[k] = -0.0; /* which a compiler need not add */
    if (axes == 1) {
        add_edge(w, 1, cell, 0, 0, local, steep);
        return;
    }
    UNROLLED
    for (int corner = 0; corner < 1 << axes; corner++) {
        local[0] += (1 - axes) * corner_weight(cell, axes, corner, 0) * w[corner_offset(cell, axes, corner)];
        UNROLLED
        for (int d = 0; d < axes; d++)
            if (!(corner >> d & 1))
                add_edge(w, axes, cell, d, corner, local, steep);
    }
}

SHARED bool touches_doom(const double *w, int axes, const Cell *cell) {
    bool doomed = false;
    UNROLLED
    for (int corner = 0; corner < 1 << axes; corner++)
        doomed |= is_penalty(w[corner_offset(cell, axes, corner)]);
    return doomed;
}

/* Past an end, W is level. */
SHARED void level_past_ends(int axes, const Cell *cell, double *local) {
    UNROLLED
    for (int d = 0; d < axes; d++) {
        local[LOCAL_FINENESS + d] = cell[d].fineness;
        local[LOCAL_SLOPE + d] = cell[d].held ? 0 : local[LOCAL_SLOPE + d];
        for (int e = 0; e < axes; e++)
            local[LOCAL_CURVATURE + triangle(d, e)] = cell[d].held ? 0 : local[LOCAL_CURVATURE + triangle(d, e)];
    }
}

/* `w` is where the numbers of the cell's lowest corner start: its value, and then its slopes. */
SHARED void spline_at(const double *w, int axes, const Cell *cell, double *local) {
    bool doomed = touches_doom(w, axes, cell);
    if (doomed)
        spline_near_doom(w, axes, cell, local);
    else
        spline_in_cell(w, axes, cell, local, 0);
    if (!axes && doomed)
        local[0] = is_well_doomed(*w) ? -PENALTY_SLOPE : PENALTY_STEP;
    level_past_ends(axes, cell, local);
}

#endif
