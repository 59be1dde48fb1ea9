// The shocks' product, fused with whatever gathers its input and stores its output. A block takes a tile of columns,
// all shock rows deep, into shared memory and applies one shock after another, so a policy sweep reads and writes each
// state once. That is what bounds it: the arithmetic hides behind the memory for up to about a hundred nodes.

__shared__ __align__(16) char tile_memory[TILE_BYTES];

template <typename T> struct __align__(16) Four { T of[4]; };

// The widest tile that fits, unless that would leave blocks idle.
template <typename T> __device__ int tile_shift(const Team &team) {
    int fits = 31 - __clz(tile_capacity(&order.job.level, sizeof(T)));
    int share = 32 - __clz(max((order.job.level.nx - 1) / team.blocks, NARROWEST_TILE - 1));
    return min(fits, share);
}

// Each thread makes four rows of one column, so it reads the tile once for every four products.
template <typename T, typename Store>
__device__ __forceinline__ void apply_shock(const T *matrix, int n, int inner, int shift, const T *in, Store store) {
    int groups = padded(n) / 4, lines = order.job.level.nz / n, stride = inner << shift;
    for (int item = threadIdx.x; item < (lines * groups) << shift; item += THREADS) {
        int column = item & ((1 << shift) - 1), group = item >> shift, row = 0;
        if (lines > 1) {
            int line = group / groups;
            group -= line * groups;
            row = line / inner * inner * n + line % inner;
        }
        const T *x = in + (row << shift) + column;
        const Four<T> *weights = (const Four<T> *)__builtin_assume_aligned(matrix, 16) + group;
        __builtin_assume(__isGlobal(weights));
        T sum[4] = {0, 0, 0, 0};
#pragma unroll 4
        for (int k = 0; k < n; k++) {
            Four<T> weight = weights[k * groups];
            T value = x[k * stride];
#pragma unroll
            for (int r = 0; r < 4; r++)
                sum[r] = fma(weight.of[r], value, sum[r]);
        }
#pragma unroll
        for (int r = 0; r < 4; r++)
            if (4 * group + r < n)
                store(row + (4 * group + r) * inner, column, sum[r]);
    }
}

// gather(z, x) gives an input, and store(z, x, value) takes an output. DEPTH gathers are in flight in each thread.
template <typename T, int DEPTH, typename Gather, typename Store>
__device__ __forceinline__ void product(const Team &team, Gather gather, Store store) {
    const Level &level = order.job.level;
    int shift = tile_shift<T>(team), total = level.nz << shift, nx = level.nx;
    for (int64_t first = (int64_t)team.block << shift; first < nx; first += (int64_t)team.blocks << shift) {
        T *in = (T *)tile_memory, *out = in + total;
        int last_column = (int)min((int64_t)(1 << shift), nx - first) - 1;
        for (int base = threadIdx.x; base < total; base += DEPTH * THREADS) {
            T value[DEPTH];
#pragma unroll
            for (int d = 0; d < DEPTH; d++) {
                int i = base + d * THREADS < total ? base + d * THREADS : base;
                value[d] = gather(i >> shift, (int)first + min(i & ((1 << shift) - 1), last_column));
            }
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
                if (base + d * THREADS < total)
                    in[base + d * THREADS] = value[d];
        }
        __syncthreads();
        auto finish = [&](int z, int column, T value) {
            if (column <= last_column)
                store(z, (int)first + column, value);
        };
        for (int s = 0, inner = level.nz; s < level.shocks - 1; s++) {
            inner /= level.size[SHOCK + s];
            apply_shock((const T *)order.job.matrix[s], level.size[SHOCK + s], inner, shift, in,
                        [&](int z, int column, T value) { out[(z << shift) + column] = value; });
            T *done = out;
            out = in;
            in = done;
            __syncthreads();
        }
        if (level.shocks)
            apply_shock((const T *)order.job.matrix[level.shocks - 1], level.size[SHOCK + level.shocks - 1], 1, shift,
                        in, finish);
        for (int column = threadIdx.x; column < total && !level.shocks; column += THREADS)
            finish(0, column, in[column]);
        __syncthreads();
    }
}

// With one shock of at most N nodes a thread holds a whole column in registers, for a quarter of the instructions.
// The sums run in the same order, so the bits are the same. Call stage_matrix first.
template <typename T> __device__ __forceinline__ void stage_matrix() {
    const Level &level = order.job.level;
    if (has_few_nodes(&level) && threadIdx.x < level.nz * padded(level.nz))
        ((T *)tile_memory)[threadIdx.x] = ((const T *)order.job.matrix[0])[threadIdx.x];
    __syncthreads();
}

template <typename T, int N, typename Gather, typename Store>
__device__ __forceinline__ void product_in_registers(const Team &team, Gather gather, Store store) {
    int n = order.job.level.nz;
    for (uint32_t x = team.rank(), nx = order.job.level.nx; x < nx; x += team.size()) {
        T value[N];
#pragma unroll
        for (int k = 0; k < N; k++)
            value[k] = gather(min(k, n - 1), x);
#pragma unroll
        for (int group = 0; group < N / 4; group++) {
            T sum[4] = {0, 0, 0, 0};
#pragma unroll
            for (int k = 0; k < N; k++)
                if (k <= N - 4 || k < n) {
                    Four<T> weight = ((const Four<T> *)tile_memory)[k * (N / 4) + group];
#pragma unroll
                    for (int r = 0; r < 4; r++)
                        sum[r] = fma(weight.of[r], value[k], sum[r]);
                }
#pragma unroll
            for (int r = 0; r < 4; r++)
                if (4 * group + r <= N - 4 || 4 * group + r < n)
                    store(4 * group + r, x, sum[r]);
        }
    }
}
