/* The CUDA back end. It loads the driver, NVRTC and cuBLAS on demand, so it builds and starts without any of them. */
#ifndef BELLMAN_GPU_H
#define BELLMAN_GPU_H

#include "solver/backend.h"
#include "solver/base/hash.h"

/* One card, with its compiled kernels and its cache of arrays. Any number of threads may use it. */
typedef struct Gpu Gpu;

typedef struct {
    int64_t upload_bytes; /* of arrays; the arguments of kernels are not counted */
    int64_t compiles;     /* of a model's reward, by NVRTC; one found on disk is not counted */
    int64_t peak_bytes;   /* of device memory allocated */
    double setup_seconds; /* compiling and loading */
} GpuCounters;

int gpu_count(void); /* 0 if the driver does not start */
/* BAD_INPUT says that there are cards but no such one, and MACHINE_FAULT why it cannot be used. */
Status gpu_open(Gpu **out, int ordinal, Log *log);
void gpu_close(Gpu *gpu);

const char *gpu_name(const Gpu *gpu);
Status gpu_free_bytes(Gpu *gpu, double *bytes, Log *log);
GpuCounters gpu_counters(Gpu *gpu);
/* A line for each card, or the reason that there is none. */
void gpu_describe(Text *text);

/* Whether the cache on disk holds a model's kernels can be told only with the card open, which takes long. So it also
 * notes each structure that has been solved, as a guide. */
void gpu_note_structure(Hash structure);
bool gpu_has_seen(Hash structure);

Status gpu_create(Backend **backend, Gpu *gpu, Pool *pool, Log *log);

/* Calls `body` `members` times on this thread, each with a back end of its own, in so many batches. The calls take
 * turns: each runs until it has a script to run, and then a batch's scripts share their launches. A back end's log is
 * the body's to set. */
enum { MOST_BATCHES = 4 };
typedef void BatchBody(void *context, Backend *backend);
Status gpu_batch(Gpu *gpu, int members, int batches, BatchBody *body, void *context, Log *log);
/* Before so many batches, of all threads; and after the last time. Their memory is kept in between. They are `lasting`
 * if each member will have several runs. */
void gpu_expect_batches(Gpu *gpu, int batches, bool lasting);
void gpu_end_batches(Gpu *gpu);
/* How many models of this many states keep the card busy. Fewer do if each takes only a few long rounds. */
int gpu_batch_size(const Gpu *gpu, double states, bool long_rounds);

#endif
