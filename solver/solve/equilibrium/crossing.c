/* A change of sign is not a root. Policies move in steps of the grid, so a condition may miss zero by a little. It may
 * also leap across it, or run off to infinity. What is left is measured by how far the unknowns must move, as a share
 * of their ranges, for the condition to change that much. */
#include "solver/solve/equilibrium/roots.h"

static const double ROOT_WITHIN = 1e-6, STEP_WITHIN = 0.02, REACH = 0.1, POLE_GROWTH = 4;

const char *crossing_name(Crossing crossing) {
    static const char *const names[] = {"none", "root", "step of the grid", "jump", "pole"};
    return names[crossing];
}

static Crossing crossing_by(double residual, double slope) {
    return fabs(residual) <= ROOT_WITHIN * slope   ? CROSSING_ROOT
           : fabs(residual) <= STEP_WITHIN * slope ? CROSSING_STEP
                                                   : CROSSING_JUMP;
}

/* A wide bracket's slope may be that of a far steeper part, so only a step well within the limit is taken on trust. */
Crossing crossing_of_bracket(const Bracket *bracket) {
    double residual = bracket->point.f[0];
    if (residual == 0)
        return CROSSING_ROOT;
    bool clear = isfinite(bracket->slope) && fabs(residual) <= STEP_WITHIN / 10 * bracket->slope;
    return clear ? crossing_by(residual, bracket->slope) : CROSSING_NONE;
}

Status crossing_at(Evaluate *evaluate, void *context, int n, const Point *point, Crossing *crossing, int *worst) {
    double slope[MAX_UNKNOWNS] = {0}, size[MAX_UNKNOWNS] = {0};
    for (int j = 0; j < n; j++) {
        Point side[2] = {*point, *point};
        side[0].x[j] = fmax(point->x[j] - REACH, 0), side[1].x[j] = fmin(point->x[j] + REACH, 1);
        TRY(evaluate(context, &side[0]));
        TRY(evaluate(context, &side[1]));
        for (int i = 0; i < n; i++) {
            double low = isfinite(side[0].f[i]) ? side[0].f[i] : 0, high = isfinite(side[1].f[i]) ? side[1].f[i] : 0;
            slope[i] = fmax(slope[i], fabs(high - low) / (side[1].x[j] - side[0].x[j]));
            size[i] = fmax(size[i], fmax(fabs(low), fabs(high)));
        }
    }
    *crossing = CROSSING_NONE;
    for (int i = 0; i < n; i++) {
        bool grows = size[i] > 0 && fabs(point->f[i]) > POLE_GROWTH * size[i];
        Crossing own = grows || isinf(point->f[i]) ? CROSSING_POLE : crossing_by(point->f[i], slope[i]);
        if (own > *crossing)
            *crossing = own, *worst = i;
    }
    return OK;
}
