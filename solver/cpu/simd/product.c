/* Linear algebra on the CPU. This file alone may fuse products with sums: it computes no condition of a model. */
#include "solver/base/simd.h"
#include "solver/cpu/loops.h"
#include "solver/kernel/pointwise.h"

#include <string.h>

static bool all_have_actions(const int32_t *restrict next, int32_t n) {
    int32_t signs = 0;
    for (int32_t i = 0; i < n; i++)
        signs |= next[i];
    return signs >= 0;
}

/* Most targets have a source or two, and one loop over the sources has no branch to mispredict. False if they are so
 * many that their sums need compensating. */
static bool scatter_mass(const Tile *tile, int64_t z, const double *mass, double *restrict arrived) {
    const Workspace *work = tile->work;
    const int64_t nx = work->shape.nx;
    const int32_t *start = work->start + z * (nx + 1) + tile->first, *source = work->source + z * nx;
    const int32_t *next = work->next + z * nx, first = tile->first, end = start[tile->count];
    if (end - start[0] > 4 * tile->width)
        return false;
    memset(arrived, 0, (size_t)tile->count * sizeof *arrived);
    double sum = 0;
    for (int32_t e = start[0], last = -1; e < end; e++) { /* adding to memory would stall wherever a target repeats */
        int32_t target = next[source[e]];
        arrived[target - first] = sum = sum * (target == last) + mass[source[e]];
        last = target;
    }
    return true;
}

#define COLUMNS 2
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#define CHAIN_UNROLL
#define REAL double
#include "solver/cpu/simd/product.inc"
#undef REAL
#define REAL float
#include "solver/cpu/simd/product.inc"

/* Four running vectors hide the latency of the additions. */
static double dot(const double *x, const double *y, int n) {
    Doubles part[4] = {{0}};
    int i = 0;
    for (; i + 4 * DOUBLES <= n; i += 4 * DOUBLES)
        for (int k = 0; k < 4; k++)
            part[k] += ((const Doubles *)(x + i))[k] * ((const Doubles *)(y + i))[k];
    Doubles all = (part[0] + part[1]) + (part[2] + part[3]);
    double sum = 0;
    for (int k = 0; k < DOUBLES; k++)
        sum += all[k];
    for (; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

static void combine(const Workspace *work, Operation operation, int64_t first, int n, double *sums) {
    const int64_t count = state_count(&work->shape);
    const int own = operation.out - ARRAY_VECTOR;
    double sum[SUM_CHUNK] = {0}, *x = work->vectors + own * count + first;
    for (int v = 0; v < work->combination.terms; v++) {
        const double *term = work->vectors + v * count + first, weight = work->combination.weight[v];
        for (int i = 0; i < n && weight != 0; i++)
            sum[i] += weight * term[i];
    }
    memcpy(x, sum, (size_t)n * sizeof *sum);
    if (!operation.measured)
        return;
    for (int v = 0; v <= own; v++)
        sums[v] = dot(x, work->vectors + v * count + first, n);
    for (int i = 0; i < n; i++)
        sum[i] = copysign(1, x[i]);
    sums[own + 1] = dot(x, sum, n);
}

static void mix(const Workspace *work, int64_t first, int n) {
    const Smooth *smooth = &work->smooth;
    const double *restrict newest = image_before(smooth, 1) + first;
    double sum[SUM_CHUNK] = {0}, *restrict out = (double *)workspace_array(work, ARRAY_VALUE) + first;
    for (int back = 2; back <= smooth->terms; back++) {
        const double *restrict image = image_before(smooth, back) + first, weight = smooth->weight[back - 1];
        for (int i = 0; i < n && weight != 0; i++)
            sum[i] += weight * (image[i] - newest[i]);
    }
    const double scale = smooth->scale;
    for (int i = 0; i < n; i++)
        out[i] = mixed_number(newest[i], sum[i], scale);
}

static void compare(const Workspace *work, int64_t first, int n, double *sums) {
    for (int back = 0; back < compared_sums(&work->smooth); back++)
        sums[back] = dot(residual_before(&work->smooth, 0) + first, residual_before(&work->smooth, back) + first, n);
}

const AlgebraLoops SIMD(ALGEBRA_LOOPS) = {{product_double, product_float}, combine, mix, compare};
