/* Arrays that kernels read are sent once and then found by their contents. Kernels write only to a back end's own
 * stores, which never come from here. Past the budget, the least recently used array that no one holds is dropped. */
#ifndef BELLMAN_CACHE_H
#define BELLMAN_CACHE_H

#include "gpu/staging.h"

enum { HOARD_PLACES = 64, LARGEST_HOARDED = 64 << 10 };

/* It has its own copy of the key, since other threads write to the entry under the lock. */
typedef struct {
    Hash key;
    Cached *entry;
    const void *memory;
    atomic_int users;
} Hoarded;

/* Small arrays that a batch holds on to, so that its members find them without the cache's lock. It starts as zeros. */
typedef struct {
    Hoarded place[HOARD_PLACES];
} Hoard;

/* Give it back by taking one from its users. */
typedef struct {
    const void *memory;
    atomic_int *users;
} Loan;

/* That of an array that a shelf may hold is its hash there. */
Hash cache_key(Pool *pool, const void *array, size_t bytes);
/* The hoard may be NULL. Whoever has the pool is the only one at work, and so need not wait for the array to arrive. */
Status cache_borrow(Hoard *hoard, Staging *staging, Pool *pool, Hash key, const void *array, size_t bytes, Loan *loan,
                    Log *log);
void hoard_empty(Hoard *hoard);

#endif
