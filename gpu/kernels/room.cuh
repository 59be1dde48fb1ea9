// A small model that has a block to itself evaluates its policy in shared memory, if the launch left room.
extern __shared__ real room[];
__shared__ bool fits, resident;

__device__ __forceinline__ bool fits_room() {
    unsigned bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    return PRODUCT >= IN_TILES && ON_GRIDS && team.blocks == 1 && own.script.rule == RULE_BELLMAN &&
           2 * state_count(&own.work.shape) * sizeof(real) <= bytes;
}

// The workspace then names the copies, and `home` the arrays that they came from. Between routines only W is of use.
OPERATION move_iterates() {
    __shared__ real *home[2];
    const int count = (int)state_count(&own.work.shape),
              last = own.script.at == own.script.start[own.script.routine] && !(CLIMBS && resident) ? ARRAY_W
                                                                                                    : ARRAY_W_NEXT;
#pragma unroll 1
    for (int name = ARRAY_W; name <= last; name++) {
        const real *from = (const real *)workspace_array(&own.work, name);
        real *to = resident ? home[name] : room + name * count;
#pragma unroll 1
        for (int first = threadIdx.x; first < count; first += 4 * blockDim.x) {
            real x[4];
#pragma unroll
            for (int d = 0; d < 4; d++)
                x[d] = from[min(first + d * blockDim.x, count - 1)];
#pragma unroll
            for (int d = 0; d < 4; d++)
                if (first + d * blockDim.x < count)
                    to[first + d * blockDim.x] = x[d];
        }
    }
    team.sync([count] {
        if ((resident = !resident))
            home[ARRAY_W] = (real *)own.work.w, home[ARRAY_W_NEXT] = (real *)own.work.w_next;
        own.work.w = resident ? room : home[ARRAY_W], own.work.w_next = resident ? room + count : home[ARRAY_W_NEXT];
    });
}

__device__ __forceinline__ bool wants_room() {
    const int routine = own.script.routine;
    return routine == EVALUATE_POLICY || routine == DAMP || (CLIMBS && routine == APPLY_BELLMAN);
}

#undef TYPED
#undef COLUMNS
#define TYPED(name) name##_in_pairs
#define COLUMNS 2
#include "solver/kernel/chain.inc"

// Two columns' policy, with their entries by turns. Reading the weights takes longer than all the rest of a step, so
// two share them. A row that is lacking has no weight, and the last stands in for it.
struct ColumnPair {
    static constexpr int N = HELD_NODES;
    const uint32_t n = own.work.shape.nz, nx = own.work.shape.nx, half = (nx + 1) / 2;
    real reward[2 * N];
    uint32_t next[N]; // a state of the room has 16 bits

    __device__ __forceinline__ uint32_t other(uint32_t x) const { return x + half < nx ? x + half : x; }

    __device__ __forceinline__ void load(uint32_t x) {
#pragma unroll
        for (uint32_t z = 0; z < N; z++) {
            const uint32_t row = min(z, n - 1) * nx, left = row + x, right = row + other(x);
            const int32_t *chosen = in_global(own.work.next);
            const real *rewards = in_global((const real *)own.work.reward);
            reward[2 * z] = rewards[left], reward[2 * z + 1] = rewards[right];
            next[z] = (row + max(chosen[left], 0)) | (row + max(chosen[right], 0)) << 16;
        }
    }

    // A column that has no other is done twice, to the same effect.
    __device__ __forceinline__ void step(uint32_t x, const real *in, real *out, bool spans, double *reduced) const {
        const real discount = (real)own.work.discount;
        real sum[N / 4][4][2] = {};
#pragma unroll
        for (int z = 0; z < N; z++) {
            if (z == N - 1 && n < N)
                break;
            const real value[] = {(real)action_value(reward[2 * z], in[next[z] & 0xffff]),
                                  (real)action_value(reward[2 * z + 1], in[next[z] >> 16])};
#pragma unroll
            for (int group = 0; group < N / 4; group++)
                chain_rows_in_pairs((const Weights_in_pairs *)few_weights + z * N / 4 + group, 0, 1, value, 0,
                                    sum[group]);
        }
        real *left = out + x, *right = out + other(x);
#pragma unroll
        for (uint32_t z = 0; z < N; z++, left += nx, right += nx)
            if (z <= N - 4 || z < n)
                *left = sum[z / 4][z % 4][0] * discount, *right = sum[z / 4][z % 4][1] * discount;
#pragma unroll 1
        for (uint32_t row = 0; spans && row < n * nx; row += nx)
#pragma unroll
            for (int j = 0; j < 2; j++) {
                const uint32_t state = row + (j ? other(x) : x);
                reduce_span(reduced, change_if(true, out[state], in[state], own.work.noise));
            }
    }
};

// Leaves the block's span in every thread. It is a barrier too.
__device__ __forceinline__ void share_span(double *reduced) {
    __shared__ double partial[2][WARPS];
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int k = 0; k < 2; k++) {
        const double most = warp_reduce(REDUCED_HIGH, reduced[REDUCED_CLEAR_HIGH + k]);
        if (!lane)
            partial[k][threadIdx.x / 32] = most;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 2; k++)
        reduced[REDUCED_CLEAR_HIGH + k] =
            warp_reduce(REDUCED_HIGH, lane < blockDim.x / 32 ? partial[k][lane] : -INFINITY);
}

// With four nodes it would save less than it takes to compile.
__device__ __forceinline__ bool evaluates_in_room() {
    const Script &script = own.script;
    return CLIMBS && PRODUCT == 8 && resident && !own.work.doomed && script.routine == EVALUATE_POLICY &&
           script.at == script.start[EVALUATE_POLICY];
}

// EVALUATE_POLICY, for as long as the rule would ask for it again, with the policy in registers. The script is left as
// if the last time had been the only one.
OPERATION evaluate_in_room() {
    real *in = room + ((const real *)own.work.w - room), *out = room + ((const real *)own.work.w_next - room);
    ColumnPair pair;
    Reductions span;
    stage_matrix((const real *)own.work.matrix[0]);
    for (bool held = false;; span = Reductions()) {
#pragma unroll 1
        for (int step = 1; step <= STEPS_A_CHECK; step++) {
#pragma unroll 1
            for (uint32_t x = threadIdx.x; x < pair.half; x += blockDim.x) {
                if (!held)
                    pair.load(x);
                held = threadIdx.x + blockDim.x >= pair.half;
                pair.step(x, in, out, step == STEPS_A_CHECK, span.of);
            }
            real *done = out;
            out = in, in = done;
            if (step < STEPS_A_CHECK)
                __syncthreads();
        }
        PolicyEvaluation evaluation = own.script.iteration.evaluation;
        share_span(span.of);
        if (wants_damping(&evaluation, own.work.modulus, span_above_rounding(span.of)) ||
            !takes_more_steps(&evaluation))
            break;
        if (threadIdx.x == 0)
            own.script.iteration.evaluation = evaluation;
    }
    for (int entry = REDUCED_CLEAR_HIGH; entry <= REDUCED_MINUS_CLEAR_LOW && threadIdx.x == 0; entry++)
        own.script.reduced[entry] = span.of[entry];
}
