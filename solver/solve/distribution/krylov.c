/* Restarted GMRES on (I - B) x = 0, where B averages k - 1 and k periods of the chain. The power leaves only the slow
 * modes for the Krylov space, and the average removes periodicity. Corrections stay in the range of I - B, so with
 * several closed classes the limit is still the long-run average from the starting vector. */
#include "solver/solve/distribution/krylov.h"

#include <string.h>

enum {
    FIRST_PUSHES = 12,
    MOST_PUSHES = 1 << 16,
    MOST_CYCLES = 100,
    BASIS = 1
}; /* vector 0 is x, and the basis follows it */
static const double TARGET = 1e-10, ASSUMED_GAIN = 1e4;

typedef struct {
    Links *links;
    int pushes;
    double norm[MOST_VECTORS];            /* of each basis vector, which is stored unscaled */
    double r[MOST_VECTORS][MOST_VECTORS]; /* the Hessenberg matrix by columns, rotated to a triangle */
    double cosine[MOST_VECTORS], sine[MOST_VECTORS], rhs[MOST_VECTORS];
    double gain; /* the most that (I - B)^-1 has been seen to magnify */
} Krylov;

/* Vector `from` + 1 = scale * (I - B) vector `from`, and its products. */
static Status apply(Krylov *krylov, int from, double scale) {
    Links *links = krylov->links;
    Combination *combination = &links->work.combination;
    *combination = (Combination){.terms = from + 3};
    combination->weight[from] = scale;
    combination->weight[from + 1] = combination->weight[from + 2] = -scale / 2;
    links_push(links, from, from + 1, krylov->pushes);
    links_combine(links, from + 1, true);
    TRY(links_run(links));
    return monitor_poll(links->period->monitor);
}

/* Gram-Schmidt against basis vectors 0..j, a second time if the first left something. Fills column j. */
static Status orthogonalise(Krylov *krylov, int j) {
    Links *links = krylov->links;
    Combination *combination = &links->work.combination;
    const double *dot = links->script.sum + BASIS;
    double *column = memset(krylov->r[j], 0, sizeof krylov->r[j]);
    for (int round = 0; round < 2; round++) {
        double overlap = 0;
        for (int i = 0; i <= j; i++)
            overlap = fmax(overlap, fabs(dot[i]) / krylov->norm[i]);
        if (overlap <= 1e-11 * sqrt(dot[j + 1]))
            break;
        for (int i = 0; i <= j; i++) {
            column[i] += dot[i] / krylov->norm[i];
            combination->weight[BASIS + i] = -dot[i] / krylov->norm[i] / krylov->norm[i];
        }
        combination->weight[0] = 0;
        combination->weight[BASIS + j + 1] = 1;
        combination->terms = BASIS + j + 2;
        links_combine(links, BASIS + j + 1, true);
        TRY(links_run(links));
    }
    column[j + 1] = krylov->norm[j + 1] = sqrt(dot[j + 1]);
    return OK;
}

static bool rotate(Krylov *krylov, int j) {
    double *column = krylov->r[j];
    for (int i = 0; i < j; i++) {
        double upper = krylov->cosine[i] * column[i] + krylov->sine[i] * column[i + 1];
        column[i + 1] = krylov->cosine[i] * column[i + 1] - krylov->sine[i] * column[i];
        column[i] = upper;
    }
    double length = hypot(column[j], column[j + 1]);
    if (!(length > 1e-15))
        return false;
    krylov->cosine[j] = column[j] / length;
    krylov->sine[j] = column[j + 1] / length;
    column[j] = length;
    krylov->rhs[j + 1] = -krylov->sine[j] * krylov->rhs[j];
    krylov->rhs[j] *= krylov->cosine[j];
    return true;
}

/* Solves R y = y, or its transpose, in place, and returns the length of the answer. */
static double solve_triangle(const Krylov *krylov, int n, bool transposed, double *y) {
    double squares = 0;
    for (int step = 0; step < n; step++) {
        int i = transposed ? step : n - 1 - step;
        for (int k = transposed ? 0 : i + 1; k < (transposed ? i : n); k++)
            y[i] -= (transposed ? krylov->r[i][k] : krylov->r[k][i]) * y[k];
        y[i] /= krylov->r[i][i];
        squares += y[i] * y[i];
    }
    return sqrt(squares);
}

/* 1 / (R's least singular value), by inverse iteration. */
static double inverse_norm(const Krylov *krylov, int n) {
    double y[MOST_VECTORS], length = sqrt(n);
    for (int i = 0; i < n; i++)
        y[i] = 1;
    for (int round = 0; round < 6; round++) {
        for (int i = 0; i < n; i++)
            y[i] /= length;
        length = solve_triangle(krylov, n, round % 2, y);
    }
    return length;
}

/* One cycle from the residual in the first basis vector, to shrink it by `reduction` if it can. */
static Status cycle(Krylov *krylov, double reduction) {
    Links *links = krylov->links;
    Combination *combination = &links->work.combination;
    int n = 0;
    krylov->rhs[0] = krylov->norm[0] = sqrt(links->script.sum[BASIS]);
    while (n < links->vectors - BASIS - 2 && fabs(krylov->rhs[n]) > reduction * krylov->norm[0] &&
           krylov->norm[n] > 0) {
        TRY(apply(krylov, BASIS + n, 1 / krylov->norm[n]));
        TRY(orthogonalise(krylov, n));
        if (!rotate(krylov, n))
            break;
        n++;
    }
    krylov->gain = fmax(krylov->gain, inverse_norm(krylov, n));
    solve_triangle(krylov, n, false, krylov->rhs);
    combination->weight[0] = 1;
    for (int i = 0; i < n; i++)
        combination->weight[BASIS + i] = krylov->rhs[i] / krylov->norm[i];
    combination->terms = BASIS + n;
    links_combine(links, 0, false);
    return links_run(links);
}

Status krylov_long_run(Links *links, double *error) {
    Krylov krylov = {.links = links, .pushes = FIRST_PUSHES, .gain = 1};
    double previous = INFINITY;
    for (int cycles = 0;; cycles++) {
        TRY(apply(&krylov, 0, -1));
        double residual = links->script.sum[BASIS + 1], rounding = 4e-16 * sqrt(krylov.pushes);
        double goal = fmax(TARGET / fmax(krylov.gain, ASSUMED_GAIN), rounding);
        bool stalled = residual > previous / 10;
        *error = residual * krylov.gain;
        links->period->monitor->progress = (Progress){"distribution", cycles, residual, NAN, NULL};
        if (residual <= goal || (residual > previous / 2 && residual < 100 * rounding) || cycles == MOST_CYCLES)
            return OK;
        previous = residual;
        if (stalled && residual >= 100 * rounding && krylov.pushes < MOST_PUSHES) {
            krylov.pushes *= 2;
            krylov.gain = fmax(krylov.gain / 2, 1);
            previous = INFINITY;
        } else {
            TRY(cycle(&krylov, fmax(goal / residual / 2, 1e-9)));
        }
    }
}
