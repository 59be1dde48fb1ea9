#include "solver/expr/shelf.h"

#include <string.h>

/* The key is the last one offered, and stays as it is once there are values. */
typedef struct ShelfPlace {
    Hash key;
    const double *_Atomic values;
} ShelfPlace;

const double *shelf_find(const Shelf *shelf, Hash key) {
    const ShelfPlace *place = shelf->place;
    const double *values = place ? place[key.low % SHELF_PLACES].values : NULL;
    return values && hash_equal(place[key.low % SHELF_PLACES].key, key) ? values : NULL;
}

static void take_offer(Shelf *shelf, ShelfPlace *place, Hash key, const double *values, size_t bytes) {
    if (!hash_equal(place->key, key)) {
        place->key = key;
        return;
    }
    void *copy = shelf->bytes + bytes <= SHELF_BYTES ? arena_room(&shelf->arena, (int64_t)bytes, 1) : NULL;
    if (!copy)
        return;
    shelf->bytes += bytes;
    place->values = memcpy(copy, values, bytes);
}

void shelf_offer(Shelf *shelf, Hash key, const double *values, int64_t count) {
    pthread_mutex_lock(&shelf->mutex);
    if (!shelf->place)
        shelf->place = arena_alloc(&shelf->arena, SHELF_PLACES, sizeof(ShelfPlace));
    if (shelf->place && !shelf->place[key.low % SHELF_PLACES].values)
        take_offer(shelf, &shelf->place[key.low % SHELF_PLACES], key, values, (size_t)count * sizeof *values);
    pthread_mutex_unlock(&shelf->mutex);
}

void shelf_close(Shelf *shelf) { arena_free(&shelf->arena); }
