/* For LD_PRELOAD: allocation number SHIM_FAIL fails, and so do the SHIM_MORE after it. At exit the number of
 * allocations goes to the file SHIM_COUNT. */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc's own entry points, since dlsym would allocate. */
void *next_malloc(size_t size) __asm__("__libc_malloc");
void *next_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *next_realloc(void *old, size_t size) __asm__("__libc_realloc");
void *next_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static atomic_long calls;
static long first, more;

static long setting(const char *name) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 0;
}

__attribute__((constructor)) static void start(void) {
    first = setting("SHIM_FAIL");
    more = setting("SHIM_MORE");
    calls = 0;
}

__attribute__((destructor)) static void finish(void) {
    long count = calls;
    const char *path = getenv("SHIM_COUNT");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (file) {
        fprintf(file, "%ld\n", count);
        fclose(file);
    }
}

static bool fails(void) {
    long call = ++calls;
    bool chosen = first && call >= first && call <= first + more;
    if (chosen)
        errno = ENOMEM;
    return chosen;
}

void *malloc(size_t size) { return fails() ? NULL : next_malloc(size); }
void *calloc(size_t nmemb, size_t size) { return fails() ? NULL : next_calloc(nmemb, size); }
void *realloc(void *ptr, size_t size) { return fails() ? NULL : next_realloc(ptr, size); }
void *aligned_alloc(size_t alignment, size_t size) { return fails() ? NULL : next_memalign(alignment, size); }

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel returns addresses as integers
    return fails() ? MAP_FAILED : (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}
