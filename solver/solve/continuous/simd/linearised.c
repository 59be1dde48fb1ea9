#include "solver/solve/continuous/linearised.h"
#include "solver/base/simd.h"
#include "solver/solve/blocks.h"
#include "solver/solve/footprint.h"

SHARED double sweep_states(const Linearised *map, int64_t first, int64_t end, const int axes, const int32_t width,
                           const double *restrict residual, double *restrict change) {
    const Linearised own = *map;
    const int planes = 1 + axes;
    const int64_t nx = own.itinerary.nx, point = (int64_t)planes * width;
    double most = 0;
    const int64_t half = (end - first + 1) / 2; /* along one axis each state waits for the last, so two take turns */
    for (int64_t i = end - first; i--;) {
        const Stop stop = own.itinerary.stop[first + (axes == 1 ? (i >> 1) + (i & 1) * half : i)];
        const int64_t state = stop.z * nx + stop.x;
        const float *block = own.block + state * linearised_numbers(axes);
        const double *cell = own.w + own.lowest[state] * point + stop.z;
        Quad gap;
        interpolate_blocks(block, (Corners){cell, own.offset, point, width}, axes, &gap);
        block += planes * planes << axes;
        Quad move =
            BLOCK_ROW(block, 0, planes) * (gap[0] + (*cell + residual[state * planes] - change[state * planes]));
        for (int in = 1; in < planes; in++)
            move += BLOCK_ROW(block, in, planes) *
                    (gap[in] + (residual[state * planes + in] - change[state * planes + in]));
        UNROLLED
        for (int p = 0; p < planes; p++) {
            change[state * planes + p] += move[p];
            add_multiple(own.w + stop.x * point + (int64_t)p * width, move[p], own.chain + (int64_t)stop.z * width,
                         width);
        }
        most = larger(most, fabs(move[0]));
    }
    return most;
}

static double sweep(const Linearised *map, int64_t first, int64_t end, const double *residual, double *change) {
    const int axes = map->itinerary.axes, width = map->width;
    return axes == 1 && width == 2 * QUAD ? sweep_states(map, first, end, 1, 2 * QUAD, residual, change)
           : axes == 1                    ? sweep_states(map, first, end, 1, width, residual, change)
           : axes == 2 && width == QUAD   ? sweep_states(map, first, end, 2, QUAD, residual, change)
           : axes == 2                    ? sweep_states(map, first, end, 2, width, residual, change)
                                          : sweep_states(map, first, end, MAX_SMOOTH, width, residual, change);
}

const LinearisedLoops SIMD(LINEARISED_LOOPS) = {sweep};
