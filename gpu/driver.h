/* The few functions of the CUDA driver, NVRTC and cuBLAS that are used, declared here so that no toolkit is needed to
 * build. Their interfaces are the same in CUDA 12 and 13. Handles and device addresses are all pointers here. */
#ifndef BELLMAN_DRIVER_H
#define BELLMAN_DRIVER_H

#include "solver/base/log.h"

#include <stdint.h>

/* X(name, the suffix of its symbol, parameters) */
#define DRIVER_FUNCTIONS(X)                                                                                            \
    X(cuInit, "", (unsigned))                                                                                          \
    X(cuGetErrorString, "", (int, const char **))                                                                      \
    X(cuDeviceGetCount, "", (int *))                                                                                   \
    X(cuDeviceGet, "", (int *, int))                                                                                   \
    X(cuDeviceGetName, "", (char *, int, int))                                                                         \
    X(cuDeviceGetAttribute, "", (int *, int, int))                                                                     \
    X(cuDeviceTotalMem, "_v2", (size_t *, int))                                                                        \
    X(cuDevicePrimaryCtxRetain, "", (void **, int))                                                                    \
    X(cuDevicePrimaryCtxRelease, "_v2", (int))                                                                         \
    X(cuCtxSetCurrent, "", (void *))                                                                                   \
    X(cuMemGetInfo, "_v2", (size_t *, size_t *))                                                                       \
    X(cuMemAlloc, "_v2", (void **, size_t))                                                                            \
    X(cuMemFree, "_v2", (void *))                                                                                      \
    X(cuMemAllocHost, "_v2", (void **, size_t))                                                                        \
    X(cuMemFreeHost, "", (void *))                                                                                     \
    X(cuMemcpyHtoDAsync, "_v2", (void *, const void *, size_t, void *))                                                \
    X(cuMemcpyDtoHAsync, "_v2", (void *, const void *, size_t, void *))                                                \
    X(cuStreamCreate, "", (void **, unsigned))                                                                         \
    X(cuStreamDestroy, "_v2", (void *))                                                                                \
    X(cuStreamWaitEvent, "", (void *, void *, unsigned))                                                               \
    X(cuEventCreate, "", (void **, unsigned))                                                                          \
    X(cuEventRecord, "", (void *, void *))                                                                             \
    X(cuEventDestroy, "_v2", (void *))                                                                                 \
    X(cuStreamQuery, "", (void *))                                                                                     \
    X(cuStreamSynchronize, "", (void *))                                                                               \
    X(cuModuleLoadData, "", (void **, const void *))                                                                   \
    X(cuModuleUnload, "", (void *))                                                                                    \
    X(cuModuleGetFunction, "", (void **, void *, const char *))                                                        \
    X(cuFuncSetAttribute, "", (void *, int, int))                                                                      \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, "", (int *, void *, int, size_t))                                   \
    X(cuLaunchKernel, "",                                                                                              \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **))        \
    X(cuLaunchCooperativeKernel, "",                                                                                   \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **))

#define NVRTC_FUNCTIONS(X)                                                                                             \
    X(nvrtcVersion, "", (int *, int *))                                                                                \
    X(nvrtcGetNumSupportedArchs, "", (int *))                                                                          \
    X(nvrtcGetSupportedArchs, "", (int *))                                                                             \
    X(nvrtcCreateProgram, "", (void **, const char *, const char *, int, const char *const *, const char *const *))    \
    X(nvrtcDestroyProgram, "", (void **))                                                                              \
    X(nvrtcCompileProgram, "", (void *, int, const char *const *))                                                     \
    X(nvrtcGetProgramLogSize, "", (void *, size_t *))                                                                  \
    X(nvrtcGetProgramLog, "", (void *, char *))                                                                        \
    X(nvrtcGetCUBINSize, "", (void *, size_t *))                                                                       \
    X(nvrtcGetCUBIN, "", (void *, char *))

#define GEMM_PARAMETERS                                                                                                \
    (void *, int, int, int64_t, int64_t, int64_t, const void *, const void *, int64_t, long long, const void *,        \
     int64_t, long long, const void *, void *, int64_t, long long, int64_t)

#define BLAS_FUNCTIONS(X)                                                                                              \
    X(cublasCreate, "_v2", (void **))                                                                                  \
    X(cublasDestroy, "_v2", (void *))                                                                                  \
    X(cublasSetStream, "_v2", (void *, void *))                                                                        \
    X(cublasSetMathMode, "", (void *, int))                                                                            \
    X(cublasDgemmStridedBatched, "_64", GEMM_PARAMETERS)                                                               \
    X(cublasSgemmStridedBatched, "_64", GEMM_PARAMETERS)

#define DECLARE(name, suffix, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
typedef struct {
    int version; /* 12040 is CUDA 12.4 */
    DRIVER_FUNCTIONS(DECLARE)
} Driver;

typedef struct {
    int major, minor;
    const char *path;
    NVRTC_FUNCTIONS(DECLARE)
} Nvrtc;

typedef struct {
    BLAS_FUNCTIONS(DECLARE)
} Blas;
#undef DECLARE

enum { NEWEST_CUDA = 13, OLDEST_CUDA = 12 };

/* Libraries are never unloaded: they keep threads and exit handlers of their own. */
Status driver_load(Driver *table, Log *log);
/* An NVRTC that can compile for the architecture (90 is compute capability 9.0). One that has its cuBLAS is preferred,
 * and then the newest major version up to `newest`. */
Status nvrtc_load(Nvrtc *table, int newest, int architecture, Log *log);
/* The cuBLAS of the same CUDA, and so for the same cards. With a NULL `table`, only finds out that it is there, since
 * loading it takes longer than most solves. */
Status blas_load(Blas *table, const Nvrtc *nvrtc, Log *log);

Status driver_check(const Driver *driver, int result, const char *call, Log *log);
#define CU(driver, log, name, ...) driver_check(driver, (driver)->name(__VA_ARGS__), #name, log)

#endif
