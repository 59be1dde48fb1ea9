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
    double past;   /* how far it is beyond an end, as long as that may be rounding */
    double beyond; /* the same in cells, however far */
} Cell;

SHARED void place_in_cell(Cell *cell, double low, double high, double x) {
    cell->width = high - low;
    cell->fineness = 1 / cell->width;
    double share = (x - low) * cell->fineness, above = share < 0 ? 0 : share;
    cell->share = above > 1 ? 1 : above;
    const double beyond = cell->beyond = share - cell->share;
    cell->held = fabs(beyond) > 1e-10;
    cell->past = (cell->held ? copysign(1e-10, beyond) : beyond) * cell->width;
}

SHARED Cell cell_of(const double *list, int32_t below, int32_t step, bool trusts, double x) {
    Cell cell = {
        list + LIST_ENTRIES + below, below, (int32_t)list[LIST_COLUMNS], step, true, trusts, x - x, 1, 0, 0, 0};
    if (step)
        place_in_cell(&cell, cell.knot[0], cell.knot[1], x);
    return cell;
}

typedef struct {
    double value, slope, curvature;
} Curve;

SHARED bool is_unbounded(double d0, double d1) { return fabs(d0) + fabs(d1) > 1e-20 * STEEP; }

enum { STEEP_RATIO = 3 };

SHARED bool is_steep(double d0, double d1) {
    return (fabs(d0) > STEEP_RATIO * fabs(d1)) | (fabs(d1) > STEEP_RATIO * fabs(d0)) | is_unbounded(d0, d1);
}

/* A chord's slope, with as much of its rounding taken off as brings it nearer to the mean of the ends' slopes. Where W
 * is concave in several states, values stray a little from the slopes, and a dent in them would be a false peak that
 * keeps itself alive. There the chord is kept between the ends' slopes. */
SHARED double chord_slope(double v0, double d0, double v1, double d1, const Cell *cell) {
    double chord = (v1 - v0) * cell->fineness, noise = 4e-15 * (fabs(v0) + fabs(v1)) * cell->fineness;
    double mean = (d0 + d1) / 2, room = 0.45 * fabs(d0 - d1), stray = fabs(chord - mean) - room;
    noise = (cell->trusts & (stray > noise) & !is_steep(d0, d1)) ? stray : noise;
    double above = mean < chord - noise ? chord - noise : mean;
    return above > chord + noise ? chord + noise : above;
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

/* The logarithm of (e^u - 1) / u, and its derivative. */
SHARED double log_growth(double u, double *slope) {
    double size = larger(fabs(u), 1e-100), rest = -expm1(-size),
           tilt = size < 1e-4 ? 0.5 + size / 12 : 1 / rest - 1 / size;
    *slope = u > 0 ? tilt : 1 - tilt;
    return larger(u, 0) + log(rest / size);
}

/* The k at which a slope that goes from 1 to e^rise, as a power of 1 + (e^k - 1) u, has the mean e^mean. Newton's
 * method starts where that has its inflection. */
SHARED double power_shape(double rise, double mean) {
    double k = -rise / 2, step = 1, upper, lower;
    for (int tries = 0; tries < 40 && fabs(step) > 1e-7 * (1 + fabs(k)) && fabs(k) < 1e6; tries++) {
        step = mean - log_growth(rise + k, &upper) + log_growth(k, &lower);
        k += step /= upper - lower;
    }
    return k;
}

/* Where the slope changes severalfold, the edge is a power of the distance from some point: exact for CRRA, CARA and
 * the logarithm, however near the pole. Its value is reckoned from the flatter end, since the other's may be huge.
 * Gives false if no such curve fits. */
SHARED bool power_edge(double v0, double d0, double v1, double d1, double chord, const Cell *cell, Curve *curve) {
    bool left = fabs(d0) > fabs(d1);
    double flat = left ? d1 : d0, steep = left ? d0 : d1, t = left ? cell->share : 1 - cell->share, ignored;
    if (!(chord / flat > 1.001 && steep / chord > 1.1 && steep / flat < INFINITY))
        return false;
    double rise = log(steep / flat), k = power_shape(rise, log(chord / flat));
    if (!(k < 30 && k > -1e6))
        return false;
    k = fabs(k) < 1e-100 ? 1e-100 : k;
    double base = t + (1 - t) * exp(k), reach = t == 0 ? 1 : (k > -1 ? log1p((1 - t) * expm1(k)) : log(base)) / k;
    double growth = log_growth(k, &ignored), area = reach * exp(log_growth((rise + k) * reach, &ignored) - growth);
    double sign = left ? -1 : 1;
    curve->value = t == 0 ? (left ? v0 : v1) : (left ? v1 : v0) + sign * cell->width * flat * area;
    curve->slope = flat * exp(rise * reach);
    /* Right beside an unbounded slope Newton's steps are short although the peak is far. */
    curve->curvature = base > 1e-12 ? sign * curve->slope * rise * exp(growth) / base * cell->fineness : 0;
    return true;
}

/* Given `steep`, it only notes there that the edge is one. The power takes over gradually, from a threefold change of
 * slope to a fourfold one: a cell that leapt from one curve to the other could leave no fixed point. */
SHARED Curve edge_at(const double *w, int d, const Cell *cell, bool *steep) {
    double v0 = w[0], d0 = w[1 + d], v1 = w[cell->step], d1 = w[cell->step + 1 + d];
    double chord = chord_slope(v0, d0, v1, d1, cell);
    double share = 0; /* of the power */
    Curve power = {0, 0, 0};
    if (steep)
        *steep |= is_steep(d0, d1);
    else if (is_steep(d0, d1) && power_edge(v0, d0, v1, d1, chord, cell, &power))
        share = is_unbounded(d0, d1) ? 1 : larger(d0 / d1, d1 / d0) - STEEP_RATIO;
    else if (is_unbounded(d0, d1))
        d0 = d1 = chord;
    if (share >= 1)
        return power;
    Curve curve = rational_edge(v0, d0, v1, d1, chord, cell->share, cell->width, cell->fineness);
    if (share > 0) {
        curve.value += share * (power.value - curve.value);
        curve.slope += share * (power.slope - curve.slope);
        curve.curvature += share * (power.curvature - curve.curvature);
    }
    return curve;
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

/* The power at which the slope grows toward a pole, from the two knots beside it. `w` is the nearer one's, and the pole
 * lies `short_by` short of the cell's other end. */
SHARED double pole_order(const double *w, int d, const Cell *cell, bool upper, double short_by) {
    if (upper ? cell->below + 2 >= cell->knots : cell->below == 0)
        return 1;
    const double *beyond = upper ? w + cell->step : w - cell->step;
    double distance = upper ? cell->knot[2] - cell->knot[0] : cell->knot[1] - cell->knot[-1];
    double order = log(w[1 + d] / beyond[1 + d]) / log((distance - short_by) / (cell->width - short_by));
    if (!(upper ? w[1 + d] > 0 : w[1 + d] < 0)) /* W does not fall toward it */
        return 0;
    return !is_penalty(*beyond) && order > 0 && order < 100 ? order : 1;
}

/* The integral of x^-order from 1 to `left`. `power` is its slope there. */
SHARED double pole_fall(double left, double order, double power) {
    return fabs(order - 1) < 1e-6 ? log(left) : (power * left - 1) / (1 - order);
}

/* A cell of a single axis, in or beyond which a doomed knot says that the feasible states begin. Gives false if it does
 * not say. Rounding that point to a knot would cost a natural borrowing limit up to a step in each period. */
SHARED bool spline_near_limit(const double *w, const Cell *cell, double *local) {
    const double *high = w + cell->step;
    bool upper = (is_well_doomed(*w) ? w[1] : high[1]) > 0; /* the feasible side */
    const double *near = upper ? high : w, *far = upper ? w : high;
    bool crosses = !is_penalty(*near);
    const double *doomed = crosses ? far : near;
    double sign = upper ? 1 : -1, distance = -*doomed / (sign * doomed[1]), span = cell->width - distance;
    if (!is_well_doomed(*doomed) || !(sign * doomed[1] > STEEP * STEEP) || (crosses && !(span > 1e-9 * cell->width)))
        return false;
    double inside = ((upper ? cell->share : 1 - cell->share) - !crosses) * cell->width - distance;
    if (inside <= 0) {
        local[0] = PENALTY_STEP + PENALTY_SLOPE * inside;
        local[LOCAL_SLOPE] = sign * PENALTY_SLOPE, local[LOCAL_CURVATURE] = 0;
        return true;
    }
    double order = pole_order(near, 0, cell, upper, distance), power = pow(inside / span, -order);
    local[0] = *near + sign * near[1] * span * pole_fall(inside / span, order, power);
    local[LOCAL_SLOPE] = near[1] * power;
    local[LOCAL_CURVATURE] = -sign * order * near[1] * power / inside;
    return true;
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
                order = pole_order(at, d, &cell[d], corner >> d & 1, 0);
            }
        }
    }
    bool barred = lost > 1e-10 || left == 0;
    double power = barred ? 0 : pow(left, -order), fall = pole_fall(left, order, power);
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

/* A scan must not step over the narrow cells at a kink, which may hold a jump: so it takes the way there for a step. */
SHARED double fineness_near_kinks(const Cell *cell) {
    double fineness = cell->fineness, narrow = 1e-8 * cell->width;
    if (cell->below > 0 && cell->knot[0] - cell->knot[-1] < narrow)
        fineness = larger(fineness, 1 / (cell->share * cell->width + cell->knot[0] - cell->knot[-1]));
    if (cell->below + 2 < cell->knots && cell->knot[2] - cell->knot[1] < narrow)
        fineness = larger(fineness, 1 / ((1 - cell->share) * cell->width + cell->knot[2] - cell->knot[1]));
    return fineness;
}

/* Past an end, W is level. If it rises up to there, a peak may lie on that kink, and is found only if the value bends
 * just where the slope does. A scan out there may stride as far as the grid is away. */
SHARED void level_past_ends(int axes, const Cell *cell, double *local) {
    UNROLLED
    for (int d = 0; d < axes; d++) {
        double gain = local[LOCAL_SLOPE + d] * cell[d].past;
        local[0] += ((gain > 0) & !is_unbounded(local[LOCAL_SLOPE + d], 0)) ? gain : 0;
        local[LOCAL_FINENESS + d] = cell[d].fineness / (1 + fabs(cell[d].beyond));
        local[LOCAL_SLOPE + d] = cell[d].held ? 0 : local[LOCAL_SLOPE + d];
        for (int e = 0; e < axes; e++)
            local[LOCAL_CURVATURE + triangle(d, e)] = cell[d].held ? 0 : local[LOCAL_CURVATURE + triangle(d, e)];
    }
}

/* `w` is where the numbers of the cell's lowest corner start: its value, and then its slopes. */
SHARED void spline_at(const double *w, int axes, const Cell *cell, double *local) {
    bool doomed = touches_doom(w, axes, cell);
    if (!doomed)
        spline_in_cell(w, axes, cell, local, 0);
    else if (axes != 1 || !spline_near_limit(w, cell, local))
        spline_near_doom(w, axes, cell, local);
    if (!axes && doomed)
        local[0] = is_well_doomed(*w) ? -PENALTY_SLOPE : PENALTY_STEP;
    level_past_ends(axes, cell, local);
}

/* The same without a branch. Gives true if the cell is steep or touches doom, and then what it leaves is wrong. */
SHARED bool plain_spline_at(const double *w, int axes, const Cell *cell, double *local) {
    bool unusual = touches_doom(w, axes, cell);
    spline_in_cell(w, axes, cell, local, &unusual);
    level_past_ends(axes, cell, local);
    return unusual;
}

#endif
