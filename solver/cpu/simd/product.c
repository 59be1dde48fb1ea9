/* Linear algebra on the CPU. */
#include "solver/base/gather.h"
#include "solver/cpu/loops.h"
#include "solver/kernel/pointwise.h"

#include <string.h>

enum { CACHE_LINE = 64 };

/* Gives false if the slice is empty, or has met an infinity: times a weight of 0, that would be NaN. */
static inline bool sum_slice(const Sparse *slices, int64_t slice, const double *in, int64_t count,
                             double *restrict sum) {
    const int64_t first = slices->start[slice], end = slices->start[slice + 1];
    Doubles total[SLICE / DOUBLES] = {{0}};
    Masks faulty = {0};
    for (int64_t at = first; at < end; at += SLICE) {
        double x[SLICE];
        gather(x, in, count, slices->column + at, SLICE);
        for (int k = 0; k < SLICE / DOUBLES; k++)
            total[k] += ((const Doubles *)(slices->weight + at))[k] * ((const Doubles *)x)[k];
    }
    for (int k = 0; k < SLICE / DOUBLES; k++)
        ((Doubles *)sum)[k] = total[k], faulty |= total[k] * 0 != 0;
    return end > first && !any_lane(faulty);
}

static void apply_link(const Workspace *work, int code, const double *in, int32_t z, int32_t first, int n,
                       double *restrict out) {
    const int64_t nx = work->shape.nx, count = code == DO_INFLOW ? nx : state_count(&work->shape);
    const double *read = code == DO_INFLOW ? in + z * nx : in;
    int64_t slice = z * tasks_for(nx, SLICE) + first / SLICE;
    for (int done = 0; done < n; done += SLICE, slice++)
        if (n - done < SLICE || !work->slices.start || !sum_slice(&work->slices, slice, read, count, out + done))
            for (int i = done; i < least(done + SLICE, n); i++)
                out[i] = pointwise(work, code, in, z, first + i, NULL, false);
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

const AlgebraLoops SIMD(ALGEBRA_LOOPS) = {{product_double, product_float}, apply_link, combine, mix, compare};
