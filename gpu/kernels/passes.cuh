// The operations that a climber never runs. NVRTC parses one kernel at a time, so it does not even read them.
#include "solver/kernel/harvest.h"
#include "solver/kernel/prices.h"
#include "solver/kernel/refine.h"
#include "solver/kernel/summary.h"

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
#pragma unroll 1
        for (int64_t z = band * rows; z < min((band + 1) * rows, (int64_t)nz); z++) {
            prefetch((const real *)work->w, (z + 2) * stencil.coarse_nx + stencil.left);
            prefetch(work->next, (z + 2) * stencil.coarse_nx + stencil.left);
            refine_state(work, &stencil, (int32_t)z, x, in_global(work->w_next), in_global(work->scratch), SINGLE);
        }
    }
    team.sync();
#pragma unroll 1
    for (int64_t state = team.rank(); state < state_count(&work->shape); state += team.size()) {
        prefetch((const int32_t *)work->scratch, state + 8 * team.size());
        set_action(work, state, ((const int32_t *)work->scratch)[state]);
    }
}

// A lane's share of the terms in one chunk of `count`. DEPTH of them are loaded at once.
template <int DEPTH, typename Term>
__device__ __forceinline__ double chunk_sum(int64_t chunk, int64_t count, Term term) {
    const int64_t first = chunk * SUM_CHUNK;
    const int length = (int)least(count - first, SUM_CHUNK);
    double sum = 0;
#pragma unroll 1
    for (int i = threadIdx.x % 32; i < length; i += 32 * DEPTH) {
        double x[DEPTH];
#pragma unroll
        for (int d = 0; d < DEPTH; d++)
            x[d] = term(first + min(i + 32 * d, length - 1));
#pragma unroll
        for (int d = 0; d < DEPTH; d++)
            sum += i + 32 * d < length ? x[d] : 0;
    }
    return sum;
}

// Each of `sums` sums of share(k, chunk), in an order that only the number of states decides.
template <typename Share>
__device__ __forceinline__ void add_chunks(int sums, int64_t count, Share share, double *out) {
    int64_t chunks = (count - 1) / SUM_CHUNK + 1, chunk;
    int32_t lane = threadIdx.x % 32, k;
    double *partial = (double *)own.work.scratch;
    for (int64_t item = team.rank() / 32; item < chunks * sums; item += team.size() / 32) {
        split(item, sums, chunk, k);
        double sum = warp_reduce(REDUCED_LOST, share(k, chunk));
        if (lane == 0)
            partial[k * chunks + chunk] = sum;
    }
    team.sync();
    for (int64_t which = team.rank() / 32; which < sums; which += team.size() / 32) {
        Total total = {0, 0};
#pragma unroll 4
        for (chunk = lane; chunk < chunks; chunk += 32)
            total_add(&total, partial[which * chunks + chunk]);
        double sum = warp_reduce(REDUCED_LOST, total.sum);
        if (lane == 0)
            out[which] = sum;
    }
}

template <typename Term>
__device__ __forceinline__ void add_up(int sums, int64_t count, Term term,
                                       double *out = team.launch->arguments.script.sum) {
    const auto share = [&](int k, int64_t chunk) {
        return chunk_sum<8>(chunk, count, [&](int64_t state) { return term(k, state); });
    };
    add_chunks(sums, count, share, out);
}

// Each kind of term has a loop of its own, which is then short.
OPERATION summarise(const real *values) {
    const Workspace *work = &own.work;
    const int64_t count = state_count(&work->shape);
    const auto share = [&](int k, int64_t chunk) {
        if (k == SUM_FINENESS)
            return chunk_sum<1>(chunk, work->shape.nz,
                                [&](int64_t z) { return row_fineness(work, values, z, SINGLE); });
        if (k < SUM_AT_ENDS)
            return chunk_sum<8>(chunk, count, [&](int64_t state) { return value_term(k, values[state]); });
        const GridEnd end = grid_end(&work->shape, k);
        const int32_t *next = in_global(work->next);
        return end.first_axis
                   ? chunk_sum<8>(chunk, count, [&](int64_t state) { return is_at_end(end, next[state], true); })
                   : chunk_sum<1>(chunk, count, [&](int64_t state) { return is_at_end(end, next[state], false); });
    };
    add_chunks(summary_sums(&work->shape), count, share, team.launch->arguments.script.sum);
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
