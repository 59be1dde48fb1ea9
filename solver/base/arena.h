/* Allocations that are freed together, so that an early return leaks nothing. */
#ifndef BELLMAN_ARENA_H
#define BELLMAN_ARENA_H

#include "solver/base/log.h"

#include <stdint.h>

typedef struct {
    struct ArenaBlock *last;
} Arena;

/* Zeroed and aligned for any vector unit, or NULL. */
void *arena_alloc(Arena *arena, int64_t count, size_t size);
char *arena_copy(Arena *arena, const char *bytes, size_t length);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
void arena_free(Arena *arena);

/* Points `pointer` at `count` new items, or returns from the calling function. */
#define NEW(arena, pointer, count, log)                                                                                \
    do {                                                                                                               \
        (pointer) = arena_alloc(arena, (int64_t)(count), sizeof *(pointer));                                           \
        if (!(pointer))                                                                                                \
            return OUT_OF_MEMORY(log);                                                                                 \
    } while (0)

#endif
