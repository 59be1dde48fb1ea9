/* Products by cuBLAS: when asked for, and for shocks with too many nodes to fuse. A kernel gathers, a GEMM applies each
 * shock, and a kernel settles the result. */
#include "gpu/lane.h"

#include "solver/base/host.h"

enum { AS_IS = 0, TRANSPOSED = 1, PEDANTIC_MATH = 2, WARM_UP_SIZE = 64 };

static Status check(int result, const char *call, Log *log) {
    return result ? FAIL(log, MACHINE_FAULT, "cuBLAS failed in %s (status %d)", call, result) : OK;
}
#define BLAS(name, ...) check(lane->gpu->blas.name(__VA_ARGS__), #name, log)

/* For each of `batch` blocks of n rows by `width`: out = matrix * in. cuBLAS sees each block transposed. */
static Status multiply(Lane *lane, bool single, const void *matrix, int32_t n, int64_t width, int64_t batch,
                       const void *in, void *out, Log *log) {
    if (single)
        return BLAS(cublasSgemmStridedBatched, lane->blas, AS_IS, TRANSPOSED, width, n, n, &(float){1}, in, width,
                    n * width, matrix, padded(n), 0, &(float){0}, out, width, n * width, batch);
    return BLAS(cublasDgemmStridedBatched, lane->blas, AS_IS, TRANSPOSED, width, n, n, &(double){1}, in, width,
                n * width, matrix, padded(n), 0, &(double){0}, out, width, n * width, batch);
}

/* The math mode overrides environment variables that would emulate doubles or round floats to TF32. The first product
 * loads cuBLAS's kernels, so it is made here, on zeros. */
static Status start(Lane *lane, bool single, Log *log) {
    Gpu *gpu = lane->gpu;
    static const double zeros[WARM_UP_SIZE * WARM_UP_SIZE];
    void *in, *out;
    if (!gpu->blas.cublasCreate)
        TRY(blas_load(&gpu->blas, gpu->driver.version / 1000, log));
    TRY(BLAS(cublasCreate, &lane->blas));
    TRY(BLAS(cublasSetStream, lane->blas, lane->stream));
    TRY(BLAS(cublasSetMathMode, lane->blas, PEDANTIC_MATH));
    TRY(lane_carve(lane, sizeof zeros, &in, log));
    TRY(lane_carve(lane, sizeof zeros, &out, log));
    TRY(GPU(gpu, log, cuMemcpyHtoDAsync, in, zeros, sizeof zeros, lane->stream));
    TRY(multiply(lane, single, in, WARM_UP_SIZE, WARM_UP_SIZE, 1, in, out, log));
    return GPU(gpu, log, cuStreamSynchronize, lane->stream);
}

Status blas_prepare(Lane *lane, bool single, Log *log) {
    if (lane->blas)
        return OK;
    pthread_mutex_lock(&lane->gpu->module_mutex);
    double began = host_seconds();
    Status status = start(lane, single, log);
    lane->gpu->setup_seconds += host_seconds() - began;
    pthread_mutex_unlock(&lane->gpu->module_mutex);
    return status;
}

/* Goes back and forth between the two buffers, from `in`. */
static Status apply_shocks(Lane *lane, const Job *job, void *in, void *out, Log *log) {
    int64_t count = level_count(&job->level), width = count;
    for (int s = 0; s < job->level.shocks; s++) {
        int32_t n = job->level.size[SHOCK + s];
        width /= n;
        TRY(multiply(lane, job->single, job->matrix[s], n, width, count / width / n, in, out, log));
        void *done = out;
        out = in;
        in = done;
    }
    return OK;
}

static Status expect(Lane *lane, Request *request, void *from, void *to, Log *log) {
    Order *order = &request->order;
    order->from = from;
    order->to = to;
    order->product = order->job.level.shocks % 2 ? to : order->job.values.scratch;
    request_plan(request, 0);
    TRY(lane_send(lane, &request, 1, log));
    TRY(lane_launch(lane, &request, 1, GATHER_VALUES, log));
    TRY(apply_shocks(lane, &order->job, order->job.values.scratch, to, log));
    TRY(lane_launch(lane, &request, 1, SETTLE_VALUES, log));
    return lane_receive(lane, &request, 1, log);
}

static Status push(Lane *lane, Request *request, int step, Log *log) {
    Order *order = &request->order;
    void *target = push_target(&order->job, step), *other = order->job.masses.partial;
    bool odd = order->job.level.shocks % 2;
    order->from = push_source(&order->job, step);
    order->to = odd ? other : target;
    request_plan(request, 0);
    TRY(lane_send(lane, &request, 1, log));
    TRY(lane_launch(lane, &request, 1, GATHER_MASSES, log));
    TRY(apply_shocks(lane, &order->job, order->to, odd ? target : other, log));
    return lane_receive(lane, &request, 1, log);
}

static Status fused(Lane *lane, Request *request, int operators, Log *log) {
    request_plan(request, operators);
    return operators ? lane_round(lane, &request, 1, log) : OK;
}

Status blas_run(Lane *lane, Request *request, Log *log) {
    const Job *job = &request->order.job;
    const Values *values = &job->values;
    int operators = job->operators;
    for (int step = 0; operators & DO_PUSH && step < job->masses.pushes; step++)
        TRY(push(lane, request, step, log));
    TRY(fused(lane, request, operators & (DO_SHIFT | DO_FORGET | DO_REFINE | DO_DOOM), log));
    for (int done = 2; operators & DO_SWEEP && done <= values->sweeps; done += 2) {
        TRY(expect(lane, request, values->w, values->spare, log));
        TRY(expect(lane, request, values->spare, values->w, log));
        if (quiet_span(request->tally->of) <= values->goal)
            break;
    }
    *request->tally = (Tally){{0}};
    TRY(fused(lane, request, operators & DO_SEARCH, log));
    Tally searched = *request->tally;
    if (operators & DO_MEASURE)
        TRY(expect(lane, request, values->w, values->spare, log));
    for (int entry = TALLY_DIED; entry < TALLIES && operators & DO_SEARCH; entry++)
        request->tally->of[entry] = searched.of[entry];
    return fused(lane, request, operators & (DO_VALUE | DO_COMBINE | DO_DOTS), log);
}
