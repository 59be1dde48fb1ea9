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
    for (int i = threadIdx.x; i < bytes / 8; i += blockDim.x)
        ((uint64_t *)to)[i] = ((const uint64_t *)from)[i];
}

struct Team {
    Launch *launch;
    int block, blocks;

    __device__ uint32_t rank() const { return block * blockDim.x + threadIdx.x; }
    __device__ uint32_t size() const { return blocks * blockDim.x; }

    // A team of several blocks is launched cooperatively, so they are all running and may wait for each other. Their
    // arrivals add up to a flip of the top bit, which leaves the count ready for any team that follows.
    __device__ __forceinline__ void meet() const {
        unsigned *arrivals = &launch->meeting.arrivals;
        const unsigned share = block ? 1 : 0x80000000u - (blocks - 1);
#if __CUDA_ARCH__ >= 700
        unsigned before, now;
        asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;" : "=r"(before) : "l"(arrivals), "r"(share) : "memory");
        do
            asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(arrivals) : "memory");
        while (!((before ^ now) >> 31));
#else
        __threadfence();
        const unsigned before = atomicAdd(arrivals, share);
        while (!((before ^ *(volatile unsigned *)arrivals) >> 31)) {
        }
        __threadfence();
#endif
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
template <typename Blocks> __device__ __forceinline__ void join_team(Teams teams, Blocks blocks) {
    const int stride = teams.stride;
    Launch *launch = teams.launches + (teams.place ? teams.place[blockIdx.x / stride] : 0);
    copy_words(&own, &launch->arguments, sizeof own - sizeof own.script.sum);
    __syncthreads();
    if (threadIdx.x == 0)
        team = Team{launch, (int)(blockIdx.x % stride), min(blocks(), stride)};
    __syncthreads();
}

__device__ __noinline__ int64_t long_quotient(int64_t i, int32_t n) { return i / n; }

__device__ __forceinline__ void split(int64_t i, int32_t n, int64_t &quotient, int32_t &remainder) {
    quotient = i >> 32 ? long_quotient(i, n) : (uint32_t)i / (uint32_t)n;
    remainder = (int32_t)(i - quotient * n);
}

template <typename Body> __device__ __forceinline__ void each_state(Body body) {
    const uint32_t nx = own.work.shape.nx, rows = team.size() / nx, rest = team.size() - rows * nx;
#pragma unroll 1
    for (uint32_t z = team.rank() / nx, x = team.rank() - z * nx; z < (uint32_t)own.work.shape.nz;) {
        body((int64_t)z * nx + x, (int32_t)z, (int32_t)x);
        x += rest, z += rows + (x >= nx), x -= x >= nx ? nx : 0;
    }
}

// Asks for the entry that the thread will want next, if there is one, so that a loop need not wait for it.
template <typename T> __device__ __forceinline__ void prefetch(const T *array, int64_t i) {
    if (i < state_count(&own.work.shape))
        asm volatile("prefetch.global.L1 [%0];" : : "l"(array + i));
}

template <int UNROLLING = 5> __device__ __forceinline__ double warp_join(int entry, double x) {
#pragma unroll UNROLLING
    for (int distance = 16; distance; distance /= 2)
        x = reduction_join(entry, x, __shfl_xor_sync(WHOLE_WARP, x, distance));
    return x;
}

// Keys order as their doubles do.
__device__ __forceinline__ uint64_t key_of(double x) {
    const uint64_t bits = __double_as_longlong(x);
    return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

__device__ __forceinline__ double keyed(uint64_t key) {
    return __longlong_as_double(key >> 63 ? key ^ 1ULL << 63 : ~key);
}

// As warp_join, in far less code; and in a third of the time, where a warp can take the greatest of its words at once.
__device__ __forceinline__ double warp_reduce(int entry, double x) {
#if __CUDA_ARCH__ >= 800
    if (entry != REDUCED_LOST) {
        const uint64_t key = key_of(x), upper = __reduce_max_sync(WHOLE_WARP, (uint32_t)(key >> 32));
        return keyed(upper << 32 | __reduce_max_sync(WHOLE_WARP, key >> 32 == upper ? (uint32_t)key : 0));
    }
#endif
    return warp_join<1>(entry, x);
}

struct Reductions {
    double of[REDUCTIONS];

    __device__ __forceinline__ Reductions() { reductions_clear(of); }

    // Joins the block's entries FIRST..END - 1 to the team's keys or, if `key` is null, to the block's own script.
    // Unless it is `whole`, that is only those of the span.
    template <int FIRST, int END> __device__ __forceinline__ void publish(uint64_t *key, bool whole = true) {
        const auto wanted = [whole](int entry) {
            return whole || entry == REDUCED_CLEAR_HIGH || entry == REDUCED_MINUS_CLEAR_LOW;
        };
        __shared__ double partial[END - FIRST][WARPS];
#pragma unroll
        for (int entry = FIRST; entry < END; entry++) {
            if (!wanted(entry))
                continue;
            double x = warp_reduce(entry, of[entry]);
            if (threadIdx.x % 32 == 0)
                partial[entry - FIRST][threadIdx.x / 32] = x;
        }
        __syncthreads();
        const int warps = blockDim.x / 32, lane = threadIdx.x % 32;
#pragma unroll 1
        for (int entry = FIRST + threadIdx.x / 32; entry < END; entry += warps) {
            if (!wanted(entry))
                continue;
            const bool counts = END > REDUCED_LOST && entry == REDUCED_LOST;
            double x = warp_reduce(counts ? REDUCED_LOST : REDUCED_HIGH,
                                   lane < warps ? partial[entry - FIRST][lane] : reduction_start(entry));
            if (lane || x == reduction_start(entry))
                continue;
            if (!key)
                own.script.reduced[entry] = reduction_join(entry, own.script.reduced[entry], x);
            else if (counts)
                atomicAdd(key + entry, (uint64_t)x);
            else
                atomicMax(key + entry, key_of(x));
        }
    }
};

// Joins to the block's script what the team has published.
template <int FIRST, int END> __device__ __forceinline__ void collect(const uint64_t *keys) {
#pragma unroll
    for (int entry = FIRST; entry < END; entry++) {
        uint64_t key = __ldcg(keys + entry);
        double x = entry == REDUCED_LOST ? (double)key : key ? keyed(key) : -INFINITY;
        own.script.reduced[entry] = reduction_join(entry, own.script.reduced[entry], x);
    }
}
