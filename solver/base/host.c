#include "solver/base/host.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 8192 };

double host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool read_small_file(const char *folder, const char *name, char text[PAGE]) {
    char path[PAGE + 64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, PAGE - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* The number that follows `key` in a file of the kernel's, or `otherwise`. */
static double number_in(const char *folder, const char *name, const char *key, double otherwise) {
    char text[PAGE], *end;
    const char *at = read_small_file(folder, name, text) ? strstr(text, key) : NULL;
    if (!at)
        return otherwise;
    at += strlen(key);
    double number = strtod(at, &end);
    return end == at || number < 0 ? otherwise : number;
}

/* The least `limit` over the process's cgroup and its ancestors. `marker` picks the line of /proc/self/cgroup. */
static double least_over_cgroups(const char *mount, const char *marker, double (*limit)(const char *)) {
    char text[PAGE], folder[PAGE];
    const char *at = read_small_file("/proc/self", "cgroup", text) ? strstr(text, marker) : NULL;
    if (!at)
        return INFINITY;
    at += strlen(marker);
    snprintf(folder, sizeof folder, "%s%.*s", mount, (int)strcspn(at, "\n"), at);
    double least = limit(folder);
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
        *slash = '\0';
        least = fmin(least, limit(folder));
    }
    return least;
}

/* The page cache counts as used, but the kernel gives it up on demand. */
static double memory_left_v2(const char *folder) {
    double limit = number_in(folder, "memory.max", "", INFINITY);
    return isinf(limit) ? limit : limit - number_in(folder, "memory.stat", "anon ", 0);
}

static double memory_left_v1(const char *folder) {
    return number_in(folder, "memory.limit_in_bytes", "", INFINITY) - number_in(folder, "memory.stat", "total_rss ", 0);
}

static double cores_v2(const char *folder) {
    return number_in(folder, "cpu.max", "", INFINITY) / number_in(folder, "cpu.max", " ", 1);
}

static double cores_v1(const char *folder) {
    return number_in(folder, "cpu.cfs_quota_us", "", INFINITY) / number_in(folder, "cpu.cfs_period_us", "", 1);
}

int host_cores(void) {
    cpu_set_t allowed;
    double cores = sched_getaffinity(0, sizeof allowed, &allowed) ? (double)sysconf(_SC_NPROCESSORS_ONLN)
                                                                  : (double)CPU_COUNT(&allowed);
    cores = fmin(cores, least_over_cgroups("/sys/fs/cgroup", "0::", cores_v2));
    cores = fmin(cores, least_over_cgroups("/sys/fs/cgroup/cpu", ":cpu,cpuacct:", cores_v1));
    return (int)fmax(1, ceil(cores));
}

static double left_under(int resource, const char *usage) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - 1024 * number_in("/proc/self", "status", usage, 0);
}

double host_available_bytes(void) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double bytes = 1024 * number_in("/proc", "meminfo", "MemAvailable:", installed / 1024);
    bytes = fmin(bytes, least_over_cgroups("/sys/fs/cgroup", "0::", memory_left_v2));
    bytes = fmin(bytes, least_over_cgroups("/sys/fs/cgroup/memory", ":memory:", memory_left_v1));
    bytes = fmin(bytes, fmin(left_under(RLIMIT_AS, "VmSize:"), left_under(RLIMIT_DATA, "VmData:")));
    return fmax(bytes, 0);
}

Status refuse_size(double needed, double available, const char *what, const char *memory, Log *log) {
    return FAIL(log, MACHINE_FAULT, "%s needs %.0f bytes (%s) of %s, and %.0f bytes (%s) are available", what, needed,
                word_bytes(needed).s, memory, available, word_bytes(available).s);
}

Status host_require(double bytes, const char *what, Log *log) {
    if (bytes < 16e6) /* asking costs more than a small model's whole solution */
        return OK;
    double available = host_available_bytes();
    return bytes <= available ? OK : refuse_size(bytes, available, what, "memory", log);
}
