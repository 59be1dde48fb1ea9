/* Chandrupatla's method (1997): inverse quadratic steps where the last three points look smooth, and bisection where
 * they do not, as at a jump. */
#include "solver/solve/equilibrium/roots.h"

/* The share of the way from a to b at which to look next; c is the point that a replaced. */
static double next_share(const Point *a, const Point *b, const Point *c, int i) {
    double fa = a->f[i], fb = b->f[i], fc = c->f[i];
    double xi = (a->x[i] - b->x[i]) / (c->x[i] - b->x[i]), phi = (fa - fb) / (fc - fb);
    if (!(phi * phi < xi && (1 - phi) * (1 - phi) < 1 - xi))
        return 0.5;
    return fa / (fb - fa) * fc / (fb - fc) +
           (c->x[i] - a->x[i]) / (b->x[i] - a->x[i]) * fa / (fc - fa) * fb / (fc - fb);
}

Status root_bracket(Evaluate *evaluate, void *context, Point start, int i, double width, Bracket *bracket) {
    for (int end = 0; end < 2; end++) {
        bracket->ends[end] = start;
        bracket->ends[end].x[i] = end;
        TRY(evaluate(context, &bracket->ends[end]));
    }
    Point a = bracket->ends[1], b = bracket->ends[0], c;
    bracket->found = (a.f[i] <= 0 && b.f[i] >= 0) || (a.f[i] >= 0 && b.f[i] <= 0);
    bracket->slope = INFINITY;
    for (double share = 0.5; bracket->found && a.f[i] != 0 && b.f[i] != 0 && fabs(b.x[i] - a.x[i]) > width;) {
        if (fabs(b.x[i] - a.x[i]) >= 0.01)
            bracket->slope = fmin(bracket->slope, fabs((b.f[i] - a.f[i]) / (b.x[i] - a.x[i])));
        double margin = 0.45 * width / fabs(b.x[i] - a.x[i]);
        Point fresh = a;
        fresh.x[i] += fmin(fmax(share, margin), 1 - margin) * (b.x[i] - a.x[i]);
        TRY(evaluate(context, &fresh));
        bracket->found = !isnan(fresh.f[i]);
        if ((fresh.f[i] > 0) == (a.f[i] > 0))
            c = a;
        else
            c = b, b = a;
        a = fresh;
        share = next_share(&a, &b, &c, i);
    }
    bracket->point = fabs(a.f[i]) <= fabs(b.f[i]) || isnan(b.f[i]) ? a : b;
    return OK;
}
