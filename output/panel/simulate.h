/* Follows agents through a solved model. The panel depends on the seed, and never on the threads. */
#ifndef BELLMAN_SIMULATE_H
#define BELLMAN_SIMULATE_H

#include "solver/base/log.h"
#include "solver/base/pool.h"

#include <stdint.h>

typedef struct {
    int64_t agents, periods, burn; /* `burn` periods go unrecorded before the `periods` recorded ones */
    uint64_t seed;
    const char *panel, *csv; /* files to write; either may be NULL */
    Pool *pool;
    bool (*keep_going)(void *context, double share_done); /* may be NULL; false gives CANCELLED */
    void *context;
} Simulation;

/* Appends the panel's moments to `summary`. */
Status simulate_result(const char *path, const Simulation *simulation, Text *summary, Log *log);

#endif
