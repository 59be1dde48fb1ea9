// A team is the blocks that work on one script: all of the grid for a large model, one each for a batch of small ones.
// No result depends on a team's size, since teams only take maxima, or sums in a fixed order.
#include "gpu/kernels/launch.h"

#if SINGLE
typedef float real;
#else
typedef double real;
#endif

constexpr unsigned WHOLE_WARP = 0xffffffff;
constexpr int WARPS = THREADS / 32;

__shared__ LaunchArguments own;

template <typename T> __device__ __forceinline__ T *in_global(T *pointer) {
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

__device__ __forceinline__ void copy_words(void *to, const void *from, int bytes) {
#pragma unroll 1
    for (int i = threadIdx.x; i < bytes / 8; i += THREADS)
        ((uint64_t *)to)[i] = ((const uint64_t *)from)[i];
}

struct Team {
    Launch *launch;
    int block, blocks;

    __device__ int64_t rank() const { return (int64_t)block * THREADS + threadIdx.x; }
    __device__ int64_t size() const { return (int64_t)blocks * THREADS; }

    // A team of several blocks is launched cooperatively, so they are all running and may wait for each other. Their
    // arrivals add up to a flip of the top bit, which leaves the count ready for any team that follows.
    __device__ __forceinline__ void meet() const {
        unsigned *arrivals = &launch->meeting.arrivals;
        __threadfence();
        unsigned before = atomicAdd(arrivals, block ? 1 : 0x80000000u - (blocks - 1));
        while (!((before ^ *(volatile unsigned *)arrivals) >> 31)) {
        }
        __threadfence();
    }

    // One thread of each block calls `between` once all have arrived, and before any goes on.
    template <typename Between> __device__ __forceinline__ void sync(Between between) const {
        __syncthreads();
        if (threadIdx.x == 0) {
            if (blocks > 1)
                meet();
            between();
        }
        __syncthreads();
    }

    __device__ __forceinline__ void sync() const {
        if (blocks == 1)
            __syncthreads();
        else
            sync([] {});
    }
};

// In shared memory, like all that outlives an operation, so that it takes none of the operation's registers.
__shared__ Team team;

// Takes the block's copy of its arguments. blocks() then says how many blocks they can use.
template <typename Blocks> __device__ __forceinline__ void join_team(Launch *launches, int stride, Blocks blocks) {
    Launch *launch = launches + blockIdx.x / stride;
    copy_words(&own, &launch->arguments, sizeof own - sizeof own.script.sum);
    __syncthreads();
    if (threadIdx.x == 0)
        team = Team{launch, (int)(blockIdx.x % stride), min(blocks(), stride)};
    __syncthreads();
}

__device__ __forceinline__ void split(int64_t i, int32_t n, int64_t &quotient, int32_t &remainder) {
    quotient = i >> 32 ? i / n : (uint32_t)i / (uint32_t)n;
    remainder = (int32_t)(i - quotient * n);
}

template <typename Body> __device__ __forceinline__ void each_state(Body body) {
    int32_t nx = own.work.shape.nx, x;
#pragma unroll 1
    for (int64_t state = team.rank(), count = state_count(&own.work.shape), z; state < count; state += team.size()) {
        split(state, nx, z, x);
        body(state, (int32_t)z, x);
    }
}

__device__ __forceinline__ double warp_join(int entry, double x) {
    for (int distance = 16; distance; distance /= 2)
        x = reduction_join(entry, x, __shfl_xor_sync(WHOLE_WARP, x, distance));
    return x;
}

__device__ __forceinline__ double warp_sum(double x) { return warp_join(REDUCED_LOST, x); }

struct Reductions {
    double of[REDUCTIONS];

    __device__ __forceinline__ Reductions() { reductions_clear(of); }

    // Joins the block's entries FIRST..END - 1 to the team's keys or, if `key` is null, to the block's own script.
    template <int FIRST, int END> __device__ __forceinline__ void publish(uint64_t *key) {
        __shared__ double partial[END - FIRST][WARPS];
#pragma unroll
        for (int entry = FIRST; entry < END; entry++) {
            double x = warp_join(entry, of[entry]);
            if (threadIdx.x % 32 == 0)
                partial[entry - FIRST][threadIdx.x / 32] = x;
        }
        __syncthreads();
        int entry = FIRST + threadIdx.x / 32, lane = threadIdx.x % 32;
        if (entry >= END)
            return;
        double x = warp_join(entry, lane < WARPS ? partial[entry - FIRST][lane] : reduction_start(entry));
        uint64_t bits = __double_as_longlong(x);
        if (lane || x == reduction_start(entry))
            return;
        if (!key)
            own.script.reduced[entry] = reduction_join(entry, own.script.reduced[entry], x);
        else if (entry == REDUCED_LOST)
            atomicAdd(key + entry, (uint64_t)x);
        else
            atomicMax(key + entry, bits >> 63 ? ~bits : bits | 1ULL << 63);
    }
};

// Joins to the block's script what the team has published.
template <int FIRST, int END> __device__ __forceinline__ void collect(const uint64_t *keys) {
#pragma unroll
    for (int entry = FIRST; entry < END; entry++) {
        uint64_t key = __ldcg(keys + entry);
        double x = entry == REDUCED_LOST ? (double)key
                   : key                 ? __longlong_as_double(key >> 63 ? key ^ 1ULL << 63 : ~key)
                                         : -INFINITY;
        own.script.reduced[entry] = reduction_join(entry, own.script.reduced[entry], x);
    }
}
