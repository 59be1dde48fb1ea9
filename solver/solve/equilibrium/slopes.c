/* A linear model of the conditions. */
#include "solver/solve/equilibrium/roots.h"

enum { N = MAX_UNKNOWNS };

Status slopes_estimate(Slopes *slopes, Evaluate *evaluate, void *context, const Point *at, double width) {
    for (int j = 0; j < slopes->n; j++) {
        Point probe = *at;
        double step = at->x[j] + width * slopes->zoom[j] <= 1 ? width : -width;
        probe.x[j] += step * slopes->zoom[j];
        TRY(evaluate(context, &probe));
        for (int i = 0; i < slopes->n; i++)
            slopes->of[i][j] = isfinite(probe.f[i] - at->f[i]) ? (probe.f[i] - at->f[i]) / step : 0;
    }
    for (int i = 0; i < slopes->n; i++) {
        double length = 0;
        for (int j = 0; j < slopes->n; j++)
            length = hypot(length, slopes->of[i][j]);
        slopes->scale[i] = length > 0 ? length : fmax(fabs(at->f[i]), 1e-300);
        for (int j = 0; j < slopes->n; j++)
            slopes->of[i][j] /= slopes->scale[i];
    }
    slopes->known = true, slopes->bend = 0;
    return OK;
}

/* Newton's, slightly regularised. A condition that nothing moves counts in full. */
double slopes_step(const Slopes *slopes, const Point *at, double *step) {
    int n = slopes->n;
    double a[N][N + 1] = {{0}}, length = 0;
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < n; i++) {
            for (int k = 0; k < n; k++)
                a[j][k] += slopes->of[i][j] * slopes->of[i][k];
            a[j][n] -= slopes->of[i][j] * at->f[i] / slopes->scale[i];
        }
        a[j][j] += 1e-14;
    }
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++) {
            double factor = i == j ? 0 : a[i][j] / a[j][j];
            for (int k = 0; k <= n; k++)
                a[i][k] -= factor * a[j][k];
        }
    for (int j = 0; j < n; j++)
        length = hypot(length, step[j] = a[j][n] / a[j][j]);
    for (int i = 0; i < n; i++) {
        double left = at->f[i] / slopes->scale[i];
        for (int j = 0; j < n; j++)
            left += slopes->of[i][j] * step[j];
        length = hypot(length, left);
    }
    return isfinite(length) ? length : INFINITY;
}

bool slopes_move(const Slopes *slopes, const Point *from, const double *step, double share, Point *to) {
    bool moved = false;
    *to = *from;
    for (int j = 0; j < slopes->n; j++) {
        to->x[j] = fmin(fmax(from->x[j] + share * step[j] * slopes->zoom[j], 0), 1);
        moved |= to->x[j] != from->x[j];
    }
    return moved;
}
