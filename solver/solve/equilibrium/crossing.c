/* A change of sign is not a root. Policies move in steps of the grid, so a condition may miss zero by a little. It may
 * also leap across it, or run off to infinity. What is left is measured by how far the unknowns must move, as a share
 * of their ranges, for the condition to change that much. */
#include "solver/solve/equilibrium/roots.h"

static const double ROOT_WITHIN = 1e-6, STEP_WITHIN = 0.02, REACH = 0.1, POLE_GROWTH = 4, STEEPER = 30;
enum { MOST_LOOKS = 4 };

const char *crossing_name(Crossing crossing) {
    static const char *const names[] = {"none", "root", "step of the grid", "jump", "pole"};
    return names[crossing];
}

static Crossing crossing_by(double residual, double slope) {
    return fabs(residual) <= ROOT_WITHIN * slope   ? CROSSING_ROOT
           : fabs(residual) <= STEP_WITHIN * slope ? CROSSING_STEP
                                                   : CROSSING_JUMP;
}

/* The size of the condition some way beyond one end of the bracket; NaN if the range ends there. */
static Status look_beyond(Evaluate *evaluate, void *context, const Point *end, const Point *other, double *reach,
                          double *size) {
    Point probe = *end;
    probe.x[0] = fmin(fmax(end->x[0] + copysign(*reach, end->x[0] - other->x[0]), 0), 1);
    *reach = fabs(probe.x[0] - end->x[0]);
    *size = NAN;
    if (*reach == 0)
        return OK;
    TRY(evaluate(context, &probe));
    *size = fabs(probe.f[0]);
    return OK;
}

/* The slope on one side, leaving out the leap. A pole falls away at every distance, and a peak only from afar. */
static Status study_side(Evaluate *evaluate, void *context, const Point *end, const Point *other, double *slope,
                         bool *pole) {
    double own = fabs(end->f[0]), reach = REACH, size;
    TRY(look_beyond(evaluate, context, end, other, &reach, &size));
    *slope = isfinite(size) ? (size - own) / reach : 0;
    if (!(own > POLE_GROWTH * size))
        return OK;
    reach /= 100;
    TRY(look_beyond(evaluate, context, end, other, &reach, &size));
    *pole |= own > 2 * size;
    return OK;
}

/* A wide bracket's slope may be that of a far steeper part, so only a step well within the limit is taken on trust. */
Status crossing_of_bracket(Evaluate *evaluate, void *context, const Bracket *bracket, Crossing *crossing) {
    const Point *near = &bracket->point, *far = &bracket->other;
    double residual = fabs(near->f[0]), gap = fabs(far->f[0] - near->f[0]), near_slope, far_slope;
    bool smooth = isfinite(gap) && gap <= STEEPER * bracket->beside * fabs(far->x[0] - near->x[0]), pole = false;
    *crossing = residual == 0 || smooth ? CROSSING_ROOT : CROSSING_STEP;
    if (*crossing == CROSSING_ROOT || (isfinite(bracket->slope) && gap <= STEP_WITHIN / 5 * bracket->slope))
        return OK;
    TRY(study_side(evaluate, context, near, far, &near_slope, &pole));
    TRY(study_side(evaluate, context, far, near, &far_slope, &pole));
    bool large = residual > STEP_WITHIN * near_slope && !(gap <= STEP_WITHIN * far_slope);
    *crossing = pole || isinf(residual) ? CROSSING_POLE : large ? CROSSING_JUMP : CROSSING_STEP;
    return OK;
}

/* Comes nearer if a condition has no finite value there, as a logarithm has none at an end of 0. */
static Status look_aside(Evaluate *evaluate, void *context, int n, const Point *point, int u, double *move,
                         Point *side) {
    for (int tries = 1;; tries++, *move /= 4) {
        bool finite = true;
        *side = *point;
        side->x[u] += *move;
        TRY(evaluate(context, side));
        for (int i = 0; i < n; i++)
            finite &= isfinite(side->f[i]) != 0;
        if (finite || tries == MOST_LOOKS)
            return OK;
    }
}

/* A probe across zero takes in the leap, so it counts only for a residual that is mere rounding. */
Status crossing_at(Evaluate *evaluate, void *context, int n, const Point *point, Crossing *crossing, int *worst) {
    double slope[MAX_UNKNOWNS][2] = {{0}}, size[MAX_UNKNOWNS] = {0};
    for (int k = 0; k < 2 * n; k++) {
        Point side;
        double move = k % 2 ? fmin(REACH, 1 - point->x[k / 2]) : -fmin(REACH, point->x[k / 2]);
        if (fabs(move) < REACH / 100)
            continue;
        TRY(look_aside(evaluate, context, n, point, k / 2, &move, &side));
        for (int i = 0; i < n; i++) {
            double f = side.f[i];
            if (!isfinite(f))
                continue;
            bool across = (f > 0) != (point->f[i] > 0);
            slope[i][across] = fmax(slope[i][across], fabs((f - point->f[i]) / move));
            size[i] = fmax(size[i], fabs(f));
        }
    }
    *crossing = CROSSING_NONE;
    for (int i = 0; i < n; i++) {
        bool grows = size[i] > 0 && fabs(point->f[i]) > POLE_GROWTH * size[i];
        double usual = slope[i][0] > 0 || fabs(point->f[i]) > 1e-12 * size[i] ? slope[i][0] : slope[i][1];
        Crossing own = grows || isinf(point->f[i]) ? CROSSING_POLE : crossing_by(point->f[i], usual);
        if (own > *crossing)
            *crossing = own, *worst = i;
    }
    return OK;
}
