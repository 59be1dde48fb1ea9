/* One process's part of a machine on which several work at one sweep. */
#ifndef BELLMAN_API_SHARE_H
#define BELLMAN_API_SHARE_H

#include "api/bellman.h"
#include "solver/base/log.h"

/* {0} has the machine to itself. */
typedef struct {
    int place, others;
    bool card_named; /* by the option, and then all take that one */
} MachineShare;

/* Opens the solver's card, unless it is open. */
Status share_open_gpu(bellman_solver *solver, Log *log);
/* How many runs this process may hold at once, if each takes these bytes of the host and of the card. It is 0, with a
 * warning, if the processes before this one fill the memory. */
Status share_runs(bellman_solver *solver, double host_bytes, double device_bytes, double *runs);

#endif
