#include "solver/solve/anderson.h"

#include "solver/base/portable.h"

enum { KEPT = ANDERSON_DEPTH + 1 };

Status anderson_open(Anderson *anderson, int64_t size, Arena *arena, Log *log) {
    *anderson = (Anderson){.size = size};
    NEW(arena, anderson->image, KEPT * size, log);
    NEW(arena, anderson->residual, KEPT * size, log);
    NEW(arena, anderson->basis, 2 * size * ANDERSON_DEPTH, log);
    return OK;
}

static double dot(const double *x, const double *y, int64_t n) {
    double sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

static void subtract(double *x, double factor, const double *y, int64_t n) {
    for (int64_t i = 0; i < n; i++)
        x[i] -= factor * y[i];
}

/* Gram-Schmidt on the differences of residuals, each followed in memory by the matching difference of images. One that
 * the newer ones nearly span is left out. */
void anderson_step(Anderson *anderson, double *x, const double *image) {
    int64_t n = anderson->size, step = anderson->steps++;
    double *residual = anderson->residual + step % KEPT * n, squares[ANDERSON_DEPTH];
    for (int64_t i = 0; i < n; i++) {
        residual[i] = image[i] - x[i];
        x[i] = anderson->image[step % KEPT * n + i] = image[i];
    }
    for (int64_t back = 1, kept = 0; back <= least(step, ANDERSON_DEPTH); back++) {
        double *own = anderson->basis + 2 * n * kept;
        for (int64_t i = 0, old = (step - back) % KEPT * n; i < n; i++) {
            own[i] = residual[i] - anderson->residual[old + i];
            own[n + i] = image[i] - anderson->image[old + i];
        }
        double before = dot(own, own, n);
        for (int64_t k = 0; k < kept; k++)
            subtract(own, dot(own, anderson->basis + 2 * n * k, n) / squares[k], anderson->basis + 2 * n * k, 2 * n);
        squares[kept] = dot(own, own, n);
        if (squares[kept] > 1e-10 * before)
            subtract(x, dot(residual, own, n) / squares[kept++], own + n, n);
    }
}
