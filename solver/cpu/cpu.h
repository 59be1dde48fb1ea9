/* The CPU back end. */
#ifndef BELLMAN_CPU_H
#define BELLMAN_CPU_H

#include "solver/backend.h"
#include "solver/cpu/loops.h"

/* Call backend_destroy whatever the status. */
Status cpu_create(Backend **backend, Pool *pool, Log *log);

/* For the host's own use, whichever back end solved the model. */
const SearchLoops *cpu_search_loops(void);
/* The most that it holds beside the stores, to quicken the climbs of a stationary model on grids. */
double cpu_spare_bytes(double states);

#endif
