#include "solver/base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };
enum { CACHED_BYTES = 900 }; /* malloc has blocks up to this size at hand, and calloc does not look there */
enum { SHARED_BYTES = 2048 };
#ifdef __SANITIZE_ADDRESS__ /* which must see where each block ends */
enum { KEEPS_APART = true };
#else
enum { KEEPS_APART = false };
#endif

typedef struct ArenaBlock {
    struct ArenaBlock *previous;
    size_t mapped; /* 0 for a block from the heap */
} ArenaBlock;

static char *align_up(char *address, size_t alignment) { return address + (-(uintptr_t)address & (alignment - 1)); }

/* Huge pages spare the solver's arrays most of their page faults and TLB misses. */
static void *map_block(Arena *arena, size_t bytes) {
    size_t mapped = bytes + 2 * (size_t)HUGE_PAGE;
    ArenaBlock *block = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    *block = (ArenaBlock){arena->last, mapped};
    arena->last = block;
    char *data = align_up((char *)(block + 1), HUGE_PAGE);
#ifdef MADV_HUGEPAGE
    madvise(data, mapped - (size_t)(data - (char *)block), MADV_HUGEPAGE);
#endif
    return data;
}

static void *heap_block(Arena *arena, size_t bytes, bool zeroed) {
    bool clears = zeroed && bytes <= CACHED_BYTES;
    ArenaBlock *block = zeroed && !clears ? calloc(1, sizeof(ArenaBlock) + ARENA_ALIGNMENT + bytes)
                                          : malloc(sizeof(ArenaBlock) + ARENA_ALIGNMENT + bytes);
    if (!block)
        return NULL;
    *block = (ArenaBlock){arena->last, 0};
    arena->last = block;
    return memset(align_up((char *)(block + 1), ARENA_ALIGNMENT), 0, clears ? bytes : 0);
}

static void *take(char **room, size_t *left, size_t whole, size_t zeros) {
    *room += whole, *left -= whole;
    return memset(*room - whole, 0, zeros);
}

/* Short blocks share one, which is itself short in a new arena. */
static void *share_block(Arena *arena, size_t whole, size_t zeros) {
    if (!arena->crumbs || whole > arena->crumb_bytes) {
        const size_t bytes = arena->crumbs || whole > CACHED_BYTES ? SHARED_BYTES : CACHED_BYTES;
        arena->crumbs = heap_block(arena, bytes, false);
        arena->crumb_bytes = bytes;
    }
    return arena->crumbs ? take(&arena->crumbs, &arena->crumb_bytes, whole, zeros) : NULL;
}

static void *allocate(Arena *arena, int64_t count, size_t size, bool zeroed) {
    size_t bytes;
    if (count < 0 || __builtin_mul_overflow((size_t)count, size, &bytes) || bytes > SIZE_MAX / 2)
        return NULL;
    const size_t whole = (bytes + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT, zeros = zeroed ? bytes : 0;
    if (!KEEPS_APART && bytes <= CACHED_BYTES)
        return share_block(arena, whole ? whole : ARENA_ALIGNMENT, zeros);
    if (!KEEPS_APART && whole <= arena->left)
        return take(&arena->lent, &arena->left, whole, zeros);
    return bytes >= HUGE_PAGE / 2 ? map_block(arena, bytes) : heap_block(arena, bytes, zeroed);
}

void *arena_alloc(Arena *arena, int64_t count, size_t size) { return allocate(arena, count, size, true); }

void *arena_room(Arena *arena, int64_t count, size_t size) {
#ifdef __SANITIZE_ADDRESS__ /* so that a number that is read too soon shows, as NaN or -1 */
    void *room = allocate(arena, count, size, false);
    return room ? memset(room, 0xff, (size_t)count * size) : NULL;
#else
    return allocate(arena, count, size, false);
#endif
}

/* A page at a time, since the process can map nothing meanwhile. */
void arena_populate(void *memory, size_t bytes) {
#ifdef MADV_POPULATE_WRITE
    for (size_t done = 0; done < bytes && bytes >= HUGE_PAGE / 2; done += HUGE_PAGE)
        madvise((char *)memory + done, bytes - done < HUGE_PAGE ? bytes - done : HUGE_PAGE, MADV_POPULATE_WRITE);
#else
    (void)memory, (void)bytes;
#endif
}

char *arena_copy(Arena *arena, const char *bytes, size_t length) {
    char *copy = arena_alloc(arena, (int64_t)length + 1, 1);
    return copy ? memcpy(copy, bytes, length) : NULL;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    char *copy = text.failed ? NULL : arena_copy(arena, text_string(&text), text.length);
    text_free(&text);
    return copy;
}

void arena_free(Arena *arena) {
    arena->crumbs = NULL;
    while (arena->last) {
        ArenaBlock *block = arena->last;
        arena->last = block->previous;
        if (block->mapped)
            munmap(block, block->mapped);
        else
            free(block);
    }
}
