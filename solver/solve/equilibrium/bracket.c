/* Chandrupatla's method (1997): inverse quadratic steps where the last three points look smooth, and bisection where
 * they do not, as at a jump. */
#include "solver/solve/equilibrium/roots.h"

#include <float.h>

enum { MOST_TRIALS = 256 }; /* bisection would need 67 */

typedef struct {
    double x, f;
} Sounding;

/* The share of the way from a to b at which to look next; c is the point that a replaced. */
static double next_share(const Point *a, const Point *b, const Point *c, int i) {
    double fa = a->f[i], fb = b->f[i], fc = c->f[i];
    double xi = (a->x[i] - b->x[i]) / (c->x[i] - b->x[i]), phi = (fa - fb) / (fc - fb);
    if (!(phi * phi < xi && (1 - phi) * (1 - phi) < 1 - xi))
        return 0.5;
    return fa / (fb - fa) * fc / (fb - fc) +
           (c->x[i] - a->x[i]) / (b->x[i] - a->x[i]) * fa / (fc - fa) * fb / (fc - fb);
}

/* Of the trials that lie on one side of `end` and well clear of the bracket, the nearest gives the slope. */
static double slope_beside(const Sounding *tried, int trials, const Point *end, const Point *other, int i) {
    double outward = end->x[i] - other->x[i], nearest = INFINITY, slope = 0;
    for (const Sounding *point = tried; point < tried + trials; point++) {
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

Status root_bracket(Evaluate *evaluate, void *context, Point start, int i, double width, double origin,
                    Bracket *bracket) {
    Sounding tried[MOST_TRIALS];
    int trials = 0;
    for (int end = 0; end < 2; end++) {
        bracket->ends[end] = start;
        bracket->ends[end].x[i] = end;
        TRY(evaluate(context, &bracket->ends[end]));
        tried[trials++] = (Sounding){end, bracket->ends[end].f[i]};
    }
    Point a = bracket->ends[1], b = bracket->ends[0], c;
    bracket->found = (a.f[i] <= 0 && b.f[i] >= 0) || (a.f[i] >= 0 && b.f[i] <= 0);
    bracket->slope = INFINITY;
    if (!bracket->found && (ends_at_root(&a, &b, i) || ends_at_root(&b, &a, i)))
        return confirm_end(evaluate, context, ends_at_root(&a, &b, i) ? &a : &b, i, width, bracket);
    for (double share = 0.5; bracket->found && a.f[i] != 0 && b.f[i] != 0 && trials < MOST_TRIALS;) {
        double length = fabs(b.x[i] - a.x[i]);
        double goal = fmax(width * fmax(zoom_at(a.x[i], origin), zoom_at(b.x[i], origin)), 4 * DBL_EPSILON * a.x[i]);
        if (length <= goal)
            break;
        if (length >= 0.01)
            bracket->slope = fmin(bracket->slope, fabs(b.f[i] - a.f[i]) / length);
        double margin = 0.45 * goal / length;
        Point fresh = a;
        fresh.x[i] += fmin(fmax(share, margin), 1 - margin) * (b.x[i] - a.x[i]);
        TRY(evaluate(context, &fresh));
        tried[trials++] = (Sounding){fresh.x[i], fresh.f[i]};
        bracket->found = !isnan(fresh.f[i]);
        if ((fresh.f[i] > 0) == (a.f[i] > 0))
            c = a;
        else
            c = b, b = a;
        a = fresh;
        share = next_share(&a, &b, &c, i);
    }
    bool nearer = fabs(a.f[i]) <= fabs(b.f[i]) || isnan(b.f[i]);
    bracket->point = nearer ? a : b;
    bracket->other = nearer ? b : a;
    bracket->beside = fmax(slope_beside(tried, trials, &a, &b, i), slope_beside(tried, trials, &b, &a, i));
    return OK;
}
