#include "gpu/cache.h"

#include "solver/expr/lattice.h"

#include <stdlib.h>

enum { MOST_ARRAYS = 2048, PIECES = 64, SMALLEST_PIECE = LONGEST_SHELVED * sizeof(double) };

typedef struct {
    const char *bytes;
    int64_t length, each;
    Hash piece[PIECES];
} Hashing;

static void hash_piece(void *context, int64_t task, int worker) {
    Hashing *hashing = context;
    int64_t first = task * hashing->each;
    (void)worker;
    hashing->piece[task] =
        hash_bytes((Hash){0}, hashing->bytes + first, (size_t)least(hashing->each, hashing->length - first));
}

Hash cache_key(Pool *pool, const void *array, size_t bytes) {
    if (bytes <= SMALLEST_PIECE)
        return hash_bytes((Hash){0}, array, bytes);
    Hashing hashing = {array, (int64_t)bytes, (int64_t)bytes / PIECES + SMALLEST_PIECE, {{0}}};
    int64_t pieces = tasks_for(hashing.length, hashing.each);
    pool_for(pool, pieces, hash_piece, &hashing);
    return hash_bytes((Hash){0}, hashing.piece, (size_t)pieces * sizeof(Hash));
}

static Cached *unlink_entry(Gpu *gpu, Cached **link) {
    Cached *entry = *link;
    *link = entry->next;
    gpu->cached_bytes -= (double)entry->bytes;
    gpu->cached_arrays--;
    return entry;
}

/* Freeing waits for the whole card, so a victim of the right size gives its memory to the newcomer instead. */
static Status make_room(Gpu *gpu, size_t bytes, Cached **vacant, Log *log) {
    while (gpu->cached_bytes + (double)bytes > gpu->cache_budget || gpu->cached_arrays >= MOST_ARRAYS) {
        Cached **oldest = NULL;
        for (Cached **link = &gpu->cache; *link; link = &(*link)->next)
            oldest = (*link)->users ? oldest : link;
        if (!oldest)
            break;
        Cached *victim = unlink_entry(gpu, oldest);
        if (victim->bytes == bytes && !*vacant) {
            *vacant = victim;
            continue;
        }
        Status status = device_free(gpu, victim->memory, victim->bytes, log);
        free(victim);
        TRY(status);
    }
    if (*vacant)
        return OK;
    if (!(*vacant = calloc(1, sizeof **vacant)))
        return OUT_OF_MEMORY(log);
    (*vacant)->bytes = bytes;
    return device_allocate(gpu, bytes, &(*vacant)->memory, log);
}

static Status acquire(Staging *staging, Pool *pool, Hash key, const void *array, size_t bytes, Cached **found,
                      Log *log) {
    Gpu *gpu = staging->gpu;
    pthread_mutex_lock(&gpu->cache_mutex);
    Cached **link = &gpu->cache;
    while (*link && !hash_equal((*link)->key, key))
        link = &(*link)->next;
    Cached *entry = *link ? unlink_entry(gpu, link) : NULL;
    Status status = OK;
    if (!entry && (status = make_room(gpu, bytes, &entry, log)) == OK &&
        (status = staging_put(staging, pool, entry->memory, array, bytes, log)) == OK && !pool)
        status = GPU(gpu, log, cuStreamSynchronize, staging->stream);
    if (entry) {
        entry->next = gpu->cache, entry->key = status == OK ? key : (Hash){0};
        entry->users += status == OK;
        gpu->cache = entry;
        gpu->cached_bytes += (double)bytes;
        gpu->cached_arrays++;
    }
    pthread_mutex_unlock(&gpu->cache_mutex);
    *found = entry;
    return status;
}

Status cache_borrow(Hoard *hoard, Staging *staging, Pool *pool, Hash key, const void *array, size_t bytes, Loan *loan,
                    Log *log) {
    Hoarded *place = hoard && bytes <= LARGEST_HOARDED ? &hoard->place[key.low % HOARD_PLACES] : NULL;
    if (!place || !place->entry || !hash_equal(place->key, key)) {
        Cached *entry;
        TRY(acquire(staging, pool, key, array, bytes, &entry, log));
        *loan = (Loan){entry->memory, &entry->users};
        if (!place || place->users)
            return OK;
        if (place->entry)
            place->entry->users--;
        *place = (Hoarded){key, entry, entry->memory, 0};
    }
    place->users++;
    *loan = (Loan){place->memory, &place->users};
    return OK;
}

void hoard_empty(Hoard *hoard) {
    for (Hoarded *place = hoard->place; place < hoard->place + HOARD_PLACES; place++)
        if (place->entry)
            place->entry->users--;
}
