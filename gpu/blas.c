/* Products by cuBLAS: a Jacobian's; and the shocks', when asked for or where they have too many nodes to fuse. The
 * kernel gathers such a product's input and stops, a GEMM applies each shock, and the kernel goes on from there. */
#include "gpu/stream.h"

#include "solver/base/host.h"

enum { AS_IS = 0, TRANSPOSED = 1, PEDANTIC_MATH = 2, WARM_UP_SIZE = 64 };

static Status check(int result, const char *call, Log *log) {
    return result ? FAIL(log, MACHINE_FAULT, "cuBLAS failed in %s (status %d)", call, result) : OK;
}
#define BLAS(name, ...) check(stream->gpu->blas.name(__VA_ARGS__), #name, log)

/* For each of `batch` blocks of n rows by `width`: out = matrix * in. cuBLAS sees each block transposed. */
static Status multiply(Stream *stream, bool single, const void *matrix, int32_t n, int64_t width, int64_t batch,
                       const void *in, void *out, Log *log) {
    if (single)
        return BLAS(cublasSgemmStridedBatched, stream->blas, AS_IS, TRANSPOSED, width, n, n, &(float){1}, in, width,
                    n * width, matrix, padded(n), 0, &(float){0}, out, width, n * width, batch);
    return BLAS(cublasDgemmStridedBatched, stream->blas, AS_IS, TRANSPOSED, width, n, n, &(double){1}, in, width,
                n * width, matrix, padded(n), 0, &(double){0}, out, width, n * width, batch);
}

/* The math mode overrides environment variables that would emulate doubles or round floats to TF32. The first product
 * loads cuBLAS's kernels, so it is made here, on zeros. */
static Status start(Stream *stream, bool single, Log *log) {
    Gpu *gpu = stream->gpu;
    static const double zeros[WARM_UP_SIZE * WARM_UP_SIZE];
    void *in, *out;
    if (!gpu->blas.cublasCreate)
        TRY(blas_load(&gpu->blas, &gpu->compiler, log));
    TRY(BLAS(cublasCreate, &stream->blas));
    TRY(BLAS(cublasSetStream, stream->blas, stream->handle));
    TRY(BLAS(cublasSetMathMode, stream->blas, PEDANTIC_MATH));
    TRY(stream_carve(stream, sizeof zeros, &in, log));
    TRY(stream_carve(stream, sizeof zeros, &out, log));
    TRY(GPU(gpu, log, cuMemcpyHtoDAsync, in, zeros, sizeof zeros, stream->handle));
    TRY(multiply(stream, single, in, WARM_UP_SIZE, WARM_UP_SIZE, 1, in, out, log));
    return GPU(gpu, log, cuStreamSynchronize, stream->handle);
}

Status blas_prepare(Stream *stream, bool single, Log *log) {
    if (stream->blas)
        return OK;
    pthread_mutex_lock(&stream->gpu->module_mutex);
    double began = host_seconds();
    Status status = start(stream, single, log);
    stream->gpu->setup_seconds += host_seconds() - began;
    pthread_mutex_unlock(&stream->gpu->module_mutex);
    return status;
}

/* cuBLAS sees each matrix transposed. */
Status blas_products(Stream *stream, Products products, double *room, Log *log) {
    const int64_t m = products.m, n = products.n, length = products.length;
    double *a = room, *b = a + m * length, *out = b + n * length;
    TRY(blas_prepare(stream, false, log));
    TRY(device_upload(stream->gpu, stream->handle, a, products.a, (size_t)(m * length) * sizeof *a, log));
    TRY(device_upload(stream->gpu, stream->handle, b, products.b, (size_t)(n * length) * sizeof *b, log));
    TRY(BLAS(cublasDgemmStridedBatched, stream->blas, TRANSPOSED, AS_IS, n, m, length, &(double){1}, b, length, 0, a,
             length, 0, &(double){0}, out, n, 0, 1));
    TRY(GPU(stream->gpu, log, cuMemcpyDtoHAsync, products.out, out, (size_t)(m * n) * sizeof *out, stream->handle));
    return GPU(stream->gpu, log, cuStreamSynchronize, stream->handle);
}

static Status apply_shocks(Stream *stream, const Workspace *work, Operation operation, Log *log) {
    void *in = work->scratch, *out = workspace_array(work, operation.out);
    for (int s = 0; s < work->shape.shocks; s++) {
        int32_t n = work->shape.size[SHOCK + s];
        int64_t width = (int64_t)shock_step(&work->shape, s) * work->shape.nx;
        TRY(multiply(stream, work->single, product_matrix(work, operation, s), n, width,
                     state_count(&work->shape) / width / n, in, out, log));
        void *done = out;
        out = in;
        in = done;
    }
    return OK;
}

Status blas_run(Stream *stream, Request *request, Log *log) {
    Round round;
    stream_pack(stream, request);
    TRY(stream_send(stream, &request, 1, &round, log));
    while (request->script->state == SCRIPT_RUNNING) {
        Operation operation = script_operation(request->script);
        Resumption resumption = stream->host[request->place].arguments.gathered ? GEMMS_DONE
                                : runs_model(operation.code)                    ? SEARCH_DONE
                                                                                : NOTHING_DONE;
        if (resumption == GEMMS_DONE)
            TRY(apply_shocks(stream, request->work, operation, log));
        TRY(round_take_turns(&round, resumption, 1, log));
        TRY(stream_recall(stream, log));
        TRY(stream_wait(stream, log));
        stream_unpack(stream, request);
    }
    return OK;
}
