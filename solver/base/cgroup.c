#include "solver/base/cgroup.h"

#include "solver/base/sysfile.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What one group allows, given its folder. */
typedef double CgroupLimit(const char *folder);

typedef struct {
    const char *controller; /* NULL in version 2, which has one hierarchy for all */
    const char *path;
    CgroupLimit *limit;
} Cgroup;

static bool lists(const char *list, const char *word) {
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(word) && !strncmp(list, word, length))
            return true;
    }
    return false;
}

/* The least over the group and its ancestors. The mount shows the hierarchy from `root` down, as in a container. */
static double least_in_mount(const Cgroup *group, const char *mount, const char *root) {
    size_t hidden = strcmp(root, "/") ? strlen(root) : 0;
    char folder[PATH_MAX];
    if (strncmp(group->path, root, hidden) != 0 || (group->path[hidden] && group->path[hidden] != '/') ||
        snprintf(folder, sizeof folder, "%s%s", mount, group->path + hidden) >= PATH_MAX)
        return INFINITY;
    double least = group->limit(folder);
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
        *slash = '\0';
        least = fmin(least, group->limit(folder));
    }
    return least;
}

/* The next field of mountinfo, where a space is written \040. */
static const char *next_field(char **line) {
    char *field = strsep(line, " "), *out = field;
    if (!field)
        return "";
    for (const char *in = field; *in; in++) {
        bool escape = *in == '\\' && strspn(in + 1, "01234567") >= 3;
        *out++ = escape ? (char)((in[1] - '0') * 64 + (in[2] - '0') * 8 + (in[3] - '0')) : *in;
        in += escape ? 3 : 0;
    }
    *out = '\0';
    return field;
}

/* A line is: ID PARENT DEVICE ROOT MOUNT OPTIONS... - TYPE SOURCE CONTROLLERS */
static double least_in_mounts(const Cgroup *group) {
    Text mounts = sysfile_read("/proc/self", "mountinfo");
    double least = INFINITY;
    for (char *rest = mounts.data, *line; (line = strsep(&rest, "\n"));) {
        for (int skipped = 0; skipped < 3; skipped++)
            next_field(&line);
        const char *root = next_field(&line), *mount = next_field(&line);
        while (line && strcmp(next_field(&line), "-") != 0) {
        }
        const char *type = next_field(&line);
        next_field(&line);
        if (group->controller ? !strcmp(type, "cgroup") && lists(next_field(&line), group->controller)
                              : !strcmp(type, "cgroup2"))
            least = fmin(least, least_in_mount(group, mount, root));
    }
    text_free(&mounts);
    return least;
}

/* A sandbox may show the groups at their usual place without listing that as a mount. */
static double least_in_hierarchy(const Cgroup *group, const char *controllers) {
    char usual[128];
    snprintf(usual, sizeof usual, "/sys/fs/cgroup%s%s", *controllers ? "/" : "", controllers);
    double least = least_in_mounts(group);
    return isinf(least) ? least_in_mount(group, usual, "/") : least;
}

/* A line is ID:CONTROLLERS:PATH, with no controllers in version 2. A machine may use both versions at once. */
static double least_in_groups(const char *controller, CgroupLimit *version_1, CgroupLimit *version_2) {
    Text groups = sysfile_read("/proc/self", "cgroup");
    double least = INFINITY;
    for (char *rest = groups.data, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && !*controllers)
            least = fmin(least, least_in_hierarchy(&(Cgroup){NULL, line, version_2}, controllers));
        else if (line && lists(controllers, controller))
            least = fmin(least, least_in_hierarchy(&(Cgroup){controller, line, version_1}, controllers));
    }
    text_free(&groups);
    return least;
}

static double cores_v1(const char *folder) {
    return sysfile_number(folder, "cpu.cfs_quota_us", "", INFINITY) /
           sysfile_number(folder, "cpu.cfs_period_us", "", 1);
}

/* The file says QUOTA PERIOD, and the quota may be "max". */
static double cores_v2(const char *folder) {
    Text text = sysfile_read(folder, "cpu.max");
    char *end;
    double quota = strtod(text_string(&text), &end), period = strtod(end, NULL);
    text_free(&text);
    return quota > 0 && period > 0 ? quota / period : INFINITY;
}

double cgroup_cores(void) { return least_in_groups("cpu", cores_v1, cores_v2); }

/* The kernel gives up the page cache on demand, but not the part of it that is shared memory or files in tmpfs. */
static double left_under(double limit, const char *folder, const char *anonymous, const char *shared) {
    return isinf(limit) ? limit
                        : limit - sysfile_number(folder, "memory.stat", anonymous, 0) -
                              sysfile_number(folder, "memory.stat", shared, 0);
}

/* The second limit is the only sign of ancestors that a container does not show. */
static double bytes_v1(const char *folder) {
    double limit = fmin(sysfile_number(folder, "memory.limit_in_bytes", "", INFINITY),
                        sysfile_number(folder, "memory.stat", "hierarchical_memory_limit ", INFINITY));
    return left_under(limit, folder, "total_rss ", "total_shmem ");
}

static double bytes_v2(const char *folder) {
    return left_under(sysfile_number(folder, "memory.max", "", INFINITY), folder, "anon ", "shmem ");
}

double cgroup_available_bytes(void) { return least_in_groups("memory", bytes_v1, bytes_v2); }
