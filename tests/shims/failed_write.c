/* For LD_PRELOAD: once SHIM_BYTES have gone to files whose paths match SHIM_FILES, the disk is full; or, if
 * SHIM_SIGNAL is set, the process gets that signal, once. */
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long written;

static long setting(const char *name) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 0;
}

static bool is_watched(int file) {
    char link[32], path[PATH_MAX] = "";
    const char *pattern = getenv("SHIM_FILES");
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return pattern && readlink(link, path, sizeof path - 1) > 0 && !fnmatch(pattern, path, FNM_NOESCAPE);
}

static bool has_room(int file, size_t length) {
    if (!is_watched(file))
        return true;
    long before = atomic_fetch_add(&written, (long)length), limit = setting("SHIM_BYTES");
    int number = (int)setting("SHIM_SIGNAL");
    if (before + (long)length <= limit)
        return true;
    if (number && before <= limit) {
        raise(number);
        usleep(50000); /* so that the program's next look at the clock has it look for signals too */
    }
    errno = ENOSPC;
    return number;
}

ssize_t write(int fd, const void *buf, size_t n) { return has_room(fd, n) ? syscall(SYS_write, fd, buf, n) : -1; }

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset) {
    return has_room(fd, n) ? syscall(SYS_pwrite64, fd, buf, n, offset) : -1;
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off_t offset) { return pwrite(fd, buf, n, offset); }

/* The C library's own writes cannot be intercepted, so a stream that is out of room is pointed at /dev/full. */
size_t fwrite(const void *ptr, size_t size, size_t n, FILE *s) {
    size_t (*next)(const void *, size_t, size_t, FILE *) = dlsym(RTLD_NEXT, "fwrite");
    FILE *full = has_room(fileno(s), size * n) ? NULL : fopen("/dev/full", "w");
    if (full) {
        dup2(fileno(full), fileno(s));
        fclose(full);
    }
    return next(ptr, size, n, s);
}
