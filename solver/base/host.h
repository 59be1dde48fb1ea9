/* What this machine lets the process use, after cgroups, ulimit and affinity. */
#ifndef BELLMAN_HOST_H
#define BELLMAN_HOST_H

#include "solver/base/log.h"

double host_seconds(void);
int host_cores(void);
double host_available_bytes(void);
bool host_can_spare(double bytes); /* for a method that is quicker, but not needed */
double host_common_bytes(void);    /* before ulimit: what other processes draw on too */

/* Refuses work that cannot fit, before any of it is allocated. */
Status host_require(double bytes, const char *what, Log *log);
Status refuse_size(double needed, double available, const char *what, const char *memory, Log *log);

#endif
