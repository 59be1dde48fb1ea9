/* Allocations that are freed together, so that an early return leaks nothing. */
#ifndef BELLMAN_ARENA_H
#define BELLMAN_ARENA_H

#include "solver/base/log.h"

#include <stdint.h>

enum { ARENA_ALIGNMENT = 64 };

typedef struct {
    struct ArenaBlock *last;
    char *lent; /* aligned memory that is not its own, which long blocks take while it lasts */
    size_t left;
    char *crumbs; /* what is left of a block that short ones share */
    size_t crumb_bytes;
} Arena;

/* Zeroed and aligned for any vector unit, or NULL. */
void *arena_alloc(Arena *arena, int64_t count, size_t size);
void *arena_room(Arena *arena, int64_t count, size_t size); /* not zeroed */
char *arena_copy(Arena *arena, const char *bytes, size_t length);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* An errand for a pool: has the system find the pages of a large new block. It does no harm if that has been freed. */
void arena_populate(void *memory, size_t bytes);
void arena_free(Arena *arena);

/* Each points `pointer` at `count` new items, or returns from the calling function. */
#define NEW(arena, pointer, count, log) ALLOCATE(arena_alloc, arena, pointer, count, log)
#define NEW_ROOM(arena, pointer, count, log) ALLOCATE(arena_room, arena, pointer, count, log)
#define ALLOCATE(function, arena, pointer, count, log)                                                                 \
    do {                                                                                                               \
        (pointer) = function(arena, (int64_t)(count), sizeof *(pointer));                                              \
        if (!(pointer))                                                                                                \
            return OUT_OF_MEMORY(log);                                                                                 \
    } while (0)

#endif
