#include "solver/base/host.h"

#include "solver/base/cgroup.h"
#include "solver/base/sysfile.h"

#include <math.h>
#include <sched.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

double host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int host_cores(void) {
    cpu_set_t allowed;
    double cores = sched_getaffinity(0, sizeof allowed, &allowed) ? (double)sysconf(_SC_NPROCESSORS_ONLN)
                                                                  : (double)CPU_COUNT(&allowed);
    return (int)fmax(1, ceil(fmin(cores, cgroup_cores())));
}

static double left_under(int resource, const char *usage) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - 1024 * sysfile_number("/proc/self", "status", usage, 0);
}

double host_common_bytes(void) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double bytes = 1024 * sysfile_number("/proc", "meminfo", "MemAvailable:", installed / 1024);
    return fmax(fmin(bytes, cgroup_available_bytes()), 0);
}

double host_available_bytes(void) {
    double own = fmin(left_under(RLIMIT_AS, "VmSize:"), left_under(RLIMIT_DATA, "VmData:"));
    return fmax(fmin(host_common_bytes(), own), 0);
}

Status refuse_size(double needed, double available, const char *what, const char *memory, Log *log) {
    return FAIL(log, MACHINE_FAULT, "%s needs %.0f bytes (%s) of %s, and %.0f bytes (%s) are available", what, needed,
                word_bytes(needed).s, memory, available, word_bytes(available).s);
}

bool host_can_spare(double bytes) { return bytes < 64e6 || bytes < host_available_bytes() / 2; }

Status host_require(double bytes, const char *what, Log *log) {
    if (bytes < 16e6) /* asking costs more than a small model's whole solution */
        return OK;
    double available = host_available_bytes();
    return bytes <= available ? OK : refuse_size(bytes, available, what, "memory", log);
}
