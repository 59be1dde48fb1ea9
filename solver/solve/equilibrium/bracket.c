/* Chandrupatla's method (1997): inverse quadratic steps where the last three points look smooth, and bisection where
 * they do not, as at a jump. */
#include "solver/solve/equilibrium/roots.h"

#include <float.h>

enum { MOST_TRIALS = 256, MOST_BOLD_TRIALS = 64 }; /* bisection would need 67 */
/* Of strides in search of a change of sign, which are shares of the range. */
static const double STRIDE_GROWTH = 4, OVERSHOOT = 1.5, LEAST_STRIDE = 1e-4, LONGEST_STRIDE = 0.2;

typedef struct {
    double x, f;
} Sounding;

typedef struct {
    Evaluate *evaluate;
    void *context;
    int i;
    double width, origin;
    int trials;
    Sounding tried[MOST_TRIALS];
} Soundings;

/* The share of the way from a to b at which to look next; c is the point that a replaced. Two points close by the
 * root look rough on the small steps of a grid, with b still far off. A `bold` search then strides past the root. */
static double next_share(const Point *a, const Point *b, const Point *c, int i, bool bold) {
    double fa = a->f[i], fb = b->f[i], fc = c->f[i];
    double xi = (a->x[i] - b->x[i]) / (c->x[i] - b->x[i]), phi = (fa - fb) / (fc - fb);
    if (!(phi * phi < xi && (1 - phi) * (1 - phi) < 1 - xi))
        return bold ? fmin(STRIDE_GROWTH * fmax(fa / (fa - fb), 1 / xi - 1), 0.5) : 0.5;
    return fa / (fb - fa) * fc / (fb - fc) +
           (c->x[i] - a->x[i]) / (b->x[i] - a->x[i]) * fa / (fc - fa) * fb / (fc - fb);
}

/* Of the trials that lie on one side of `end` and well clear of the bracket, the nearest gives the slope. */
static double slope_beside(const Soundings *search, const Point *end, const Point *other) {
    const int i = search->i;
    double outward = end->x[i] - other->x[i], nearest = INFINITY, slope = 0;
    for (const Sounding *point = search->tried; point < search->tried + search->trials; point++) {
        double widths = (point->x - end->x[i]) / outward;
        if (widths >= 100 && widths < nearest)
            nearest = widths, slope = (fabs(point->f) - fabs(end->f[i])) / fabs(point->x - end->x[i]);
    }
    return slope;
}

/* An end that misses zero by rounding alone is a root, though the sign does not change. */
static bool ends_at_root(const Point *near, const Point *far, int i) {
    return isfinite(far->f[i]) && fabs(near->f[i]) <= 4 * DBL_EPSILON * fabs(far->f[i]);
}

static Status confirm_end(Evaluate *evaluate, void *context, const Point *end, int i, double width, Bracket *bracket) {
    Point *inside = &bracket->other;
    *inside = bracket->point = *end;
    inside->x[i] = fabs(end->x[i] - width);
    TRY(evaluate(context, inside));
    bracket->beside = fabs(inside->f[i]) / width;
    bracket->found = fabs(end->f[i]) <= 1e-3 * fabs(inside->f[i]);
    return OK;
}

static Status sound(Soundings *search, Point *point) {
    TRY(search->evaluate(search->context, point));
    search->tried[search->trials++] = (Sounding){point->x[search->i], point->f[search->i]};
    return OK;
}

/* From a, which is first left by this share of the way to b. */
static Status narrow(Soundings *search, Point a, Point b, double share, Bracket *bracket) {
    const int i = search->i;
    for (Point c; bracket->found && a.f[i] != 0 && b.f[i] != 0 && search->trials < MOST_TRIALS;) {
        double length = fabs(b.x[i] - a.x[i]);
        double zoom = fmax(zoom_at(a.x[i], search->origin), zoom_at(b.x[i], search->origin));
        double goal = fmax(search->width * zoom, 4 * DBL_EPSILON * a.x[i]);
        if (length <= goal)
            break;
        if (length >= 0.01)
            bracket->slope = fmin(bracket->slope, fabs(b.f[i] - a.f[i]) / length);
        double margin = 0.45 * goal / length;
        Point fresh = a;
        fresh.x[i] += fmin(fmax(share, margin), 1 - margin) * (b.x[i] - a.x[i]);
        TRY(sound(search, &fresh));
        bracket->found = !isnan(fresh.f[i]);
        if ((fresh.f[i] > 0) == (a.f[i] > 0))
            c = a;
        else
            c = b, b = a;
        a = fresh;
        share = next_share(&a, &b, &c, i, search->trials < MOST_BOLD_TRIALS);
    }
    bool nearer = fabs(a.f[i]) <= fabs(b.f[i]) || isnan(b.f[i]);
    bracket->point = nearer ? a : b;
    bracket->other = nearer ? b : a;
    bracket->beside = fmax(slope_beside(search, &a, &b), slope_beside(search, &b, &a));
    return OK;
}

static bool changes_sign(double a, double b) { return (a <= 0 && b >= 0) || (a >= 0 && b <= 0); }

Status root_bracket(Evaluate *evaluate, void *context, Point start, int i, double width, double origin,
                    Bracket *bracket) {
    Soundings search = {evaluate, context, i, width, origin, .trials = 0};
    for (int end = 0; end < 2; end++) {
        bracket->ends[end] = start;
        bracket->ends[end].x[i] = end;
        TRY(sound(&search, &bracket->ends[end]));
    }
    Point a = bracket->ends[1], b = bracket->ends[0];
    bracket->found = changes_sign(a.f[i], b.f[i]);
    bracket->slope = INFINITY;
    if (!bracket->found && (ends_at_root(&a, &b, i) || ends_at_root(&b, &a, i)))
        return confirm_end(evaluate, context, ends_at_root(&a, &b, i) ? &a : &b, i, width, bracket);
    return narrow(&search, a, b, 0.5, bracket);
}

Status root_bracket_again(Evaluate *evaluate, void *context, double width, double origin, Bracket *bracket) {
    Soundings search = {evaluate, context, 0, width, origin, .trials = 0};
    Point a = bracket->point, b = bracket->other;
    const double slope = (b.f[0] - a.f[0]) / (b.x[0] - a.x[0]);
    bracket->found = false;
    if (!isnormal(slope) || !changes_sign(a.f[0], b.f[0]))
        return OK;
    a.x[0] -= a.f[0] / slope;
    TRY(sound(&search, &a));
    for (double stride = LEAST_STRIDE * zoom_at(a.x[0], origin); !bracket->found; stride *= STRIDE_GROWTH) {
        b = a;
        stride = fmax(stride, OVERSHOOT * fabs(b.f[0] / slope));
        a.x[0] = fmin(fmax(b.x[0] - copysign(stride, b.f[0] / slope), 0), 1);
        if (!isfinite(b.f[0]) || a.x[0] == b.x[0] || stride > LONGEST_STRIDE)
            return OK;
        TRY(sound(&search, &a));
        bracket->found = changes_sign(a.f[0], b.f[0]);
    }
    return narrow(&search, a, b, isfinite(a.f[0]) ? a.f[0] / (a.f[0] - b.f[0]) : 0.5, bracket);
}
