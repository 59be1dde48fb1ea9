// The operations of policy iteration that do not evaluate the reward. Like those of passes.cuh, the rarer ones are
// functions of their own, so that they take no registers from the products.
#include "gpu/kernels/product.cuh"
#include "solver/kernel/pointwise.h"

#define OPERATION __device__ __noinline__ void

constexpr bool ON_GRIDS = !LINKS && !CONTROLS;

// Where very many states flow to one, their masses are first summed in runs, so that no one thread adds them all.
__device__ __forceinline__ const double *sum_runs(int code, const void *mass) {
    const Workspace &work = own.work;
    if (!LINKS || PRODUCT == BY_GEMMS || code != DO_INFLOW || !work.crowded)
        return nullptr;
    int64_t runs = state_count(&work.shape) / CROWD, z;
    for (int64_t run = team.rank() / 32; run < runs; run += team.size() / 32) {
        double sum = 0;
        int32_t entry;
        for (int i = threadIdx.x % 32; i < CROWD; i += 32) {
            split(run * CROWD + i, work.shape.nx, z, entry);
            sum += ((const double *)mass)[z * work.shape.nx + work.source[run * CROWD + i]];
        }
        sum = warp_reduce(REDUCED_LOST, sum);
        if (threadIdx.x % 32 == 0)
            ((double *)work.scratch)[run] = sum;
    }
    team.sync();
    return (const double *)work.scratch;
}

OPERATION locate_doom(const double *in, double *out) {
    each_state([&](int64_t, int32_t z, int32_t x) { take_worst_doom(&own.work, in, out, z, x); });
}

OPERATION at_each_state(Operation operation, const real *in, real *out) {
    const double *runs = sum_runs(operation.code, in);
    each_state([&](int64_t state, int32_t z, int32_t x) {
        if (operation.code == DO_VALUE) {
            prefetch(own.work.next, state + 2 * team.size());
            prefetch((const real *)own.work.reward, state + 2 * team.size());
        }
        run_at_state(&own.work, operation.code, operation.feed, in, out, z, x, runs, SINGLE);
    });
}

template <bool NARROW> struct IndexType { typedef int64_t type; };
template <> struct IndexType<true> { typedef uint32_t type; };
typedef IndexType<(PRODUCT > 0)>::type Index; // of a state: 32 bits take a third fewer instructions

// The two ends of a product. Each takes several states at once, so that their loads overlap. Most of the time goes on
// PLAIN ones: steps of policy evaluation that are not measured and keep no doom. One more copy serves all the rest.
template <bool PLAIN> struct Ends {
    const Operation operation;
    const real *in;
    real *out;
    const uint32_t nx = own.work.shape.nx;
    const real discount = (real)own.work.discount;
    const double noise = own.work.noise;
    const int measured = ON_GRIDS && !PLAIN ? operation.measured : UNMEASURED;
    const bool doomed = ON_GRIDS && !PLAIN && keeps_doom(&own.work, operation),
               fed = PLAIN || operation.feed == DO_VALUE;
    const real *const reward = (const real *)own.work.reward;
    const int32_t *const next = own.work.next;
    const double *const runs = sum_runs(operation.feed, in);
    Reductions reductions;

    __device__ __forceinline__ Index state_at(Position at) const { return (Index)at.z * nx + at.x; }

    // A step with unsearched states is never used, so any state with no action is taken for doomed.
    __device__ __forceinline__ real input(Position at) const {
        const Index state = state_at(at);
        if (LINKS && operation.feed == DO_INFLOW)
            return (real)inflow(&own.work, (const double *)in, at.z, at.x, runs);
        if (!ON_GRIDS)
            return in[state];
        const int32_t chosen = fed ? in_global(next)[state] : at.x;
        if (LOOKS_AHEAD)
            return chosen < 0 ? 0 : fed ? (real)recorded_value(&own.work, in, state, SINGLE) : in[state];
        const real value =
            (real)action_value(fed ? in_global(reward)[state] : 0, in[state_at(Position{at.z, max(chosen, 0)})]);
        return chosen < 0 ? 0 : value;
    }

    template <int COUNT, typename Where> __device__ __forceinline__ void gather(real (&value)[COUNT], Where place) {
#pragma unroll
        for (int j = 0; j < COUNT; j++)
            value[j] = PLAIN ? input(place(j)) : (real)finite_part(input(place(j)));
        if (measured == MEASURED)
#pragma unroll
            for (int j = 0; j < COUNT; j++)
                reductions.of[REDUCED_MAGNITUDE] = larger(reductions.of[REDUCED_MAGNITUDE], fabs(value[j]));
    }

    template <int COUNT, typename Where> __device__ __forceinline__ void settle(real (&mean)[COUNT], Where place) {
#pragma unroll
        for (int j = 0; j < COUNT; j++)
            mean[j] *= discount;
        if (measured || doomed) {
            real old[COUNT];
#pragma unroll
            for (int j = 0; j < COUNT; j++) {
                old[j] = place(j).exists ? in[state_at(place(j))] : (real)-INFINITY;
                mean[j] = doomed && old[j] == (real)-INFINITY ? old[j] : mean[j];
                reduce_span(reductions.of, change_of(mean[j], old[j], noise));
            }
            if (measured == MEASURED)
#pragma unroll
                for (int j = 0; j < COUNT; j++)
                    reduce_rest(reductions.of, change_of(mean[j], old[j], noise));
        }
#pragma unroll
        for (int j = 0; j < COUNT; j++)
            if (place(j).exists)
                out[state_at(place(j))] = mean[j];
    }
};

// With cuBLAS it is what goes before the library's part, or else what comes after it.
template <bool PLAIN>
__device__ __forceinline__ void product(Operation operation, const real *in, real *out, uint64_t *keys) {
    Ends<PLAIN> ends = {operation, in, out};
    if constexpr (PRODUCT == BY_GEMMS)
        each_state([&](int64_t state, int32_t z, int32_t x) {
            real value[] = {own.gathered ? ((const real *)gemm_result(&own.work, operation))[state] : 0};
            const auto place = [&](int) { return Position{z, x}; };
            if (own.gathered)
                return ends.settle(value, place);
            ends.gather(value, place);
            ((real *)own.work.scratch)[state] = *value;
        });
    else
        apply_shocks(operation, ends);
    if (ends.measured)
        ends.reductions.template publish<REDUCED_HIGH, REDUCED_DIED>(keys, ends.measured == MEASURED);
}
