/* Costly tables that keep coming out the same, as in the runs of a sweep. Each is known by all that went into it, and
 * stays until the shelf is closed. Threads may share a shelf, and take no lock to read it. */
#ifndef BELLMAN_SHELF_H
#define BELLMAN_SHELF_H

#include "solver/base/arena.h"
#include "solver/base/hash.h"

#include <pthread.h>

enum { SHELF_PLACES = 2048, SHELF_BYTES = 32 << 20 };

/* It starts as zeros, but for the mutex. */
typedef struct {
    pthread_mutex_t mutex;
    Arena arena;
    size_t bytes;
    struct ShelfPlace *_Atomic place;
} Shelf;

/* NULL if it is not there. */
const double *shelf_find(const Shelf *shelf, Hash key);
/* Keeps a copy if the same has been offered before, and there is room. */
void shelf_offer(Shelf *shelf, Hash key, const double *values, int64_t count);
void shelf_close(Shelf *shelf);

#endif
