/* The point of a convex hull that is nearest zero, by moving weight from the worst vertex to the best (Mitchell,
 * Demyanov and Malozemov 1974). */
#include "solver/solve/equilibrium/roots.h"

enum { MOST_MOVES = 20000 };
static const double NEGLIGIBLE = 1e-9, SMALL = 1e-6;

bool hull_holds_zero(const Point *points, int count, int n, const double *scale) {
    double weight[MOST_PROBES] = {1}, mix[MAX_UNKNOWNS] = {0}, length = 0;
    for (int i = 0; i < n; i++)
        mix[i] = points[0].f[i] / scale[i];
    for (int moves = 0; moves < MOST_MOVES; moves++) {
        double along[MOST_PROBES] = {0}, squares = 0;
        int best = 0, worst = -1;
        length = 0;
        for (int i = 0; i < n; i++)
            length = hypot(length, mix[i]);
        for (int k = 0; k < count; k++) {
            for (int i = 0; i < n; i++)
                along[k] += points[k].f[i] / scale[i] * mix[i];
            best = along[k] < along[best] ? k : best;
            worst = weight[k] > 0 && (worst < 0 || along[k] > along[worst]) ? k : worst;
        }
        if (length <= NEGLIGIBLE || !(along[best] <= NEGLIGIBLE * length) || best == worst) /* a plane parts them */
            return length <= 2 * NEGLIGIBLE;
        for (int i = 0; i < n; i++)
            squares += pow((points[worst].f[i] - points[best].f[i]) / scale[i], 2);
        double moved = fmin((along[worst] - along[best]) / squares, weight[worst]);
        weight[worst] -= moved, weight[best] += moved;
        for (int i = 0; i < n; i++)
            mix[i] += moved * (points[best].f[i] - points[worst].f[i]) / scale[i];
    }
    return length <= SMALL;
}
