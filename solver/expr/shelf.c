#include "solver/expr/shelf.h"

#include "solver/expr/interpreter.h"

#include <string.h>

enum { PROBES = 4 };

/* The key is the last one offered, and stays as it is once there are values. */
typedef struct ShelfPlace {
    Hash key;
    const double *_Atomic values;
} ShelfPlace;

/* The first place on from the key's own that holds its values or is vacant; or NULL. */
static ShelfPlace *find_place(ShelfPlace *places, Hash key, const double **values) {
    for (uint64_t probe = 0; probe < PROBES && places; probe++) {
        ShelfPlace *place = &places[(key.low + probe) % SHELF_PLACES];
        *values = place->values;
        if (!*values || hash_equal(place->key, key))
            return place;
    }
    *values = NULL;
    return NULL;
}

const double *shelf_find(const Shelf *shelf, Hash key) {
    const double *values;
    find_place(shelf->place, key, &values);
    return values;
}

static void take_offer(Shelf *shelf, ShelfPlace *place, Hash key, const double *values, int64_t count) {
    const size_t bytes = (size_t)count * sizeof *values;
    if (!hash_equal(place->key, key)) {
        place->key = key;
        return;
    }
    if (!shelf->board)
        shelf->board = arena_room(&shelf->arena, SHELF_BYTES, 1);
    if (!shelf->board || shelf->used + sizeof(ShelfLabel) + bytes > SHELF_BYTES)
        return;
    ShelfLabel *label = (ShelfLabel *)(shelf->board + shelf->used);
    *label = (ShelfLabel){memcpy(label + 1, values, bytes), count, hash_bytes((Hash){0}, values, bytes),
                          step_loops()->extremes(values, NULL, (int)count)};
    shelf->used += sizeof *label * (size_t)(1 + tasks_for((int64_t)bytes, sizeof *label));
    place->values = label->values;
}

void shelf_offer(Shelf *shelf, Hash key, const double *values, int64_t count) {
    const double *known;
    pthread_mutex_lock(&shelf->mutex);
    if (!shelf->place)
        shelf->place = arena_alloc(&shelf->arena, SHELF_PLACES, sizeof(ShelfPlace));
    ShelfPlace *place = find_place(shelf->place, key, &known);
    if (place && !known)
        take_offer(shelf, place, key, values, count);
    pthread_mutex_unlock(&shelf->mutex);
}

const ShelfLabel *shelf_label(const Shelf *shelf, const double *values, int64_t count) {
    const char *board = shelf->board;
    const uintptr_t offset = (uintptr_t)values - (uintptr_t)board;
    if (!board || offset >= SHELF_BYTES || offset % sizeof(ShelfLabel))
        return NULL;
    const ShelfLabel *label = (const ShelfLabel *)values - 1;
    return label->values == values && label->count == count ? label : NULL;
}

void shelf_close(Shelf *shelf) { arena_free(&shelf->arena); }
