#include "solver/solve/anderson.h"

#include "solver/base/quad.h"

static const double NEARLY_SPANNED = 1e-10; /* the share of a change's square that the newer ones leave */

Status anderson_open(Anderson *anderson, int64_t size, int depth, Arena *arena, Log *log) {
    *anderson = (Anderson){size, .depth = depth};
    NEW(arena, anderson->image, size, log);
    NEW(arena, anderson->residual, size, log);
    NEW(arena, anderson->image_change, depth * size, log);
    NEW(arena, anderson->residual_change, depth * size, log);
    return OK;
}

/* Least squares by the normal equations and Cholesky's factors, leaving out each change that the newer ones nearly
 * span. The weights come in as the changes' products with the residual. */
static void weigh(const Anderson *anderson, const int *slot, int n, double *weight) {
    double a[MOST_DEPTH][MOST_DEPTH];
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) {
            double whole = anderson->product[slot[i]][slot[j]], left = whole;
            for (int k = 0; k < j; k++)
                left -= a[i][k] * a[j][k];
            a[i][j] = j < i ? left * a[j][j] : left > NEARLY_SPANNED * whole ? 1 / sqrt(left) : 0;
        }
        for (int k = 0; k < i; k++)
            weight[i] -= a[i][k] * weight[k];
        weight[i] *= a[i][i];
    }
    for (int i = n; i-- > 0;) {
        for (int k = i + 1; k < n; k++)
            weight[i] -= a[k][i] * weight[k];
        weight[i] *= a[i][i];
    }
}

void anderson_step(Anderson *anderson, double *x, const double *image) {
    const int64_t n = anderson->size, step = anderson->steps++;
    const int depth = anderson->depth, kept = (int)least(step, depth), newest = (int)(step % depth);
    double *restrict residual = anderson->residual, *restrict before = anderson->image;
    double *restrict moved = anderson->image_change + newest * n, *restrict change =
                                                                      anderson->residual_change + newest * n;
    double weight[MOST_DEPTH] = {0};
    int slot[MOST_DEPTH] = {0};
    for (int64_t i = 0; i < n; i++) {
        double own = image[i], miss = own - x[i];
        change[i] = miss - residual[i], moved[i] = own - before[i];
        residual[i] = miss, x[i] = before[i] = own;
    }
    for (int back = 0; back < kept; back++) {
        slot[back] = (newest + depth - back) % depth;
        const double *older = anderson->residual_change + slot[back] * n;
        anderson->product[slot[back]][newest] = anderson->product[newest][slot[back]] = dot(change, older, n);
        weight[back] = dot(residual, older, n);
    }
    weigh(anderson, slot, kept, weight);
    for (int back = 0; back < kept; back++) {
        const double *restrict older = anderson->image_change + slot[back] * n, share = weight[back];
        for (int64_t i = 0; i < n && fabs(share) > 0; i++)
            x[i] -= share * older[i];
    }
}
