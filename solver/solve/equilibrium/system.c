/* Several unknowns. Damped Newton steps use differences wide enough to span the jumps; if no start leads them to a
 * zero, nested bracketing, which needs no slope at all, finds a few of them one. */
#include "solver/solve/equilibrium/roots.h"
#include "solver/solve/simulation/philox.h"

#include <string.h>

enum { N = MAX_UNKNOWNS, MOST_STEPS = 40, HALVINGS = 7, STARTS = 6, ZOOMS = 6, FEW_UNKNOWNS = 4 };
static const double NEAR = 0.01, WIDEST_DIFFERENCE = 0.02, NARROWEST_DIFFERENCE = 1e-3, EXACT = 1e-9;

typedef struct {
    Evaluate *evaluate;
    Status (*keep)(void *context);
    void *context;
    int n, level;
    Slopes slopes;
    Point *probe; /* MOST_PROBES */
} Markets;

static double clamp(double x) { return fmin(fmax(x, 0), 1); }

/* Halves the step until it helps. `moved` is how far the point went. */
static Status line_search(Markets *system, Point *point, double *distance, double *moved) {
    double step[N] = {0}, ignored[N];
    *distance = slopes_step(&system->slopes, point, step);
    *moved = 0;
    double share = fmin(1, 0.5 / *distance);
    for (int halving = 0; halving < HALVINGS && share > 0 && *distance > EXACT; halving++, share /= 2) {
        Point trial;
        if (!slopes_move(&system->slopes, point, step, share, &trial))
            break;
        TRY(system->evaluate(system->context, &trial));
        double left = slopes_step(&system->slopes, &trial, ignored);
        if (left < (1 - share / 20) * *distance) {
            *moved = share * *distance;
            *distance = left;
            *point = trial;
            return system->keep(system->context);
        }
    }
    return OK;
}

/* Once steps are shorter than any difference could be, the slopes are kept. */
static Status newton(Markets *system, Point *point, double *distance) {
    TRY(system->evaluate(system->context, point));
    TRY(system->keep(system->context));
    double width = WIDEST_DIFFERENCE, moved = 1;
    bool retried = false;
    *distance = INFINITY;
    for (int steps = 0; (steps < MOST_STEPS) && (*distance > EXACT); steps++) {
        bool fresh = moved > NARROWEST_DIFFERENCE / 4 || moved == 0;
        if (fresh)
            TRY(slopes_estimate(&system->slopes, system->evaluate, system->context, point, width));
        TRY(line_search(system, point, distance, &moved));
        if (moved == 0 && fresh && (retried || *distance < NARROWEST_DIFFERENCE))
            break;
        retried |= moved == 0 && fresh;
        width = moved == 0 && fresh ? 8 * width : fmin(fmax(*distance, NARROWEST_DIFFERENCE), WIDEST_DIFFERENCE);
    }
    return OK;
}

/* Conditions that each change sign nearby need not vanish together. They do, but for the grid's steps, if some mix of
 * their values there is zero. This probes the axes and some corners of a box and then a smaller one, until one is. */
static Status surrounds_zero(Markets *system, const Point *point, bool *found) {
    int n = system->n, each = 2 * n + (n <= FEW_UNKNOWNS ? 1 << n : 2 * n), count = 1;
    Point *probe = system->probe;
    *probe = *point;
    for (int tried = 0; !(*found = hull_holds_zero(probe, count, n, system->slopes.scale)) && tried < 2 * each;
         tried++) {
        int k = tried % each;
        for (int j = 0; j < n; j++) {
            bool down = n <= FEW_UNKNOWNS ? (k - 2 * n) >> j & 1 : philox_uniform(0, k, j, 0) < 0.5;
            int sign = k < 2 * n ? (j == k / 2) * (k % 2 ? -1 : 1) : down ? -1 : 1;
            probe[count].x[j] = clamp(point->x[j] + sign * (tried < each ? NEAR : NEAR / 10));
        }
        TRY(system->evaluate(system->context, &probe[count]));
        bool finite = true;
        for (int i = 0; i < n; i++)
            finite &= isfinite(probe[count].f[i]) != 0;
        count += finite;
    }
    return OK;
}

/* Evaluates a point with the unknowns from `level` on solved for, each by its own condition. */
static Status evaluate_nested(void *context, Point *point) {
    Markets inner = *(Markets *)context;
    if (inner.level == inner.n)
        return inner.evaluate(inner.context, point);
    Bracket bracket;
    inner.level++;
    TRY(root_bracket(evaluate_nested, &inner, *point, inner.level - 1, inner.n == 2 ? 1e-5 : NEAR / 2, INFINITY,
                     &bracket));
    *point = bracket.point;
    return OK;
}

/* Start 1 is the centre, and later ones follow Halton's sequence in the first few unknowns. */
static void spread_start(Point *point, int n, int start) {
    static const int bases[FEW_UNKNOWNS] = {2, 3, 5, 7};
    for (int j = 0; j < n; j++) {
        double digit = 1;
        point->x[j] = start == 1 ? 0.5 : j < FEW_UNKNOWNS ? 0 : philox_uniform(1, start, j, 0);
        for (int rest = start == 1 || j >= FEW_UNKNOWNS ? 0 : start; rest; rest /= bases[j])
            point->x[j] += (digit /= bases[j]) * (rest % bases[j]);
    }
}

static double residual_norm(const Markets *system, const Point *point) {
    double length = 0;
    for (int i = 0; i < system->n; i++)
        length = hypot(length, point->f[i] / system->slopes.scale[i]);
    return length;
}

/* An unknown that is small beside its range needs differences and steps of its own size. */
static Status zoom_in(const Markets *found, const double *origin, Point *point) {
    Markets system = *found;
    for (int round = 0; round < ZOOMS; round++) {
        bool closer = false;
        for (int j = 0; j < system.n; j++) {
            double zoom = fmax(zoom_at(point->x[j], origin[j]), system.slopes.zoom[j] / 100);
            closer |= zoom < system.slopes.zoom[j] / 2;
            system.slopes.zoom[j] = zoom;
        }
        Point trial = *point;
        double distance;
        if (!closer || residual_norm(found, point) == 0)
            return OK;
        TRY(newton(&system, &trial, &distance));
        if (!(residual_norm(found, &trial) <= residual_norm(found, point))) {
            TRY(system.evaluate(system.context, point));
            return system.keep(system.context);
        }
        *point = trial;
    }
    return OK;
}

/* A part of the ranges, as ranges of its own. */
typedef struct {
    const Markets *whole;
    double low[N], high[N];
} Subrange;

static Point in_whole(const Subrange *part, Point point) {
    for (int j = 0; j < part->whole->n; j++)
        point.x[j] = clamp(part->low[j] + point.x[j] * (part->high[j] - part->low[j]));
    return point;
}

static Status evaluate_in_part(void *context, Point *point) {
    const Subrange *part = context;
    Point own = in_whole(part, *point);
    TRY(part->whole->evaluate(part->whole->context, &own));
    memcpy(point->f, own.f, sizeof own.f);
    return OK;
}

/* Newton's steps stop at the edge of a wide step in one condition, and leave the other unmet too. Nested bracketing
 * follows that edge to where the other holds. */
static Status follow_edge(const Markets *system, const double *origin, Point *point) {
    double step[N], reach = 2 * NEAR + 4 * slopes_step(&system->slopes, point, step);
    bool wide = false;
    for (int j = 0; j < system->n; j++)
        wide |= fabs(step[j]) > NARROWEST_DIFFERENCE * fmin(fmax(fabs(point->x[j] - origin[j]), NEAR), 1);
    if (system->n != 2 || !wide)
        return OK;
    Subrange part = {.whole = system};
    for (int j = 0; j < system->n; j++)
        part.low[j] = clamp(point->x[j] - reach), part.high[j] = clamp(point->x[j] + reach);
    Point trial = {{0}, {0}};
    TRY(evaluate_nested(&(Markets){evaluate_in_part, NULL, &part, .n = system->n}, &trial));
    trial = in_whole(&part, trial);
    TRY(system->evaluate(system->context, &trial));
    if (!(residual_norm(system, &trial) < residual_norm(system, point)))
        return OK;
    *point = trial;
    return system->keep(system->context);
}

static Status search(Markets *system, const double *origin, Point *point, bool *found) {
    *found = false;
    for (int start = 0; start < STARTS + (system->n <= FEW_UNKNOWNS) && !*found; start++) {
        double distance;
        if (start == STARTS)
            TRY(evaluate_nested(system, point));
        else if (start)
            spread_start(point, system->n, start);
        TRY(newton(system, point, &distance));
        if (distance <= NEAR || start == STARTS)
            TRY(surrounds_zero(system, point, found));
    }
    if (!*found)
        return OK;
    TRY(zoom_in(system, origin, point));
    return follow_edge(system, origin, point);
}

Status root_system(Evaluate *evaluate, Status (*keep)(void *context), void *context, int n, const double *origin,
                   Point *point, bool *found, Log *log) {
    Markets system = {.evaluate = evaluate, .keep = keep, .context = context, .n = n, .slopes = {.n = n}};
    Arena arena = {0};
    NEW(&arena, system.probe, MOST_PROBES, log);
    for (int j = 0; j < n; j++)
        system.slopes.zoom[j] = 1;
    Status status = search(&system, origin, point, found);
    arena_free(&arena);
    return status;
}
