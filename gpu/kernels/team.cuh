// A team is the blocks that work on one job: all of the grid for a large model, one each for a batch of small ones.
// No result depends on a team's size, since teams only take maxima, or sums in a fixed order.
#include "gpu/kernels/launch.h"

#if SINGLE
typedef float real;
#else
typedef double real;
#endif

#define KERNEL(name)                                                                                                   \
    extern "C" __global__ void __launch_bounds__(THREADS, 2) name(const Order *orders, Reply *replies, int stride)

constexpr unsigned WHOLE_WARP = 0xffffffff;
constexpr int WARPS = THREADS / 32;

__shared__ Order order;

struct Team {
    int block, blocks;
    Reply *reply;
    unsigned *arrivals, expected;

    // False if this block has no part in the job.
    __device__ bool join(const Order *orders, Reply *replies, int stride, Kernel kernel) {
        const Order *own = orders + blockIdx.x / stride;
        block = blockIdx.x % stride;
        blocks = min(own->blocks[kernel], stride);
        if (block >= blocks)
            return false;
        for (int i = threadIdx.x; i < sizeof(Order) / 8; i += THREADS)
            ((uint64_t *)&order)[i] = ((const uint64_t *)own)[i];
        reply = replies + blockIdx.x / stride;
        arrivals = reply->arrivals + kernel;
        expected = 0;
        __syncthreads();
        return true;
    }

    __device__ int64_t rank() const { return (int64_t)block * THREADS + threadIdx.x; }
    __device__ int64_t size() const { return (int64_t)blocks * THREADS; }

    // A team of several blocks is launched cooperatively, so they are all running and may wait for each other.
    __device__ void sync() {
        __syncthreads();
        if (blocks == 1)
            return;
        expected += blocks;
        if (threadIdx.x == 0) {
            __threadfence();
            atomicAdd(arrivals, 1);
            while ((int)(*(volatile unsigned *)arrivals - expected) < 0) {
            }
            __threadfence();
        }
        __syncthreads();
    }
};

__device__ __forceinline__ void split(int64_t i, int32_t n, int64_t &quotient, int32_t &remainder) {
    quotient = i >> 32 ? i / n : (uint32_t)i / (uint32_t)n;
    remainder = (int32_t)(i - quotient * n);
}

template <typename Body> __device__ __forceinline__ void each_state(const Team &team, Body body) {
    int32_t nx = order.job.level.nx, x;
    for (int64_t state = team.rank(), count = level_count(&order.job.level), z; state < count; state += team.size()) {
        split(state, nx, z, x);
        body(state, (int32_t)z, x);
    }
}

__device__ __forceinline__ double warp_join(int entry, double x) {
    for (int distance = 16; distance; distance /= 2)
        x = tally_join(entry, x, __shfl_xor_sync(WHOLE_WARP, x, distance));
    return x;
}

struct Tallies {
    double of[TALLIES];

    __device__ Tallies() {
#pragma unroll
        for (int entry = 0; entry < TALLIES; entry++)
            of[entry] = tally_start(entry);
    }

    // Gives every thread of the block the block's own entries FIRST..END - 1.
    template <int FIRST, int END> __device__ void join_block() {
        __shared__ double partial[END - FIRST][WARPS];
        __syncthreads();
#pragma unroll
        for (int entry = FIRST; entry < END; entry++) {
            double x = warp_join(entry, of[entry]);
            if (threadIdx.x % 32 == 0)
                partial[entry - FIRST][threadIdx.x / 32] = x;
        }
        __syncthreads();
#pragma unroll
        for (int entry = FIRST; entry < END; entry++)
            of[entry] = warp_join(entry, threadIdx.x % 32 < WARPS ? partial[entry - FIRST][threadIdx.x % 32]
                                                                  : tally_start(entry));
    }

    template <int FIRST, int END> __device__ void publish(const Team &team) {
        join_block<FIRST, END>();
#pragma unroll
        for (int entry = FIRST; entry < END; entry++) {
            if (threadIdx.x != entry || of[entry] == tally_start(entry))
                continue;
            uint64_t bits = __double_as_longlong(of[entry]);
            if (entry == TALLY_LOST)
                atomicAdd(team.reply->key + entry, (uint64_t)of[entry]);
            else
                atomicMax(team.reply->key + entry, bits >> 63 ? ~bits : bits | 1ULL << 63);
        }
    }
};
