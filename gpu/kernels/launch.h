/* What the host hands to every kernel, and what it reads back. Compiled as C and as CUDA. */
#ifndef BELLMAN_LAUNCH_H
#define BELLMAN_LAUNCH_H

#include "solver/kernel/job.h"

enum { THREADS = 512, TILE_BYTES = 40960, NARROWEST_TILE = 8, INLINE_WORDS = 16, FEW_NODES = 8 };

/* The first six run a whole operator. The others go between calls of cuBLAS. */
typedef enum {
    PREPARE,
    SWEEP,
    SEARCH,
    MEASURE,
    FINISH,
    MASSES,
    GATHER_VALUES,
    SETTLE_VALUES,
    GATHER_MASSES,
    KERNELS
} Kernel;

typedef struct {
    Job job;
    uint64_t word[INLINE_WORDS]; /* the reward's constants, then the addresses of its tables */
    const uint64_t *more_words;  /* all of them instead, if they do not fit */
    const void *from, *product;  /* for the kernels around cuBLAS */
    void *to;
    int32_t blocks[KERNELS]; /* how many blocks each kernel may put on this job; 0 leaves it out */
} Order;

/* Starts as zeros. Tallies are kept as keys that order as their doubles do, so an atomic maximum joins them. */
typedef struct {
    uint64_t key[TALLIES];
    double sum[MOST_VECTORS + 1];
    uint32_t arrivals[KERNELS];
} Reply;

SHARED bool has_few_nodes(const Level *level) { return level->shocks == 1 && level->nz <= FEW_NODES; }

/* How many columns of the states fit a block's shared memory, all shock rows deep. */
SHARED int32_t tile_capacity(const Level *level, int32_t item_bytes) {
    return TILE_BYTES / item_bytes / (level->shocks > 1 ? 2 : 1) / level->nz;
}

#endif
