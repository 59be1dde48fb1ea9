// Copies a batch's parcels between the host's pinned memory and the card. A block takes one sender's, in their order.
#include "gpu/kernels/launch.h"

extern "C" __global__ void deliver(const Parcel *parcels, const int32_t *first) {
    for (int32_t p = first[blockIdx.x], end = first[blockIdx.x + 1]; p < end; p++) {
        const Parcel parcel = parcels[p];
        for (int64_t i = threadIdx.x; i < parcel.words; i += THREADS)
            parcel.to[i] = parcel.from[i];
        __syncthreads();
    }
}
