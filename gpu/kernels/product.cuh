// The shocks' product, fused with whatever gathers its input and stores its output. A block takes a tile of columns,
// all shock rows deep, into shared memory and applies one shock after another, so a step of policy evaluation reads and
// writes each state once. That is what bounds it: the arithmetic hides behind the memory for up to about 100 nodes.

#define REAL real
#define COLUMN real
#define COLUMNS 1
#define MULTIPLY_ADD fma
#define TYPED(name) name##_in_tile
#define CHAIN_UNROLL _Pragma("unroll 4")
#include "solver/kernel/chain.inc"
#undef TYPED
#undef CHAIN_UNROLL
#define TYPED(name) name##_in_registers
#define CHAIN_UNROLL _Pragma("unroll")
#include "solver/kernel/chain.inc"

__shared__ real tile_memory[TILE_BYTES / sizeof(real)];

// The widest tile that fits, unless that would leave blocks idle.
__device__ __forceinline__ int tile_shift() {
    int fits = 31 - __clz(tile_capacity(&own.work.shape, sizeof(real)));
    int share = 32 - __clz(max((own.work.shape.nx - 1) / team.blocks, NARROWEST_TILE - 1));
    return min(fits, share);
}

// Each thread makes four rows of one column.
template <typename Store>
__device__ __forceinline__ void apply_shock(Operation operation, int shock, int shift, const real *in, Store store) {
    const GridShape &shape = own.work.shape;
    const Weights_in_tile *matrix = in_global((const Weights_in_tile *)product_matrix(&own.work, operation, shock));
    int n = shape.size[SHOCK + shock], inner = shock_step(&shape, shock), groups = padded(n) / 4;
    int lines = shape.shocks > 1 ? shape.nz / n : 1;
    for (int item = threadIdx.x; item < (lines * groups) << shift; item += THREADS) {
        int column = item & ((1 << shift) - 1), group = item >> shift, row = 0;
        if (lines > 1) {
            int line = group / groups;
            group -= line * groups;
            row = line / inner * inner * n + line % inner;
        }
        real sum[4][1] = {};
        chain_rows_in_tile(matrix + group, groups, n, in + (row << shift) + column, inner << shift, sum);
#pragma unroll
        for (int r = 0; r < 4; r++)
            if (4 * group + r < n)
                store(row + (4 * group + r) * inner, column, sum[r][0]);
    }
}

// gather(z, x) gives an input, and store(z, x, value) takes an output. DEPTH gathers are in flight in each thread.
template <int DEPTH, typename Gather, typename Store>
__device__ __forceinline__ void product_in_tiles(Operation operation, Gather gather, Store store) {
    const GridShape &shape = own.work.shape;
    int shift = tile_shift(), total = shape.nz << shift, nx = shape.nx;
    for (int64_t first = (int64_t)team.block << shift; first < nx; first += (int64_t)team.blocks << shift) {
        real *in = tile_memory, *out = in + total;
        int last_column = (int)min((int64_t)(1 << shift), nx - first) - 1;
        for (int base = threadIdx.x; base < total; base += DEPTH * THREADS) {
            real value[DEPTH];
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
        auto finish = [&](int z, int column, real value) {
            if (column <= last_column)
                store(z, (int)first + column, value);
        };
        for (int s = 0; s < shape.shocks - 1; s++) {
            apply_shock(operation, s, shift, in,
                        [&](int z, int column, real value) { out[(z << shift) + column] = value; });
            real *done = out;
            out = in;
            in = done;
            __syncthreads();
        }
        if (shape.shocks)
            apply_shock(operation, shape.shocks - 1, shift, in, finish);
        for (int column = threadIdx.x; column < total && !shape.shocks; column += THREADS)
            finish(0, column, in[column]);
        __syncthreads();
    }
}

// With one shock of few nodes a thread holds a whole column in registers, for a quarter of the instructions. The sums
// run in the same order, so the bits are the same. This serves DO_EXPECT, after stage_matrix and a barrier.
constexpr bool IN_REGISTERS = PRODUCT == IN_4_REGISTERS || PRODUCT == IN_8_REGISTERS;
template <bool NARROW> struct IndexType { typedef int64_t type; };
template <> struct IndexType<true> { typedef uint32_t type; };
typedef IndexType<IN_REGISTERS>::type Index; // of a state: 32 bits take a third fewer instructions
__shared__ Weights_in_registers few_weights[FEW_NODES * FEW_NODES / 4];

__device__ __forceinline__ void stage_matrix() {
    const GridShape &shape = own.work.shape;
    if (IN_REGISTERS && threadIdx.x < FEW_NODES * FEW_NODES)
        ((real *)few_weights)[threadIdx.x] =
            threadIdx.x < shape.nz * padded(shape.nz) ? ((const real *)own.work.matrix[0])[threadIdx.x] : 0;
}

template <int N, typename Gather, typename Store>
__device__ __forceinline__ void product_in_registers(Gather gather, Store store) {
    int n = own.work.shape.nz;
    for (uint32_t x = team.rank(), nx = own.work.shape.nx; x < nx; x += team.size()) {
        real value[N];
#pragma unroll
        for (int k = 0; k < N; k++)
            value[k] = gather(min(k, n - 1), x);
#pragma unroll
        for (int group = 0; group < N / 4; group++) {
            real sum[4][1] = {};
            chain_rows_in_registers(few_weights + group, N / 4, N, value, 1, sum);
#pragma unroll
            for (int r = 0; r < 4; r++)
                if (4 * group + r <= N - 4 || 4 * group + r < n)
                    store(4 * group + r, x, sum[r][0]);
        }
    }
}

template <int DEPTH, typename Gather, typename Store>
__device__ __forceinline__ void apply_shocks(Operation operation, Gather gather, Store store) {
    if constexpr (IN_REGISTERS)
        product_in_registers<PRODUCT == IN_4_REGISTERS ? 4 : FEW_NODES>(gather, store);
    else
        product_in_tiles<DEPTH>(operation, gather, store);
}
