/* How a solve reports its progress, and is told to stop. */
#ifndef BELLMAN_MONITOR_H
#define BELLMAN_MONITOR_H

#include "solver/base/log.h"

#include <stdint.h>

typedef struct {
    const char *task; /* "value", "period", "distribution", "trial", "jacobian" or "path" */
    int64_t step;
    double error;        /* the bound, residual or condition that the task is driving to zero */
    double seconds_left; /* NaN if unknown */
    const char *note;    /* of a finished trial or pass: the conditions; otherwise NULL */
} Progress;

typedef struct Monitor {
    bool (*keep_going)(void *context, const Progress *progress); /* may be NULL */
    void *context;
    Progress progress;
} Monitor;

/* Reports the progress as it stands, and returns CANCELLED if told to stop. */
static inline Status monitor_poll(const Monitor *monitor) {
    return !monitor->keep_going || monitor->keep_going(monitor->context, &monitor->progress) ? OK : CANCELLED;
}

#endif
