/* From a Program to machine code for one card. */
#ifndef BELLMAN_COMPILE_H
#define BELLMAN_COMPILE_H

#include "gpu/driver.h"
#include "gpu/kernels/launch.h"
#include "solver/expr/program.h"

/* Those of kernels/launch.h. A search may be that for controls, or a solo. */
typedef enum { KERNEL_DELIVER, KERNEL_RUNNER, KERNEL_BARE, KERNEL_CLIMBER, KERNEL_SEARCH } Kernel;

/* The macros of these names. Compiling for one kind of workspace is several times quicker than for all, and leaves each
 * operation more registers. */
typedef struct {
    int32_t kernel, single, links, product, looks_ahead, controls, forecasts, prices, solo, one_axis;
} Variant;

typedef struct {
    Kernel kernel;
    const Workspace *work; /* NULL for KERNEL_DELIVER */
    const Program *reward; /* NULL unless the kernel holds one */
} Recipe;

Variant variant_of(Recipe recipe);

/* The file reward.cuh that kernels/model.cuh includes. It holds no number that a parameter could change. */
void print_reward(const Program *program, const Workspace *work, Text *source);

/* Gives a CUBIN for compute capability `architecture`, and needs no card. It comes from the cache on disk where it can;
 * `compiled` says whether it did not. */
Status compile_kernel(const Nvrtc *compiler, Recipe recipe, int architecture, bool use_cache, Arena *arena,
                      const void **cubin, bool *compiled, Log *log);

#endif
