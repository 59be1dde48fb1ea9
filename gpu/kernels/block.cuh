// What the parts of a solo share. Each of these is called by all threads of the block.
extern __shared__ double2 room[];

// A sum's order depends on nothing but the block's size. It is a barrier too.
template <int ENTRY> __device__ __noinline__ double block_join(double x) {
    __shared__ double partial[WARPS];
    x = warp_join(ENTRY, x);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = x;
    __syncthreads();
    x = partial[0];
    for (int warp = 1; warp < WARPS; warp++)
        x = reduction_join(ENTRY, x, partial[warp]);
    return x;
}

__device__ __forceinline__ double block_most(double x) { return block_join<REDUCED_HIGH>(x); }
__device__ __forceinline__ double block_sum(double x) { return block_join<REDUCED_LOST>(x); }

// Of the mesh that is searched. A barrier follows.
template <typename Body> __device__ __forceinline__ void each_point(Body body) {
    const int nx = own.work.smooth.size[0], states = (int)own.work.smooth.states;
    const int rows = THREADS / nx, rest = THREADS % nx;
    for (int state = threadIdx.x, z = state / nx, x = state % nx; state < states; state += THREADS) {
        body(state, z, x);
        x += rest, z += rows + (x >= nx), x -= x >= nx ? nx : 0;
    }
    __syncthreads();
}

// The sum over the nodes of a[k * step] * b[k].
__device__ __forceinline__ double dot(const double *a, int step, const double *b) {
    double sum = 0;
#pragma unroll
    for (int k = 0; k < NODES; k++)
        sum = fma(a[k * step], b[k], sum);
    return sum;
}

// W's mesh, as a list, is at the end of the room.
__device__ __forceinline__ double *knot_list() {
    return (double *)room + own.work.solo.room / sizeof(double) - LIST_ENTRIES - own.work.shape.full[0];
}

// One thread changes what all read.
template <typename Change> __device__ __forceinline__ void alone(Change change) { team.sync(change); }
