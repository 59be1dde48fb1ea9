// Newton's correction of a solo's V, with the linear map L of solver/solve/continuous/linearised.h. It sums the series
// of L^n (TV - V), whose terms soon shrink by the discount alone. Floats will do, since the next step makes up for
// them.
#include "solver/kernel/newton.h"

// What is left of the first term when the series is cut: while the policy moves, and after that.
constexpr double ROUGH_TAIL = 0.3, TAIL = 0.04;
constexpr int MOST_TERMS = 2000;

// For a state's value and for its slope: the weights of the rise across the cell, and of the slopes at its two ends.
struct __align__(16) Link {
    int32_t lowest;
    float value[3], slope[3];
};

__device__ __forceinline__ Link link_of(const double *arrival, int state, int z, int x) {
    const double *knots = knot_list();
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

// A thread makes so many rows of a product at once, and keeps so many links in its registers.
constexpr int ROWS = 8, GROUPS = (NODES + ROWS - 1) / ROWS, HELD_LINKS = 6;

__shared__ __align__(16) float chain_rows[NODES][GROUPS * ROWS]; // [z'][z]

__device__ __forceinline__ void expect_term(const float2 *term, float2 *w, int nx) {
    for (int item = threadIdx.x; item < GROUPS * nx; item += THREADS) {
        const int first = GROUPS > 1 ? item / nx * ROWS : 0, x = item - first / ROWS * nx;
        float2 mean[ROWS] = {};
#pragma unroll 8
        for (int k = 0; k < NODES; k++) {
            const float2 next = term[k * nx + x];
            const float4 *weight = (const float4 *)&chain_rows[k][first], low = weight[0], high = weight[1];
            const float chance[ROWS] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                mean[r] = {fmaf(chance[r], next.x, mean[r].x), fmaf(chance[r], next.y, mean[r].y)};
        }
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            if (first + r < NODES)
                w[(first + r) * nx + x] = mean[r];
    }
}

__device__ __forceinline__ float2 follow(const Link &to, const float2 *w) {
    const float2 low = w[to.lowest], high = w[to.lowest + 1];
    auto weighed = [&](const float *weight) {
        return fmaf(weight[0], high.x - low.x, fmaf(weight[1], low.y, weight[2] * high.y));
    };
    return {low.x + weighed(to.value), weighed(to.slope)};
}

template <int HELD> __device__ __noinline__ void sum_series(const Link *link, int terms) {
    const int nx = own.work.smooth.size[0], states = NODES * nx;
    float2 *term = (float2 *)room, *w = term + states, *sum = w + states;
    Link held[HELD];
    float2 total[HELD] = {};
#pragma unroll
    for (int k = 0; k < HELD; k++)
        held[k] = in_global(link)[min((int)threadIdx.x + k * THREADS, states - 1)];
#pragma unroll 1
    while (terms--) {
        expect_term(term, w, nx);
        __syncthreads();
        if (threadIdx.x < states) {
            float2 fresh[HELD];
#pragma unroll
            for (int k = 0; k < HELD; k++)
                fresh[k] = follow(held[k], w), total[k] = {total[k].x + fresh[k].x, total[k].y + fresh[k].y};
#pragma unroll
            for (int k = 0; k < HELD; k++)
                if (threadIdx.x + k * THREADS < states)
                    term[threadIdx.x + k * THREADS] = fresh[k];
        }
#pragma unroll 2
        for (int state = threadIdx.x + HELD * THREADS; state < states; state += THREADS) {
            const float2 own = term[state] = follow(in_global(link)[state], w);
            sum[state] = {sum[state].x + own.x, sum[state].y + own.y};
        }
        __syncthreads();
    }
#pragma unroll
    for (int k = 0; k < HELD; k++)
        if (threadIdx.x + k * THREADS < states)
            sum[threadIdx.x + k * THREADS] = total[k];
    __syncthreads();
}

// `value` is one step from `before`, under the policy that leads to `arrival`. Gives the share that it could risk.
__device__ __noinline__ double correct(double2 *value, const double2 *before, const double *arrival, Link *link,
                                       bool moves) {
    const int states = (int)own.work.smooth.states;
    const double discount = own.work.discount, tail = discount / (1 - discount);
    float2 *term = (float2 *)room, *sum = term + 2 * states;
    double unit = 0, excess = 1;
    for (int i = threadIdx.x; i < NODES * GROUPS * ROWS; i += THREADS) {
        const int z = i % (GROUPS * ROWS), z_next = i / (GROUPS * ROWS);
        chain_rows[z_next][z] = z < NODES ? (float)(discount * own.work.solo.chain[z * NODES + z_next]) : 0;
    }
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
    const int terms = (int)fmin(ceil(log(moves ? ROUGH_TAIL : TAIL) / log(discount)), (double)MOST_TERMS);
    states <= 2 * THREADS ? sum_series<2>(link, terms) : sum_series<HELD_LINKS>(link, terms);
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
