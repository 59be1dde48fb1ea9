// Newton's correction of a solo's V, with the linear map L of solver/solve/continuous/linearised.h. It sums the series
// of L^n (TV - V), whose terms soon shrink by the discount alone. Floats will do, since the next step makes up for
// them.
#include "solver/kernel/newton.h"

// What is left of the first term when the series is cut: while the policy moves, and after that.
constexpr double ROUGH_TAIL = 0.2, TAIL = 0.02;
constexpr int MOST_TERMS = 2000;

// For a state's value and for its slope: the weights of the rise across the cell, and of the slopes at its two ends.
struct __align__(16) Link {
    int32_t lowest;
    float value[3], slope[3];
};

__device__ __forceinline__ Link link_of(const double *arrival, int state, int z, int x) {
    const double *knots = own.work.smooth.knots[0];
    const int nx = own.work.smooth.size[0];
    const Cell cell = cell_of(knots, list_below(knots, arrival[state]), 1, false, arrival[state]);
    const double tilt = cell.held ? 0 : policy_slope(arrival + state, 1, knots + LIST_ENTRIES, x, nx);
    double low[PLANES][PLANES], high[PLANES][PLANES];
    weigh_corner(&cell, 1, 0, low);
    weigh_corner(&cell, 1, 1, high);
    return {z * nx + cell.below,
            {(float)high[0][0], (float)low[1][0], (float)high[1][0]},
            {(float)(tilt * high[0][1]), (float)(tilt * low[1][1]), (float)(tilt * high[1][1])}};
}

__device__ __noinline__ void sum_series(const Link *link, int terms) {
    __shared__ float chain[MOST_SOLO_NODES * MOST_SOLO_NODES];
    const int nz = own.work.shape.nz, nx = own.work.smooth.size[0], states = nz * nx;
    float2 *term = (float2 *)room, *w = term + states, *sum = w + states;
    for (int i = threadIdx.x; i < nz * nz; i += THREADS)
        chain[i] = (float)(own.work.discount * own.work.solo.chain[i]);
    __syncthreads();
    while (terms--) {
        each_point([&](int state, int z, int x) {
            float2 mean = {0, 0};
            for (int k = 0; k < nz; k++) {
                const float2 next = term[k * nx + x];
                mean = {fmaf(chain[z * nz + k], next.x, mean.x), fmaf(chain[z * nz + k], next.y, mean.y)};
            }
            w[state] = mean;
        });
#pragma unroll 4
        for (int state = threadIdx.x; state < states; state += THREADS) {
            const Link to = in_global(link)[state];
            const float2 low = w[to.lowest], high = w[to.lowest + 1];
            auto weighed = [&](const float *weight) {
                return fmaf(weight[0], high.x - low.x, fmaf(weight[1], low.y, weight[2] * high.y));
            };
            const float2 fresh = term[state] = {low.x + weighed(to.value), weighed(to.slope)};
            sum[state] = {sum[state].x + fresh.x, sum[state].y + fresh.y};
        }
        __syncthreads();
    }
}

// `value` is one step from `before`, under the policy that leads to `arrival`. Gives the share that it could risk.
__device__ __noinline__ double correct(double2 *value, const double2 *before, const double *arrival, Link *link,
                                       bool moves) {
    const int states = (int)own.work.smooth.states;
    const double discount = own.work.discount, tail = discount / (1 - discount);
    float2 *term = (float2 *)room, *sum = term + 2 * states;
    double unit = 0, excess = 1;
    each_point([&](int state, int z, int x) {
        link[state] = link_of(arrival, state, z, x);
        unit = larger(fabs(value[state].x - before[state].x), unit);
    });
    unit = block_most(unit);
    each_point([&](int state, int, int) {
        term[state] = {(float)((value[state].x - before[state].x) / unit),
                       (float)((value[state].y - before[state].y) / unit)};
        sum[state] = {0, 0};
    });
    sum_series(link, (int)fmin(ceil(log(moves ? ROUGH_TAIL : TAIL) / log(discount)), (double)MOST_TERMS));
    auto change = [&](int state) {
        return double2{unit * (sum[state].x + tail * term[state].x), unit * (sum[state].y + tail * term[state].y)};
    };
    each_point([&](int state, int, int) {
        const double2 own = change(state);
        excess = fabs(own.x) + fabs(own.y) < INFINITY ? larger(excess_of(own.y, value[state].y), excess) : INFINITY;
    });
    const double share = 1 / block_most(excess);
    each_point([&](int state, int, int) {
        if (share > 0)
            value[state] = {value[state].x + share * change(state).x, value[state].y + share * change(state).y};
    });
    return share;
}
