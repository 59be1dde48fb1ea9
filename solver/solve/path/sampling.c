#include "solver/solve/path/sampling.h"

#include "solver/base/portable.h"

#include <string.h>

enum { POINTS = 8 };
static const double FIT = 1e-7, ROUNDING = 1e-13;

void sampling_space(Sampling *sampling, int density) {
    int last = sampling->periods - 1;
    sampling->count = 0;
    for (int k = 0; k < last; k += 1 + (int)least(k / density, (last - k) / 3))
        sampling->period[sampling->count++] = k;
    sampling->period[sampling->count++] = last;
}

/* Lagrange's weights for period k, which follows sample `below`. Gives the first sample that they are of. */
static int weigh(const Sampling *sampling, int below, int k, double *weight) {
    int first = (int)least(below < POINTS / 2 ? 0 : below - POINTS / 2 + 1, sampling->count - POINTS);
    const int *at = sampling->period + first;
    for (int i = 0; i < POINTS; i++) {
        weight[i] = 1;
        for (int j = 0; j < POINTS; j++)
            weight[i] *= i == j ? 1 : (double)(k - at[j]) / (at[i] - at[j]);
    }
    return first;
}

bool sampling_fits(const Sampling *sampling, const double *series) {
    double low = INFINITY, high = -INFINITY, weight[POINTS];
    bool fits = true;
    for (int k = 0; k < sampling->periods; k++)
        low = fmin(low, series[k]), high = fmax(high, series[k]);
    for (int below = 0; below + 1 < sampling->count; below++)
        for (int k = sampling->period[below] + 1; k < sampling->period[below + 1]; k++) {
            const int *at = sampling->period + weigh(sampling, below, k, weight);
            double miss = -series[k];
            for (int i = 0; i < POINTS; i++)
                miss += weight[i] * series[at[i]];
            fits &= fabs(miss) <= FIT * (high - low) + ROUNDING * fmax(high, -low);
        }
    return fits;
}

void sampling_fill(const Sampling *sampling, const double *rows, int64_t width, double *all) {
    double weight[POINTS];
    for (int below = 0; below < sampling->count; below++) {
        memcpy(all + sampling->period[below] * width, rows + below * width, (size_t)width * sizeof *all);
        for (int k = sampling->period[below] + 1; below + 1 < sampling->count && k < sampling->period[below + 1]; k++) {
            const double *first = rows + weigh(sampling, below, k, weight) * width;
            for (int64_t column = 0; column < width; column++) {
                double sum = 0;
                for (int i = 0; i < POINTS; i++)
                    sum += weight[i] * first[i * width + column];
                all[k * width + column] = sum;
            }
        }
    }
}
