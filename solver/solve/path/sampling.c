#include "solver/solve/path/sampling.h"

#include "solver/base/portable.h"

enum { POINTS = 8, DENSITY = 10, UNSETTLED = 28 }; /* the last: periods in which quick swings have yet to die */
static const double ROUNDING = 1e-13;

Status sampling_open(Sampling *sampling, int periods, Arena *arena, Log *log) {
    NEW(arena, sampling->period, periods, log);
    NEW(arena, sampling->stencil, periods, log);
    NEW(arena, sampling->weight, (int64_t)periods * POINTS, log);
    return OK;
}

void sampling_space(Sampling *sampling, int periods, bool every) {
    int last = periods - 1, count = 0;
    for (int k = 0; k < last; k += every ? 1 : 1 + (int)least(greatest(k - UNSETTLED, 0) / DENSITY, (last - k) / 3))
        sampling->period[count++] = k;
    sampling->period[count++] = last;
    sampling_cut(sampling, count);
}

/* The weights are Lagrange's. */
void sampling_cut(Sampling *sampling, int count) {
    sampling->count = count, sampling->periods = sampling->period[count - 1] + 1;
    for (int below = 0; below + 1 < count; below++)
        for (int64_t k = sampling->period[below] + 1; k < sampling->period[below + 1]; k++) {
            sampling->stencil[k] = (int)least(greatest(below - POINTS / 2 + 1, 0), count - POINTS);
            const int *at = sampling->period + sampling->stencil[k];
            for (int i = 0; i < POINTS; i++) {
                double *weight = &sampling->weight[k * POINTS + i];
                *weight = 1;
                for (int j = 0; j < POINTS; j++)
                    *weight *= i == j ? 1 : (double)(k - at[j]) / (at[i] - at[j]);
            }
        }
}

static inline void interpolate(const Sampling *sampling, int64_t k, const double *rows, int64_t width,
                               double *restrict out) {
    const int *at = sampling->period + sampling->stencil[k];
    const double *weight = sampling->weight + k * POINTS;
    for (int64_t column = 0; column < width; column++) {
        double sum = 0;
        for (int i = 0; i < POINTS; i++)
            sum += weight[i] * rows[at[i] * width + column];
        out[column] = sum;
    }
}

bool sampling_fits(const Sampling *sampling, const double *series, double share) {
    double low = INFINITY, high = -INFINITY, guess;
    bool fits = true;
    for (int k = 0; k < sampling->periods; k++)
        low = fmin(low, series[k]), high = fmax(high, series[k]);
    for (int below = 0; below + 1 < sampling->count; below++)
        for (int k = sampling->period[below] + 1; k < sampling->period[below + 1]; k++) {
            interpolate(sampling, k, series, 1, &guess);
            fits &= fabs(guess - series[k]) <= share * (high - low) + ROUNDING * fmax(high, -low);
        }
    return fits;
}

void sampling_fill(const Sampling *sampling, double *rows, int64_t width) {
    for (int below = 0; below + 1 < sampling->count; below++)
        for (int k = sampling->period[below] + 1; k < sampling->period[below + 1]; k++)
            interpolate(sampling, k, rows, width, rows + k * width);
}
