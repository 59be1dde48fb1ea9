// One model's printed code, with what it calls and what finds its point.
#include "solver/expr/functions.h"
#include "solver/kernel/outcomes.h"

#define DEFINE(name, formula)                                                                                          \
    __device__ __forceinline__ double op_##name(double a, double b = 0, double c = 0) { return formula; }
PURE_FUNCTIONS(DEFINE)
#undef DEFINE
#define DEFINE(name, formula)                                                                                          \
    __device__ __forceinline__ double op_##name(const double *list, double a, double b = 0, double c = 0) {            \
        return formula;                                                                                                \
    }
LIST_FUNCTIONS(DEFINE)

// A division's handling of zero, subnormal and infinite divisors is a fifth of a simple reward. APPROXIMATE leaves it
// out, and gives NaN for those: the caller then looks again with the exact division.
template <bool APPROXIMATE> __device__ __forceinline__ double loose_power(double x, int halves) {
    if (!APPROXIMATE || halves > -2)
        return half_power(x, halves);
    double divisor = half_power(x, -halves), inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(divisor));
    double error = fma(-divisor, inverse, 1.0);
    inverse = fma(inverse, fma(error, error, error), inverse);
    return fma(inverse, fma(-divisor, inverse, 1.0), inverse);
}

// Puts a draw in `at`. AHEAD is as in GridShape.
template <unsigned AHEAD> __device__ __forceinline__ void locate_draw(uint32_t draw, int32_t *at) {
#pragma unroll
    for (int bit = 2 * MAX_AXES - 1; bit >= 0; bit--)
        if (AHEAD >> bit & 1) {
            uint32_t size = own.work.shape.size[TOMORROW + bit], rest = AHEAD & ((1u << bit) - 1) ? draw / size : 0;
            at[TOMORROW + bit] = draw - rest * size;
            draw = rest;
        }
}

// Printed from the model: SHOCKS, STATES, CHOICES, MEANS, LAWS, AHEAD and MONOTONE; struct Data; and struct Today with
// its method reward(), or draws() if it looks ahead. With controls there is instead a struct Section, with jets(), for
// each. A solo also has the NODES of all its shocks together: with its loops over them unrolled it is much quicker.
#include "reward.cuh"

// Splits a flat index into the variables from FIRST on. THINNED says that the grids may be coarse ones.
template <int FIRST, int COUNT, bool THINNED>
__device__ __forceinline__ void locate(int32_t flat, int32_t *at, const int32_t *sizes = own.work.shape.size + FIRST) {
    const GridShape &shape = own.work.shape;
#pragma unroll
    for (int i = COUNT - 1; i >= 0; i--) {
        int32_t size = sizes[i], rest = i ? (uint32_t)flat / (uint32_t)size : 0, index = flat - rest * size;
        flat = rest;
        at[FIRST + i] = THINNED && !(LAWS >> i & 1) ? full_index(index, size, shape.stride[i], shape.full[i]) : index;
    }
}

// Puts an action in `at`, and gives its next states.
template <bool THINNED> __device__ __forceinline__ int32_t choose(int32_t action, int32_t *at) {
    int32_t next = CHOICES ? (uint32_t)action / (uint32_t)own.work.shape.nh : action;
    locate<NEXT, STATES, THINNED>(next, at);
    locate<CHOICE, CHOICES, false>(action - next * own.work.shape.nh, at);
    return next;
}

// How far the shocks that are foreseen have moved the state.
template <unsigned DRAWN = AHEAD>
__device__ __forceinline__ int32_t foreseen_offset(const GridShape &shape, const int32_t *at) {
    int32_t offset = 0;
#pragma unroll
    for (int s = 0; s < SHOCKS; s++)
        if (DRAWN >> s & 1)
            offset += (at[TOMORROW + s] - at[SHOCK + s]) * foreseen_step(&shape, s);
    return offset;
}
