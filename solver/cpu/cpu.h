/* The CPU back end. */
#ifndef BELLMAN_CPU_H
#define BELLMAN_CPU_H

#include "solver/backend.h"

/* Call backend_destroy whatever the status. */
Status cpu_create(Backend **backend, Pool *pool, Log *log);

#endif
