/* For LD_PRELOAD: another machine, as far as bellman's own code can tell. Its /proc and /sys are those under SHIM_ROOT.
 * SHIM_BINDINGS has a hexadecimal mask of cores for each MPI rank. With SHIM_THREADS, each new thread prints its rank.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* MPI and its launcher must go on seeing the real machine. */
static bool is_ours(const void *code) {
    Dl_info about;
    return dladdr(code, &about) && strstr(basename(about.dli_fname), "bellman");
}
#define CALLER_IS_OURS is_ours(__builtin_return_address(0))

static long rank(void) {
    const char *text = getenv("OMPI_COMM_WORLD_RANK");
    return text ? strtol(text, NULL, 10) : 0;
}

int open(const char *file, int oflag, ...) {
    va_list more;
    va_start(more, oflag);
    int mode = oflag & O_CREAT || (oflag & O_TMPFILE) == O_TMPFILE ? va_arg(more, int) : 0;
    va_end(more);
    char moved[PATH_MAX];
    const char *root = getenv("SHIM_ROOT");
    if (root && (!strncmp(file, "/proc/", 6) || !strncmp(file, "/sys/", 5)) && CALLER_IS_OURS) {
        snprintf(moved, sizeof moved, "%s%s", root, file);
        file = moved;
    }
    return (int)syscall(SYS_openat, AT_FDCWD, file, oflag, mode);
}

int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset) {
    int (*next)(pid_t, size_t, cpu_set_t *) = dlsym(RTLD_NEXT, "sched_getaffinity");
    char *masks = getenv("SHIM_BINDINGS");
    if (!masks || !CALLER_IS_OURS)
        return next(pid, cpusetsize, cpuset);
    unsigned long mask = 0;
    for (long i = 0; i <= rank(); i++)
        mask = strtoul(masks, &masks, 16);
    memcpy(memset(cpuset, 0, cpusetsize), &mask, sizeof mask);
    return 0;
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *), void *arg) {
    int (*next)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *) = dlsym(RTLD_NEXT, "pthread_create");
    if (getenv("SHIM_THREADS") && CALLER_IS_OURS)
        fprintf(stderr, "a thread of rank %ld\n", rank());
    return next(newthread, attr, start_routine, arg);
}
