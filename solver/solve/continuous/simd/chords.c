#include "solver/solve/continuous/chords.h"
#include "solver/base/simd.h"
#include "solver/kernel/harvest.h"

SHARED bool all_between(const double *value, int64_t step, const double *knot, int64_t knots, double least_slope) {
    int64_t faults = 0;
    for (int64_t i = 1; i < knots; i++) {
        const double *high = value + i * step;
        faults |= (chord_excess(high - step, high, knot[i] - knot[i - 1]) > 0) | (high[1] < least_slope);
    }
    return !faults;
}

static bool lie_between(const double *value, int64_t step, const double *knot, int64_t knots, double least_slope) {
    return step == 2 ? all_between(value, 2, knot, knots, least_slope)
                     : all_between(value, step, knot, knots, least_slope);
}

const ChordLoops SIMD(CHORD_LOOPS) = {lie_between};
