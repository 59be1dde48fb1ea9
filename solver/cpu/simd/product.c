/* Linear algebra on the CPU. This file alone may fuse products with sums: it computes no condition of a model. */
#include "solver/cpu/simd/simd.h"
#include "solver/kernel/transfer.h"

#include <string.h>

#define REAL double
#include "solver/cpu/simd/product.inc"
#undef REAL
#define REAL float
#include "solver/cpu/simd/product.inc"

/* Most targets have a source or two, and one loop over the sources has no branch to mispredict. */
static void gather_mass(const Tile *tile, int64_t z, double *restrict inflow) {
    const Masses *masses = &tile->job->masses;
    const int64_t nx = tile->job->level.nx;
    const int32_t *start = masses->start + z * (nx + 1) + tile->first, *source = masses->source + z * nx;
    const int32_t *next = masses->next + z * nx, first = tile->first, end = start[tile->count];
    const double *mass = (const double *)tile->from + z * nx;
    memset(inflow, 0, (size_t)tile->width * sizeof *inflow);
    if (end - start[0] <= 4 * tile->width) {
        for (int32_t e = start[0]; e < end; e++)
            inflow[next[source[e]] - first] += mass[source[e]];
        return;
    }
    for (int32_t i = 0; i < tile->count; i++) {
        Total total = {0, 0};
        for (int32_t e = start[i]; e < start[i + 1]; e++)
            total_add(&total, mass[source[e]]);
        inflow[i] = total.sum;
    }
}

void SIMD(push)(const Tile *tile) {
    const Level *level = &tile->job->level;
    for (int64_t z = 0; z < level->nz; z++)
        gather_mass(tile, z, (double *)tile->buffer + z * tile->width);
    const double *mass = apply_shocks_double(tile);
    for (int64_t z = 0; z < level->nz; z++)
        memcpy((double *)tile->to + z * level->nx + tile->first, mass + z * tile->width,
               (size_t)tile->count * sizeof *mass);
}

void SIMD(combine)(const Masses *masses, int64_t count, int64_t first, int n) {
    double sum[SUM_CHUNK] = {0};
    for (int v = 0; v < masses->terms; v++) {
        const double *x = masses->vectors + v * count + first, weight = masses->weight[v];
        for (int i = 0; i < n && weight != 0; i++)
            sum[i] += weight * x[i];
    }
    memcpy(masses->vectors + masses->to * count + first, sum, (size_t)n * sizeof *sum);
}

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

void SIMD(dots)(const Masses *masses, int64_t count, int64_t first, int n, double *sums) {
    const double *x = masses->vectors + masses->to * count + first;
    double sign[SUM_CHUNK];
    for (int v = 0; v <= masses->to; v++)
        sums[v] = dot(x, masses->vectors + v * count + first, n);
    for (int i = 0; i < n; i++)
        sign[i] = copysign(1, x[i]);
    sums[masses->to + 1] = dot(x, sign, n);
}
