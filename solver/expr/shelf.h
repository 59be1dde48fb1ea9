/* Grids and costly tables that keep coming out the same, as in the runs of a sweep. Each is known by all that went into
 * it, and stays until the shelf is closed. Threads may share a shelf, and take no lock to read it. */
#ifndef BELLMAN_SHELF_H
#define BELLMAN_SHELF_H

#include "solver/base/arena.h"
#include "solver/base/hash.h"
#include "solver/expr/extremes.h"

#include <pthread.h>

enum { SHELF_PLACES = 2048, SHELF_BYTES = 32 << 20, SHORTEST_SHELVED = 128, LONGEST_SHELVED = 1 << 14 };

/* What is known of some values on a shelf. It lies just before them. */
typedef struct {
    _Alignas(ARENA_ALIGNMENT) const double *values;
    int64_t count;
    Hash hash; /* by hash_bytes */
    Extremes extremes;
} ShelfLabel;

/* It starts as zeros, but for the mutex. */
typedef struct Shelf {
    pthread_mutex_t mutex;
    Arena arena;
    char *_Atomic board; /* on which all of them lie */
    size_t used;
    struct ShelfPlace *_Atomic place;
} Shelf;

static inline bool shelf_takes(double count) { return count >= SHORTEST_SHELVED && count <= LONGEST_SHELVED; }
/* NULL if it is not there. */
const double *shelf_find(const Shelf *shelf, Hash key);
/* Keeps a copy if the same has been offered before, and there is room. */
void shelf_offer(Shelf *shelf, Hash key, const double *values, int64_t count);
/* NULL unless the values are the whole of something on the shelf. */
const ShelfLabel *shelf_label(const Shelf *shelf, const double *values, int64_t count);
void shelf_close(Shelf *shelf);

#endif
