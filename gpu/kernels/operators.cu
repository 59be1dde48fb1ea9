// Every operator that does not evaluate the reward. These compile once for each precision, whatever the model.
#include "gpu/kernels/team.cuh"

#include "gpu/kernels/product.cuh"
#include "solver/kernel/transfer.h"

template <typename T> __device__ __forceinline__ T *in_global(T *pointer) {
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

KERNEL(prepare) {
    Team team;
    if (!team.join(orders, replies, stride, PREPARE))
        return;
    const Job *job = &order.job;
    if (job->operators & (DO_SHIFT | DO_FORGET))
        each_state(team, [&](int64_t state, int32_t, int32_t) {
            if (job->operators & DO_SHIFT)
                shift_state(job, state, SINGLE);
            if (job->operators & DO_FORGET)
                job->values.next[state] = UNSEARCHED;
        });
    if (job->operators & DO_REFINE) {
        // A thread keeps one stencil for a few rows, or for all of them when there are columns enough to go round.
        int32_t nz = job->level.nz, rows = (int32_t)min((int64_t)nz, level_count(&job->level) / team.size() + 1), x;
        for (int64_t item = team.rank(), band; item < (int64_t)job->level.nx * ((nz - 1) / rows + 1);
             item += team.size()) {
            split(item, job->level.nx, band, x);
            Stencil stencil = stencil_of(job, x);
            for (int64_t z = band * rows; z < min((band + 1) * rows, (int64_t)nz); z++)
                refine_state(job, &stencil, (int32_t)z, x, SINGLE);
        }
        team.sync();
        each_state(team, [&](int64_t state, int32_t, int32_t) {
            set_action(job, state, ((int32_t *)job->values.scratch)[state]);
        });
    }
    if (job->operators & DO_DOOM)
        each_state(team, [&](int64_t, int32_t z, int32_t x) { doom_state(job, z, x, SINGLE); });
}

// One step from `from` to `to`, around a product. Its members are copied out of shared memory into registers.
struct Step {
    const real *from, *reward;
    real *to;
    const int32_t *next;
    int32_t nx;
    real discount;
    bool doomed;

    __device__ Step(const void *from, void *to)
        : from((const real *)from), reward((const real *)order.job.values.reward), to((real *)to),
          next(order.job.values.next), nx(order.job.level.nx), discount((real)order.job.values.discount),
          doomed(order.job.values.doomed) {}

    template <bool MEASURED> __device__ __forceinline__ real value(int z, int x, Tallies &tallies) const {
        int64_t row = (int64_t)z * nx;
        int32_t chosen = in_global(next)[row + x];
        real value = in_global(reward)[row + x] + from[row + max(chosen, 0)];
        value = chosen < 0 ? 0 : value;
        if (MEASURED)
            tallies.of[TALLY_MAGNITUDE] = larger(tallies.of[TALLY_MAGNITUDE], fabs(value));
        return value;
    }

    __device__ __forceinline__ void settle(int64_t state, real mean, bool measured, Tallies &tallies) const {
        real fresh = discount * mean;
        if (measured || doomed) {
            real old = from[state];
            fresh = doomed && old == (real)-INFINITY ? old : fresh;
            tally_change(tallies.of, change_of(fresh, old, order.job.values.noise));
        }
        to[state] = fresh;
    }

    template <bool WHOLE_TALLY>
    __device__ __forceinline__ void take(const Team &team, bool measured, Tallies &tallies) const {
        auto gather = [&](int z, int x) { return value<WHOLE_TALLY>(z, x, tallies); };
        auto store = [&](int z, int x, real mean) { settle((int64_t)z * nx + x, mean, measured, tallies); };
        if (!has_few_nodes(&order.job.level))
            product<real, 4>(team, gather, store);
        else if (order.job.level.nz <= 4)
            product_in_registers<real, 4>(team, gather, store);
        else
            product_in_registers<real, FEW_NODES>(team, gather, store);
    }
};

KERNEL(sweep) {
    Team team;
    if (!team.join(orders, replies, stride, SWEEP))
        return;
    const Values &values = order.job.values;
    double *spans = (double *)values.scratch;
    // A small model that has a block to itself sweeps in shared memory, if the launch left room.
    extern __shared__ real room[];
    unsigned room_bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(room_bytes));
    int64_t count = level_count(&order.job.level);
    bool resident = team.blocks == 1 && 2 * count * sizeof(real) <= room_bytes;
    real *w = resident ? room : (real *)values.w, *spare = resident ? room + count : (real *)values.spare;
    for (int i = threadIdx.x; i < count && resident; i += THREADS)
        w[i] = ((real *)values.w)[i];
    stage_matrix<real>();
    for (int done = 1; done <= values.sweeps / 2 * 2; done++) {
        Tallies tallies;
        bool check = done % SWEEPS_A_CHECK == 0;
        Step(done % 2 ? w : spare, done % 2 ? spare : w).take<false>(team, check, tallies);
        if (check) {
            tallies.join_block<TALLY_QUIET_HIGH, TALLY_MAGNITUDE>();
            if (threadIdx.x == 0 && team.blocks > 1) {
                spans[2 * team.block] = tallies.of[TALLY_QUIET_HIGH];
                spans[2 * team.block + 1] = tallies.of[TALLY_MINUS_QUIET_LOW];
            }
        }
        team.sync();
        if (check && team.blocks > 1) {
            for (int block = threadIdx.x; block < team.blocks; block += THREADS) {
                tallies.of[TALLY_QUIET_HIGH] = larger(tallies.of[TALLY_QUIET_HIGH], spans[2 * block]);
                tallies.of[TALLY_MINUS_QUIET_LOW] = larger(tallies.of[TALLY_MINUS_QUIET_LOW], spans[2 * block + 1]);
            }
            tallies.join_block<TALLY_QUIET_HIGH, TALLY_MAGNITUDE>();
        }
        if (check && quiet_span(tallies.of) <= values.goal)
            break;
    }
    for (int i = threadIdx.x; i < count && resident; i += THREADS)
        ((real *)values.w)[i] = w[i];
}

KERNEL(measure) {
    Team team;
    Tallies tallies;
    if (!team.join(orders, replies, stride, MEASURE))
        return;
    stage_matrix<real>();
    Step(order.job.values.w, order.job.values.spare).take<true>(team, true, tallies);
    tallies.publish<TALLY_HIGH, TALLY_DIED>(team);
}

KERNEL(gather_values) {
    Team team;
    Tallies tallies;
    if (!team.join(orders, replies, stride, GATHER_VALUES))
        return;
    Step step(order.from, order.job.values.scratch);
    each_state(team, [&](int64_t state, int32_t z, int32_t x) { step.to[state] = step.value<true>(z, x, tallies); });
    tallies.publish<TALLY_MAGNITUDE, TALLY_DIED>(team);
}

KERNEL(settle_values) {
    Team team;
    Tallies tallies;
    if (!team.join(orders, replies, stride, SETTLE_VALUES))
        return;
    Step step(order.from, order.to);
    each_state(team, [&](int64_t state, int32_t, int32_t) {
        step.settle(state, ((const real *)order.product)[state], true, tallies);
    });
    tallies.publish<TALLY_HIGH, TALLY_DIED>(team);
}

// Each of `sums` sums of term(k, state), in an order that only the number of states decides.
template <typename Term> __device__ __forceinline__ void add_up(Team &team, int sums, double *partial, Term term) {
    int64_t count = level_count(&order.job.level), chunks = (count - 1) / SUM_CHUNK + 1, chunk;
    int32_t lane = threadIdx.x % 32, k;
    for (int64_t item = team.rank() / 32; item < chunks * sums; item += team.size() / 32) {
        split(item, sums, chunk, k);
        double sum = 0;
#pragma unroll 8
        for (int i = lane; i < SUM_CHUNK; i += 32)
            sum += chunk * SUM_CHUNK + i < count ? term(k, chunk * SUM_CHUNK + i) : 0;
        sum = warp_join(TALLY_LOST, sum);
        if (lane == 0)
            partial[k * chunks + chunk] = sum;
    }
    team.sync();
    for (int64_t which = team.rank() / 32; which < sums; which += team.size() / 32) {
        Total total = {0, 0};
#pragma unroll 8
        for (chunk = lane; chunk < chunks; chunk += 32)
            total_add(&total, partial[which * chunks + chunk]);
        double sum = warp_join(TALLY_LOST, total.sum);
        if (lane == 0)
            team.reply->sum[which] = sum;
    }
}

KERNEL(finish) {
    Team team;
    if (!team.join(orders, replies, stride, FINISH))
        return;
    const Job *job = &order.job;
    each_state(team, [&](int64_t state, int32_t, int32_t x) {
        store_real(job->values.spare, state, state_value(job, state - x, state, SINGLE), SINGLE);
    });
    team.sync();
    add_up(team, value_sums(&job->level), (double *)job->values.scratch,
           [&](int k, int64_t state) { return value_term(job, k, state, SINGLE); });
}

// Where very many states flow to one, their masses are first summed in runs, so that no one thread adds them all.
__device__ __forceinline__ void sum_runs(Team &team, const double *mass) {
    const Masses &masses = order.job.masses;
    int64_t runs = level_count(&order.job.level) / CROWD, z;
    for (int64_t run = team.rank() / 32; run < runs; run += team.size() / 32) {
        double sum = 0;
        int32_t entry;
        for (int i = threadIdx.x % 32; i < CROWD; i += 32) {
            split(run * CROWD + i, order.job.level.nx, z, entry);
            sum += mass[z * order.job.level.nx + masses.source[run * CROWD + i]];
        }
        sum = warp_join(TALLY_LOST, sum);
        if (threadIdx.x % 32 == 0)
            masses.partial[run] = sum;
    }
    team.sync();
}

__device__ __forceinline__ double inflow(const double *mass, int z, int x, bool in_runs) {
    int64_t row = (int64_t)z * order.job.level.nx;
    const int32_t *start = in_global(order.job.masses.start) + row + z + x,
                  *source = in_global(order.job.masses.source) + row;
    Total total = {0, 0};
    int32_t entry = start[0], end = start[1];
    if (in_runs && end - entry > CROWD) {
        for (; (row + entry) % CROWD; entry++)
            total_add(&total, mass[row + source[entry]]);
        for (; end - entry >= CROWD; entry += CROWD)
            total_add(&total, order.job.masses.partial[(row + entry) / CROWD]);
    }
#pragma unroll 4
    for (; entry < end; entry++)
        total_add(&total, in_global(mass)[row + source[entry]]);
    return total.sum;
}

KERNEL(gather_masses) {
    Team team;
    if (team.join(orders, replies, stride, GATHER_MASSES))
        each_state(team, [&](int64_t state, int32_t z, int32_t x) {
            ((double *)order.to)[state] = inflow((const double *)order.from, z, x, false);
        });
}

KERNEL(masses) {
    Team team;
    if (!team.join(orders, replies, stride, MASSES))
        return;
    const Job *job = &order.job;
    const Masses &masses = job->masses;
    int64_t count = level_count(&job->level), nx = job->level.nx;
    for (int push = 0; push < masses.pushes && job->operators & DO_PUSH; push++) {
        double *from = push_source(job, push), *to = push_target(job, push);
        if (masses.crowded)
            sum_runs(team, from);
        product<double, 1>(
            team, [&](int z, int x) { return inflow(from, z, x, masses.crowded); },
            [&](int z, int x, double mass) { to[z * nx + x] = mass; });
        team.sync();
    }
    double *vectors = masses.vectors, *own = vectors + masses.to * count;
    if (job->operators & DO_COMBINE) {
        for (int64_t state = team.rank(); state < count; state += team.size()) {
            double sum = 0;
#pragma unroll 4
            for (int v = 0; v < masses.terms; v++)
                sum = masses.weight[v] != 0 ? fma(masses.weight[v], vectors[v * count + state], sum) : sum;
            own[state] = sum;
        }
        team.sync();
    }
    if (job->operators & DO_DOTS)
        add_up(team, masses.to + 2, masses.partial, [&](int v, int64_t state) {
            return v > masses.to ? fabs(own[state]) : own[state] * vectors[v * count + state];
        });
}
