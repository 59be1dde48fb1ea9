/* What the process's control groups allow, in either version. Each is infinite where there is no limit. */
#ifndef BELLMAN_CGROUP_H
#define BELLMAN_CGROUP_H

double cgroup_cores(void);
double cgroup_available_bytes(void);

#endif
