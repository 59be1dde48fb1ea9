// Every operation that does not evaluate the reward. The rarer ones are functions of their own, so that they
// take no registers from the products.
#include "gpu/kernels/product.cuh"
#include "solver/kernel/harvest.h"
#include "solver/kernel/pointwise.h"
#include "solver/kernel/prices.h"
#include "solver/kernel/refine.h"
#include "solver/kernel/summary.h"

#define OPERATION __device__ __noinline__ void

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
        sum = warp_sum(sum);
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
    each_state([&](int64_t, int32_t z, int32_t x) {
        run_at_state(&own.work, operation.code, operation.feed, in, out, z, x, runs, SINGLE);
    });
}

// The two ends of a product. Its members are copied out of shared memory into registers. One that is UNMEASURED reads
// nothing where it writes, and so cannot keep doom.
template <Measurement HOW> struct Ends {
    const real *in;
    real *out;
    int32_t nx;
    real discount;
    bool doomed;
    Reductions reductions;

    __device__ __forceinline__ Ends(Operation operation, const real *in, real *out)
        : in(in), out(out), nx(own.work.shape.nx), discount((real)own.work.discount),
          doomed(keeps_doom(&own.work, operation)) {}

    __device__ __forceinline__ real take(real value) {
        if (HOW == MEASURED)
            reductions.of[REDUCED_MAGNITUDE] = larger(reductions.of[REDUCED_MAGNITUDE], fabs(value));
        return value;
    }

    __device__ __forceinline__ void settle(int z, int x, real mean) {
        Index state = (Index)z * nx + x;
        real fresh = discount * mean;
        if (HOW != UNMEASURED) {
            real old = in[state];
            fresh = doomed && old == (real)-INFINITY ? old : fresh;
            reduce_change(reductions.of, change_of(fresh, old, own.work.noise));
        }
        out[state] = fresh;
    }

    __device__ __forceinline__ void publish(uint64_t *keys) {
        if (HOW == MEASURED)
            reductions.publish<REDUCED_HIGH, REDUCED_DIED>(keys);
        else if (HOW == SPANNED)
            reductions.publish<REDUCED_CLEAR_HIGH, REDUCED_TOP>(keys);
    }
};

// DO_EXPECT fed by DO_VALUE, where most of the time goes. A step with unsearched states is never used, so any state
// with no action is taken for doomed.
template <Measurement HOW>
__device__ __forceinline__ void evaluate_policy(Operation operation, const real *in, real *out, uint64_t *keys) {
    Ends<HOW> ends(operation, in, out);
    const real *reward = in_global((const real *)own.work.reward);
    const int32_t *next = in_global(own.work.next);
    auto gather = [&](int z, int x) {
        Index row = (Index)z * ends.nx, state = row + x;
        int32_t chosen = next[state];
        real value = (real)(LOOKS_AHEAD ? recorded_value(&own.work, in, state, SINGLE)
                                        : policy_value(reward, in, state, (Index)(row + max(chosen, 0)), SINGLE));
        return ends.take(chosen < 0 ? 0 : value);
    };
    auto store = [&](int z, int x, real mean) { ends.settle(z, x, mean); };
    apply_shocks<4>(operation, gather, store);
    if (operation.measured)
        ends.publish(keys);
}

// Any other product. It is never measured.
template <int FEED> __device__ __forceinline__ void product(Operation operation, const real *in, real *out) {
    Ends<UNMEASURED> ends(operation, in, out);
    const double *runs = sum_runs(FEED, in);
    apply_shocks<1>(
        operation,
        [&](int z, int x) { return ends.take((real)finite_part(pointwise(&own.work, FEED, in, z, x, runs, SINGLE))); },
        [&](int z, int x, real mean) { ends.settle(z, x, mean); });
}

// What goes before cuBLAS's part of a product, and what comes after it.
OPERATION gather_for_gemms(Operation operation, const real *in, uint64_t *keys) {
    Ends<MEASURED> ends(operation, in, nullptr);
    each_state([&](int64_t state, int32_t z, int32_t x) {
        ((real *)own.work.scratch)[state] =
            ends.take((real)finite_part(pointwise(&own.work, operation.feed, in, z, x, nullptr, SINGLE)));
    });
    if (operation.measured)
        ends.publish(keys);
}

OPERATION settle_gemms(Operation operation, const real *in, real *out, uint64_t *keys) {
    Ends<MEASURED> ends(operation, in, out);
    const real *mean = (const real *)gemm_result(&own.work, operation);
    each_state([&](int64_t state, int32_t z, int32_t x) { ends.settle(z, x, mean[state]); });
    if (operation.measured)
        ends.publish(keys);
}

OPERATION find_operand(int k, double *out) {
    each_state([&](int64_t state, int32_t z, int32_t x) { out[state] = operand_at(&own.work, k, z, x); });
}

// It reports as a search does.
OPERATION forecast(int k, const double *mean) {
    const Prices *prices = in_global(own.work.prices);
    Reductions reductions;
    double &moved = reductions.of[REDUCED_CHANGED];
    int32_t inner = prices->leads.inner, i;
    for (int64_t point = team.rank(), z; point < (int64_t)own.work.shape.nz * inner; point += team.size()) {
        split(point, inner, z, i);
        moved = larger(reprice(prices, k, mean, own.work.discount, (int32_t)z, i), moved);
    }
    reductions.publish<REDUCED_CHANGED, REDUCED_CHANGED + 1>(team.launch->meeting.searched);
}

// A thread keeps one stencil for a few rows, or for all of them when there are columns enough to go round.
OPERATION refine() {
    const Workspace *work = &own.work;
    int32_t nz = work->shape.nz, rows = (int32_t)min((int64_t)nz, state_count(&work->shape) / team.size() + 1), x;
    for (int64_t item = team.rank(), band; item < (int64_t)work->shape.nx * ((nz - 1) / rows + 1);
         item += team.size()) {
        split(item, work->shape.nx, band, x);
        Stencil stencil = stencil_of(work, x);
        for (int64_t z = band * rows; z < min((band + 1) * rows, (int64_t)nz); z++)
            refine_state(work, &stencil, (int32_t)z, x, SINGLE);
    }
    team.sync();
    each_state([&](int64_t state, int32_t, int32_t) { set_action(work, state, ((int32_t *)work->scratch)[state]); });
}

// Each of `sums` sums of term(k, state), in an order that only the number of states decides.
template <int DEPTH = 8, typename Term>
__device__ __forceinline__ void add_up(int sums, int64_t count, Term term,
                                       double *out = team.launch->arguments.script.sum) {
    int64_t chunks = (count - 1) / SUM_CHUNK + 1, chunk;
    int32_t lane = threadIdx.x % 32, k;
    double *partial = (double *)own.work.scratch;
    for (int64_t item = team.rank() / 32; item < chunks * sums; item += team.size() / 32) {
        split(item, sums, chunk, k);
        double sum = 0;
#pragma unroll DEPTH
        for (int i = 0; i < SUM_CHUNK; i += 32)
            sum += chunk * SUM_CHUNK + lane + i < count ? term(k, chunk * SUM_CHUNK + lane + i) : 0;
        sum = warp_sum(sum);
        if (lane == 0)
            partial[k * chunks + chunk] = sum;
    }
    team.sync();
    for (int64_t which = team.rank() / 32; which < sums; which += team.size() / 32) {
        Total total = {0, 0};
#pragma unroll 4
        for (chunk = lane; chunk < chunks; chunk += 32)
            total_add(&total, partial[which * chunks + chunk]);
        double sum = warp_sum(total.sum);
        if (lane == 0)
            out[which] = sum;
    }
}

__device__ __noinline__ double rare_term(const real *values, int k, int64_t state) {
    return summary_term(&own.work, values, k, state, SINGLE);
}

// The loop is unrolled, so the terms that are long to compile are called.
OPERATION summarise(const real *values) {
    const GridShape &shape = own.work.shape;
    add_up<4>(summary_sums(&shape), state_count(&shape), [&](int k, int64_t state) {
        if (k == SUM_FINENESS)
            return state < shape.nz ? rare_term(values, k, state) : 0;
        return k >= SUM_AT_ENDS && shape.states > 1 ? rare_term(values, k, state)
                                                    : summary_term(&own.work, values, k, state, SINGLE);
    });
}

OPERATION combine(Operation operation, double *out) {
    const Combination &combination = own.work.combination;
    const double *vectors = in_global(own.work.vectors);
    int64_t count = state_count(&own.work.shape);
    for (int64_t state = team.rank(); state < count; state += team.size()) {
        double sum = 0;
#pragma unroll 4
        for (int v = 0; v < combination.terms; v++)
            sum = combination.weight[v] != 0 ? fma(combination.weight[v], vectors[v * count + state], sum) : sum;
        out[state] = sum;
    }
    if (!operation.measured)
        return;
    team.sync();
    int sums = combination_sums(operation);
    add_up(sums, count, [&](int v, int64_t state) {
        return v == sums - 1 ? fabs(out[state]) : out[state] * vectors[v * count + state];
    });
}

// All of a number's images are loaded before any is used.
OPERATION mix(double *out) {
    const Smooth *smooth = &own.work.smooth;
    __shared__ const double *image[MIXED];
    if (threadIdx.x < MIXED)
        image[threadIdx.x] = image_before(smooth, min((int)threadIdx.x + 1, smooth->terms));
    __syncthreads();
    for (int64_t i = team.rank(), count = state_count(&own.work.shape); i < count; i += team.size()) {
        double x[MIXED], sum = 0;
#pragma unroll
        for (int k = 0; k < MIXED; k++)
            x[k] = in_global(image[k])[i];
#pragma unroll
        for (int k = 1; k < MIXED; k++)
            sum += k < smooth->terms ? outcome_weight(smooth->weight[k], x[k] - x[0]) : 0;
        out[i] = mixed_number(x[0], sum, smooth->scale);
    }
}

OPERATION compare() {
    const Smooth *smooth = &own.work.smooth;
    const double *residual = in_global(smooth->residual), *newest = in_global(residual_before(smooth, 0));
    add_up(compared_sums(smooth), smooth->states,
           [=, slot = smooth->slot, pitch = smooth->pitch](int back, int64_t state) {
               return newest[state] * residual[slot_before(slot, back) * pitch + state];
           });
}

OPERATION harvest() {
    for (int64_t state = team.rank(); state < own.work.cohort.states; state += team.size())
        harvest_state(&own.work, state);
    const Smooth &smooth = own.work.smooth;
    const uint32_t step = axis_step(&own.work.shape, smooth.axis[0]), knots = smooth.size[smooth.axis[0]];
    double *sum = team.launch->arguments.script.sum;
    if (team.rank() < HARVEST_SUMS)
        sum[team.rank()] = 0;
    team.sync();
    for (int64_t state = team.rank(); state < smooth.states; state += team.size())
#pragma unroll
        for (int k = 0; k < HARVEST_SUMS; k++)
            if (harvest_counts(&own.work, k, state, (uint32_t)state / step % knots, step))
                atomicAdd(sum + k, 1.0); // whole numbers add exactly, in any order
}

OPERATION weigh(const double *mass) {
    const Cohort &cohort = own.work.cohort;
    const double *term = in_global(cohort.term);
    add_up(
        cohort.means, cohort.states,
        [=, states = cohort.states](int k, int64_t state) { return kept_value(mass[state], term[k * states + state]); },
        cohort.mean);
}

// Masses are added in fixed point, where their order does not matter. The lower of the two words rounds up, so no state
// is left without the little that reaches it.
OPERATION scatter(const double *mass, double *out) {
    constexpr double UNIT = 0x1p-62, FINE = 0x1p-24;
    const Future &future = own.work.future;
    const int64_t count = state_count(&own.work.shape);
    uint64_t *upper = in_global((uint64_t *)out), *lower = upper + count;
    for (int64_t i = team.rank(); i < 2 * count; i += team.size())
        upper[i] = 0;
    team.sync();
    for (int64_t state = team.rank(); state < count; state += team.size()) {
        const double units = mass[state] / UNIT;
        for (int64_t at = state; at < future.slots * count && units > 0; at += count) {
            double flow = larger(((const double *)future.weight)[at] * units, 0), whole = floor(flow);
            if (whole > 0)
                atomicAdd(upper + future.target[at], (uint64_t)whole);
            if (flow > whole)
                atomicAdd(lower + future.target[at], (uint64_t)ceil((flow - whole) / FINE));
        }
    }
    team.sync();
    for (int64_t state = team.rank(); state < count; state += team.size())
        out[state] = ((double)__ldcg(upper + state) + (double)__ldcg(lower + state) * FINE) * UNIT;
}
