// Copies parcels between the host's pinned memory and the card. A block takes one sender's, in their order, or just one
// if there is no `first`.
#include "gpu/kernels/launch.h"

extern "C" __global__ void deliver(const Parcel *parcels, const int32_t *first) {
    constexpr int DEPTH = 8;
    for (int32_t p = first ? first[blockIdx.x] : blockIdx.x, end = first ? first[blockIdx.x + 1] : p + 1; p < end;
         p++) {
        const Parcel parcel = parcels[p];
        for (int64_t i = threadIdx.x; i < parcel.words; i += DEPTH * THREADS) {
            uint32_t word[DEPTH];
            for (int d = 0; d < DEPTH; d++)
                word[d] = i + d * THREADS < parcel.words ? parcel.from[i + d * THREADS] : 0;
            for (int d = 0; d < DEPTH; d++)
                if (i + d * THREADS < parcel.words)
                    parcel.to[i + d * THREADS] = word[d];
        }
        __syncthreads();
    }
}
