/* Cuts each operation into tasks for a pool. No result depends on which thread takes which. */
#ifndef BELLMAN_CPU_OPERATIONS_H
#define BELLMAN_CPU_OPERATIONS_H

#include "solver/cpu/loops.h"
#include "solver/kernel/script.h"

#include <stdalign.h>

/* What belongs to one thread, on cache lines of its own. */
typedef struct {
    alignas(64) double reduced[REDUCTIONS];
    void *buffer; /* of desk_bytes */
} Desk;

/* Stale ones were left by a climb on this grid, but another search may have moved the policy since. */
typedef enum { NO_DROPS, STALE_DROPS, FRESH_DROPS } DropState;

typedef struct {
    Pool *pool;
    const SearchLoops *searches;
    const AlgebraLoops *algebra;
    Interpreter *interpreter; /* one for each thread */
    Desk *desk;               /* likewise */
    Drop *drop;               /* of drop_bytes */
    DropState drops;
} Cores;

size_t desk_bytes(const Workspace *work);
size_t drop_bytes(const Workspace *work, const Script *script); /* 0 if it keeps none */
/* Runs the script's present operation, and gives the script its reductions and sums. */
void cores_run(Cores *cores, const Workspace *work, Script *script);

#endif
