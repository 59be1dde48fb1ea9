#include "gpu/device.h"

#include <stdlib.h>

enum { ALIGNMENT = 256, LARGEST_SLAB = 256 << 20 };

typedef struct Slab {
    struct Slab *previous;
    char *memory;
    size_t bytes, used;
} Slab;

static Status add_slab(Gpu *gpu, Depot *depot, size_t bytes, Log *log) {
    Slab *slab = malloc(sizeof *slab);
    if (!slab)
        return OUT_OF_MEMORY(log);
    *slab = (Slab){depot->slab, .bytes = bytes};
    Status status = depot->pinned ? GPU(gpu, log, cuMemAllocHost, (void **)&slab->memory, bytes)
                                  : device_allocate(gpu, bytes, (void **)&slab->memory, log);
    if (status == OK)
        depot->slab = slab;
    else
        free(slab);
    return status;
}

static Status carve(Gpu *gpu, Depot *depot, size_t bytes, int alike, void **memory, Log *log) {
    Slab *slab = depot->slab;
    while (slab && slab->used + bytes > slab->bytes)
        slab = slab->previous;
    if (!slab) {
        TRY(add_slab(gpu, depot, bytes * (size_t)least(alike, LARGEST_SLAB / (int64_t)bytes + 1), log));
        slab = depot->slab;
    }
    *memory = slab->memory + slab->used;
    slab->used += bytes;
    return OK;
}

Status depot_carve(Gpu *gpu, Depot *depot, size_t bytes, int alike, void **memory, Log *log) {
    pthread_mutex_lock(&depot->mutex);
    Status status = carve(gpu, depot, (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT, alike, memory, log);
    pthread_mutex_unlock(&depot->mutex);
    return status;
}

void depot_rewind(Depot *depot) {
    for (Slab *slab = depot->slab; slab; slab = slab->previous)
        slab->used = 0;
}

/* As in gpu_close, faults here are of no consequence. */
void depot_empty(Gpu *gpu, Depot *depot) {
    Log ignored = {0};
    for (Slab *slab; (slab = depot->slab); free(slab)) {
        depot->slab = slab->previous;
        if (depot->pinned)
            device_free_pinned(gpu, slab->memory);
        else
            device_free(gpu, slab->memory, slab->bytes, &ignored);
    }
    log_free(&ignored);
}
