#include "solver/solve/path/tangent.h"
#include "solver/base/simd.h"
#include "solver/solve/blocks.h"

#include <string.h>

enum { AHEAD = 128 }; /* numbers; the hardware follows the weights, but not so many streams besides */

/* The gains are summed afterwards, output by output. */
SHARED void step_states(const Tangent *tangent, const int axes, int64_t first, int n, int wanted,
                        double *restrict partial) {
    const Tangent own = *tangent;
    const int planes = 1 + axes, responses = tangent_responses(axes);
    const int64_t count = own.rest->instance.count;
    double *restrict change = own.change, *restrict moved = own.moved, g[MAX_SMOOTH * TANGENT_TASK];
    memset(g, 0, (size_t)n * axes * sizeof *g);
    for (int64_t state = first; state < first + n; state++) {
        const double *response = own.response + state * axes * responses, *cell = own.w + own.lowest[state];
        Quad local;
        __builtin_prefetch(response + AHEAD);
        interpolate_blocks(own.weight + state * tangent_weights(axes), (Corners){cell, own.offset, 1, count}, axes,
                           &local);
        UNROLLED
        for (int d = 0; d < axes; d++)
            g[(state - first) * axes + d] = local[1 + d];
#pragma GCC unroll 8
        for (int k = 0; k < responses; k++) {
            double sum = k ? -0.0 : local[0] + *cell;
            for (int d = 0; d < axes; d++)
                sum += response[d * responses + k] * local[1 + d];
            *(k < planes ? &change[k * count + state] : &moved[state * axes + k - planes]) = sum;
        }
    }
    for (int o = own.outputs + 1 - wanted; o <= own.outputs; o++)
        partial[o] = dot(own.gain + (o * count + first) * axes, g, (int64_t)n * axes);
}

static void step(const Tangent *tangent, int64_t first, int n, int wanted, double *partial) {
    if (tangent->axes == 1)
        step_states(tangent, 1, first, n, wanted, partial);
    else if (tangent->axes == 2)
        step_states(tangent, 2, first, n, wanted, partial);
    else
        step_states(tangent, MAX_SMOOTH, first, n, wanted, partial);
}

const TangentLoops SIMD(TANGENT_LOOPS) = {step};
