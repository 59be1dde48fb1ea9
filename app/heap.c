#include "app/app.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { HUGE_PAGE = 2 << 20, RESERVED = 30 << 20 };

/* Faults of small pages are a third of a short run, and glibc would give pages back only to fault on them again. */
void reserve_heap(void) {
#if defined(M_TRIM_THRESHOLD) && !defined(__SANITIZE_ADDRESS__)
    static void *volatile skipped;
    mallopt(M_MMAP_THRESHOLD, RESERVED + HUGE_PAGE);
    mallopt(M_TRIM_THRESHOLD, 2 * RESERVED);
    char *heap = malloc(RESERVED);
    if (heap) {
        size_t before = -(uintptr_t)heap % HUGE_PAGE;
        madvise(heap + before, RESERVED - before, MADV_HUGEPAGE);
        free(heap);
        skipped = malloc(before);
        (void)skipped;
    }
    mallopt(M_MMAP_THRESHOLD, HUGE_PAGE);
    /* Each thread's heap would grow a page at a time, under one lock. But untouched pages count against a ulimit. */
    struct rlimit data = {0}, space = {0};
    getrlimit(RLIMIT_DATA, &data), getrlimit(RLIMIT_AS, &space);
    if (data.rlim_cur == RLIM_INFINITY && space.rlim_cur == RLIM_INFINITY)
        mallopt(M_TOP_PAD, RESERVED);
#endif
}
