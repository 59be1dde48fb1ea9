/* What the threads that use one card share. */
#ifndef BELLMAN_DEVICE_H
#define BELLMAN_DEVICE_H

#include "gpu/compile.h"
#include "gpu/depot.h"
#include "gpu/gpu.h"
#include "gpu/relief.h"
#include "solver/base/hash.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    int threads;  /* of a block */
    int resident; /* blocks that the card runs at once */
} Occupancy;

typedef struct Module {
    struct Module *next;
    Hash key;
    Kernel kernel;
    void *handle, *function;
    Occupancy alone, shared; /* the latter: of a team on a card that others use */
} Module;

/* An array on the card that kernels only read, known by its contents. */
typedef struct Cached {
    struct Cached *next; /* less recently used */
    Hash key;
    size_t bytes;
    void *memory;
    atomic_int users; /* it rises only under the mutex */
} Cached;

struct Gpu {
    Driver driver;
    Nvrtc compiler;
    Blas blas;
    void *context;
    int device, architecture, processors;
    int room; /* bytes of shared memory that run_script may have beyond its own */
    char name[128];
    atomic_llong upload_bytes, held_bytes, peak_bytes;
    atomic_int members; /* of all batches */
    int batches;        /* that are expected */
    bool lasting;       /* each of their members will have several runs */
    Depot on_card, pinned;
    Relief relief;
    pthread_mutex_t module_mutex; /* also for loading cuBLAS, and what follows */
    Module *_Atomic modules;      /* it only grows, at its head, so that reading takes no lock */
    struct Build *builds;         /* under way */
    pthread_cond_t built;
    int64_t compiles;
    int builders;
    double setup_seconds, building_since;
    pthread_mutex_t cache_mutex;
    Cached *cache;
    double cached_bytes, cache_budget;
    int cached_arrays;
};

#define GPU(gpu, log, ...) CU(&(gpu)->driver, log, __VA_ARGS__)

/* The card must be made current on a thread before any other call from it. */
Status device_enter(Gpu *gpu, Log *log);
Status device_allocate(Gpu *gpu, size_t bytes, void **memory, Log *log);
Status device_free(Gpu *gpu, void *memory, size_t bytes, Log *log);
/* That of a batch is the depot's, and is not to be freed. */
Status device_pin(Gpu *gpu, bool batched, size_t bytes, void **memory, Log *log);
void device_free_pinned(Gpu *gpu, void *memory);
/* The driver takes a copy of pageable memory before it returns, but only this stream is sure to see it arrive. */
Status device_upload(Gpu *gpu, void *stream, void *memory, const void *host, size_t bytes, Log *log);

/* How a member of a batch lets the others go on. It hands each request to `submit`, which returns once that has run or,
 * if it is NULL, once the post is delivered. */
struct Request;
typedef Status Submit(void *context, struct Request *request, Log *log);
typedef struct {
    Submit *submit; /* may be NULL */
    void *context;
} Pause;

/* Finds some kernels, and compiles those that are lacking side by side. NVRTC parses one at a time, so the longest
 * should come first. A member pauses after starting each, so that those which the others want are compiled at the same
 * time. */
enum { MOST_RECIPES = 4 };
Status device_modules(Gpu *gpu, const Recipe *recipe, int count, Pause pause, const Module **found, Log *log);

#endif
