#include "gpu/device.h"

#include "solver/base/host.h"

#include <stdlib.h>
#include <string.h>

enum {
    PROCESSOR_COUNT = 16,
    CAPABILITY_MAJOR = 75,
    CAPABILITY_MINOR = 76,
    COOPERATIVE_LAUNCH = 95,
    MOST_SHARED_MEMORY = 97
}; /* attributes of a card */
static const double CACHE_SHARE = 1.0 / 16;

static Status identify(Gpu *gpu, int ordinal, Log *log) {
    int count, major, minor, cooperative;
    TRY(GPU(gpu, log, cuDeviceGetCount, &count));
    if (ordinal >= count)
        return FAIL(log, BAD_INPUT, "--gpu %d: there is no such card; they count from 0, and the driver finds %d%s",
                    ordinal, count, getenv("CUDA_VISIBLE_DEVICES") ? " within CUDA_VISIBLE_DEVICES" : "");
    TRY(GPU(gpu, log, cuDeviceGet, &gpu->device, ordinal));
    TRY(GPU(gpu, log, cuDeviceGetName, gpu->name, (int)sizeof gpu->name - 1, gpu->device));
    TRY(GPU(gpu, log, cuDeviceGetAttribute, &gpu->processors, PROCESSOR_COUNT, gpu->device));
    TRY(GPU(gpu, log, cuDeviceGetAttribute, &major, CAPABILITY_MAJOR, gpu->device));
    TRY(GPU(gpu, log, cuDeviceGetAttribute, &minor, CAPABILITY_MINOR, gpu->device));
    TRY(GPU(gpu, log, cuDeviceGetAttribute, &cooperative, COOPERATIVE_LAUNCH, gpu->device));
    TRY(GPU(gpu, log, cuDeviceGetAttribute, &gpu->room, MOST_SHARED_MEMORY, gpu->device));
    gpu->room -= TILE_BYTES + (int)sizeof(LaunchArguments) + 2048;
    gpu->architecture = 10 * major + minor;
    if (!cooperative)
        return FAIL(log, MACHINE_FAULT, "no GPU can be used: the %s is too old to launch kernels cooperatively",
                    gpu->name);
    TRY(nvrtc_load(&gpu->compiler, gpu->driver.version / 1000, gpu->architecture, log));
    return blas_load(NULL, &gpu->compiler, log);
}

static Status start(Gpu *gpu, int ordinal, Log *log) {
    TRY(driver_load(&gpu->driver, log));
    TRY(identify(gpu, ordinal, log));
    TRY(GPU(gpu, log, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device));
    TRY(gpu_free_bytes(gpu, &gpu->cache_budget, log));
    const char *budget = getenv("BELLMAN_GPU_CACHE_BYTES");
    gpu->cache_budget = budget && *budget ? strtod(budget, NULL) : CACHE_SHARE * gpu->cache_budget;
    return OK;
}

int gpu_count(void) {
    Driver driver = {0};
    Log ignored = {0};
    int count = 0;
    bool counted = driver_load(&driver, &ignored) == OK && CU(&driver, &ignored, cuDeviceGetCount, &count) == OK;
    log_free(&ignored);
    return counted ? count : 0;
}

Status gpu_open(Gpu **out, int ordinal, Log *log) {
    Gpu *gpu = malloc(sizeof *gpu);
    if (gpu)
        *gpu = (Gpu){.module_mutex = BRIEF_MUTEX,
                     .built = PTHREAD_COND_INITIALIZER,
                     .cache_mutex = BRIEF_MUTEX,
                     .batches = 1,
                     .relief = {PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER},
                     .on_card = {.mutex = PTHREAD_MUTEX_INITIALIZER},
                     .pinned = {.mutex = PTHREAD_MUTEX_INITIALIZER, .pinned = true}};
    Status status = gpu ? start(gpu, ordinal, log) : OUT_OF_MEMORY(log);
    if (status != OK)
        gpu_close(gpu);
    *out = status == OK ? gpu : NULL;
    return status;
}

/* A fault while letting go can harm no result, and there is no one left to tell. */
void gpu_close(Gpu *gpu) {
    Log ignored = {0};
    if (gpu && gpu->context) {
        gpu_end_batches(gpu);
        for (Module *module = gpu->modules, *next; module; module = next) {
            next = module->next;
            GPU(gpu, &ignored, cuModuleUnload, module->handle);
            free(module);
        }
        for (Cached *entry = gpu->cache, *next; entry; entry = next) {
            next = entry->next;
            device_free(gpu, entry->memory, entry->bytes, &ignored);
            free(entry);
        }
        GPU(gpu, &ignored, cuDevicePrimaryCtxRelease, gpu->device);
    }
    log_free(&ignored);
    free(gpu);
}

const char *gpu_name(const Gpu *gpu) { return gpu->name; }
Status device_enter(Gpu *gpu, Log *log) { return GPU(gpu, log, cuCtxSetCurrent, gpu->context); }

Status gpu_free_bytes(Gpu *gpu, double *bytes, Log *log) {
    size_t available, total;
    TRY(device_enter(gpu, log));
    TRY(GPU(gpu, log, cuMemGetInfo, &available, &total));
    *bytes = (double)available;
    return OK;
}

GpuCounters gpu_counters(Gpu *gpu) {
    pthread_mutex_lock(&gpu->module_mutex);
    GpuCounters counters = {gpu->upload_bytes, gpu->compiles, gpu->peak_bytes, gpu->setup_seconds};
    pthread_mutex_unlock(&gpu->module_mutex);
    return counters;
}

static Status describe_card(Gpu *gpu, int ordinal, Text *text, Log *log) {
    size_t bytes;
    TRY(identify(gpu, ordinal, log));
    TRY(GPU(gpu, log, cuDeviceTotalMem, &bytes, gpu->device));
    text_printf(
        text,
        "gpu %d  %s: %d multiprocessors, compute capability %d.%d, %s of memory; driver for CUDA %d.%d, NVRTC %d.%d\n",
        ordinal, gpu->name, gpu->processors, gpu->architecture / 10, gpu->architecture % 10,
        word_bytes((double)bytes).s, gpu->driver.version / 1000, gpu->driver.version % 1000 / 10, gpu->compiler.major,
        gpu->compiler.minor);
    return OK;
}

void gpu_describe(Text *text) {
    Gpu gpu = {0};
    Log log = {0};
    int count = 0;
    if (driver_load(&gpu.driver, &log) != OK || GPU(&gpu, &log, cuDeviceGetCount, &count) != OK)
        text_printf(text, "gpu    %s", log_errors(&log));
    for (int ordinal = 0; ordinal < count; ordinal++, log_clear(&log))
        if (describe_card(&gpu, ordinal, text, &log) != OK)
            text_printf(text, "gpu    card %d, %s: %s", ordinal, gpu.name, log_errors(&log));
    log_free(&log);
}

Status device_allocate(Gpu *gpu, size_t bytes, void **memory, Log *log) {
    TRY(GPU(gpu, log, cuMemAlloc, memory, bytes));
    long long held = atomic_fetch_add(&gpu->held_bytes, (long long)bytes) + (long long)bytes,
              peak = atomic_load(&gpu->peak_bytes);
    while (held > peak && !atomic_compare_exchange_weak(&gpu->peak_bytes, &peak, held)) {
    }
    return OK;
}

Status device_free(Gpu *gpu, void *memory, size_t bytes, Log *log) {
    gpu->held_bytes -= memory ? (long long)bytes : 0;
    return memory ? GPU(gpu, log, cuMemFree, memory) : OK;
}

Status device_pin(Gpu *gpu, bool batched, size_t bytes, void **memory, Log *log) {
    return batched ? depot_carve(gpu, &gpu->pinned, bytes, gpu->batches, memory, log)
                   : GPU(gpu, log, cuMemAllocHost, memory, bytes);
}

/* A fault here can harm no result. */
void device_free_pinned(Gpu *gpu, void *memory) {
    if (memory)
        gpu->driver.cuMemFreeHost(memory);
}

Status device_upload(Gpu *gpu, void *stream, void *memory, const void *host, size_t bytes, Log *log) {
    gpu->upload_bytes += (long long)bytes;
    return GPU(gpu, log, cuMemcpyHtoDAsync, memory, host, bytes, stream);
}
