/* Arrays that kernels read are sent once and then found by their contents. Kernels write only to a back end's own
 * stores, which never come from here. Past the budget, the least recently used array that no one holds is dropped. */
#ifndef BELLMAN_CACHE_H
#define BELLMAN_CACHE_H

#include "gpu/staging.h"

/* Whoever has the pool is the only one at work, and so need not wait for the array to arrive. */
Status cache_acquire(Staging *staging, Pool *pool, const void *array, size_t bytes, Cached **found, Log *log);
void cache_release(Gpu *gpu, Cached *entry);

#endif
