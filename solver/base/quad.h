/* Four doubles: a vector for rows as short as a shock's nodes, on any instruction set. */
#ifndef BELLMAN_QUAD_H
#define BELLMAN_QUAD_H

#include "solver/base/portable.h"

enum { QUAD = 4 };
typedef double Quad __attribute__((vector_size(QUAD * sizeof(double)), aligned(8), may_alias));

typedef double Octet __attribute__((vector_size(2 * sizeof(Quad)), aligned(8), may_alias));

/* The length to which a row of n numbers is padded: one quad, or pairs of them. */
SHARED int32_t row_width(int64_t n) { return n <= QUAD ? QUAD : (int32_t)tasks_for(n, 2L * QUAD) * 2 * QUAD; }

SHARED void add_multiple(double *restrict sum, double factor, const double *restrict row, int32_t width) {
    if (width == QUAD)
        *(Quad *)sum += factor * *(const Quad *)row;
    for (int32_t k = 0; k + QUAD < width; k += 2 * QUAD)
        *(Octet *)(sum + k) += factor * *(const Octet *)(row + k);
}

/* Two running quads hide the latency of the additions. */
static inline double dot(const double *x, const double *y, int64_t n) {
    double part[2 * QUAD] = {0}, sum = 0;
    int64_t i = 0;
    for (; i + 2L * QUAD <= n; i += 2L * QUAD)
        for (int k = 0; k < 2 * QUAD; k++)
            part[k] += x[i + k] * y[i + k];
    for (; i < n; i++)
        sum += x[i] * y[i];
    for (int k = 0; k < 2 * QUAD; k++)
        sum += part[k];
    return sum;
}

#endif
