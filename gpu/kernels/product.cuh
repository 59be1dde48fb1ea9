// The shocks' product, fused with whatever gathers its input and stores its output, so that a step of policy evaluation
// reads and writes each state once. In general a block takes a tile of columns, all shock rows deep, into shared memory
// and applies one shock after another.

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

struct Position {
    int32_t z, x;
    bool exists = true;
};

struct RowGroup {
    int32_t first, step, count, x;
    __device__ __forceinline__ Position operator()(int r) const { return {first + r * step, x, r < count}; }
};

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
    for (int item = threadIdx.x; item < (lines * groups) << shift; item += blockDim.x) {
        int column = item & ((1 << shift) - 1), group = item >> shift, row = 0;
        if (lines > 1) {
            int line = group / groups;
            group -= line * groups;
            row = line / inner * inner * n + line % inner;
        }
        real sum[4][1] = {};
        chain_rows_in_tile(matrix + group, groups, n, in + (row << shift) + column, inner << shift, sum);
        store((real(&)[4])sum, RowGroup{row + 4 * group * inner, inner, n - 4 * group, column});
    }
}

// DEPTH gathers are in flight in each thread.
template <int DEPTH, typename Ends> __device__ __forceinline__ void product_in_tiles(Operation operation, Ends &ends) {
    const GridShape &shape = own.work.shape;
    int shift = tile_shift(), total = shape.nz << shift, nx = shape.nx;
    for (int64_t first = (int64_t)team.block << shift; first < nx; first += (int64_t)team.blocks << shift) {
        real *in = tile_memory, *out = in + total;
        int last_column = (int)min((int64_t)(1 << shift), nx - first) - 1;
        for (int base = threadIdx.x; base < total; base += DEPTH * blockDim.x) {
            real value[DEPTH];
            ends.gather(value, [&](int d) {
                int i = base + d * blockDim.x < total ? base + d * blockDim.x : base;
                return Position{i >> shift, (int)first + min(i & ((1 << shift) - 1), last_column)};
            });
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
                if (base + d * blockDim.x < total)
                    in[base + d * blockDim.x] = value[d];
        }
        __syncthreads();
        for (int s = 0; s < shape.shocks - 1; s++) {
            apply_shock(operation, s, shift, in, [&](real(&sum)[4], RowGroup rows) {
#pragma unroll
                for (int r = 0; r < 4; r++)
                    if (rows(r).exists)
                        out[(rows(r).z << shift) + rows.x] = sum[r];
            });
            real *done = out;
            out = in;
            in = done;
            __syncthreads();
        }
        if (shape.shocks)
            apply_shock(operation, shape.shocks - 1, shift, in, [&](real(&sum)[4], RowGroup rows) {
                if (rows.x <= last_column)
                    ends.settle(sum, RowGroup{rows.first, rows.step, rows.count, (int)first + rows.x});
            });
        for (int column = threadIdx.x; column <= last_column && !shape.shocks; column += blockDim.x) {
            real same[] = {in[column]};
            ends.settle(same, RowGroup{0, 0, 1, (int)first + column});
        }
        __syncthreads();
    }
}

// With one shock of few nodes, a few columns go straight from memory to registers, with no tile and no barrier. A
// thread takes a column or, where the tensor cores can multiply them, a warp takes eight at a time.
constexpr bool BY_THREADS = PRODUCT > 0 && PRODUCT <= 8 && !LINKS,
               BY_WARPS = PRODUCT > 4 && !BY_THREADS && !SINGLE && __CUDA_ARCH__ >= 800;
constexpr int HELD_NODES = BY_WARPS || BY_THREADS ? PRODUCT : 4;

// Which node is the j-th that a lane holds of a column. The tensor cores fix this for outputs, and inputs follow suit.
__device__ __forceinline__ int lane_node(int lane, int j) { return j / 2 * 8 + lane % 4 * 2 + j % 2; }

// The matrix, padded with zeros. A warp finds each fragment of 4 x 8 in one piece.
__shared__ Weights_in_registers few_weights[HELD_NODES * HELD_NODES / 4];
__shared__ const void *staged;

__device__ __forceinline__ void stage_matrix(const real *matrix) {
    if (staged == matrix)
        return;
    const int n = own.work.shape.nz;
#pragma unroll 1
    for (int entry = threadIdx.x; entry < HELD_NODES * HELD_NODES; entry += blockDim.x) {
        const int k = BY_WARPS ? lane_node(entry % 4, entry / (4 * HELD_NODES)) : entry / HELD_NODES,
                  i = BY_WARPS ? entry / 4 % HELD_NODES : entry % HELD_NODES;
        ((real *)few_weights)[entry] = k < n && i < n ? matrix[k * padded(n) + i] : 0;
    }
    __syncthreads();
    if (threadIdx.x == 0)
        staged = matrix;
}

template <int N, typename Ends> __device__ __forceinline__ void product_by_threads(Ends &ends) {
    const int n = own.work.shape.nz;
    for (uint32_t x = team.rank(); x < ends.nx; x += team.size()) {
        const auto place = [&](int z) { return Position{z, (int)x, z <= N - 4 || z < n}; };
        real value[N], sum[N / 4][4][1] = {};
        ends.gather(value, [&](int z) { return place(place(z).exists ? z : 0); });
#pragma unroll
        for (int group = 0; group < N / 4; group++) {
            chain_rows_in_registers(few_weights + group, N / 4, N, value, 1, sum[group]);
            ends.settle((real(&)[4])sum[group], [&](int r) { return place(4 * group + r); });
        }
    }
}

// Of 8 columns x 4 inputs, by 4 inputs x 8 outputs. Lane 4 c + k has input k of column c, its weight in output c, and
// outputs 2 k and 2 k + 1 of that column.
__device__ __forceinline__ void multiply_fragments(double *sum, double value, double weight) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(sum[0]), "+d"(sum[1])
                 : "d"(value), "d"(weight));
}

// Each lane has about eight gathers in flight. A short row of tasks is dealt out to all blocks.
template <int N, typename Ends> __device__ __forceinline__ void product_by_warps(Ends &ends) {
    constexpr int DEPTH = N / 4, SETS = LINKS ? 1 : FEW_NODES / N, WIDTH = 8 * SETS;
    const int n = own.work.shape.nz, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const uint32_t tasks = (ends.nx - 1) / WIDTH + 1, warps = min((tasks - 1) / team.blocks + 1, blockDim.x / 32);
    for (uint32_t task = team.block * warps + warp; task < tasks && warp < warps; task += team.blocks * warps) {
        const uint32_t first = task * WIDTH + lane / 4;
        const auto place = [&](int j) {
            const uint32_t z = lane_node(lane, j % DEPTH), x = first + j / DEPTH * 8;
            return Position{(int)z, (int)x, (j % DEPTH < DEPTH - 2 || z < n) && x < ends.nx};
        };
        double value[SETS * DEPTH], sum[SETS * DEPTH] = {};
        ends.gather(value, [&](int j) {
            return Position{j % DEPTH < DEPTH - 2 ? place(j).z : min(place(j).z, n - 1),
                            (int)min((uint32_t)place(j).x, ends.nx - 1)};
        });
        __syncwarp(); // or the compiler puts each load off until it is needed
#pragma unroll
        for (int fragment = 0; fragment < N * N / 32; fragment++) {
            const int j = fragment / (N / 8), group = fragment % (N / 8);
            const double weight = ((const double *)few_weights)[32 * fragment + lane];
#pragma unroll
            for (int set = 0; set < SETS; set++)
                multiply_fragments(sum + set * DEPTH + 2 * group, value[set * DEPTH + j], weight);
        }
#pragma unroll
        for (int pair = 0; pair < SETS * DEPTH; pair += 2)
            ends.settle((double(&)[2])sum[pair], [&](int j) { return place(pair + j); });
    }
}

// ends.gather(values, place) fills an array of inputs, and ends.settle(sums, place) takes one of outputs. place(j) says
// where entry j belongs. An input must exist, so one that has no weight stands in for any that is lacking.
template <typename Ends> __device__ __forceinline__ void apply_shocks(Operation operation, Ends &ends) {
    if (BY_WARPS || BY_THREADS)
        stage_matrix((const real *)product_matrix(&own.work, operation, 0));
    if constexpr (BY_WARPS)
        product_by_warps<HELD_NODES>(ends);
    else if constexpr (BY_THREADS)
        product_by_threads<HELD_NODES>(ends);
    else
        product_in_tiles<LINKS ? 1 : 4>(operation, ends);
}
