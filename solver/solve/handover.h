/* What one date of a path leaves for the date before to choose by. */
#ifndef BELLMAN_HANDOVER_H
#define BELLMAN_HANDOVER_H

#include "solver/solve/continuous/snapshot.h"

/* Of one age. */
typedef struct {
    double *iterate; /* as in recursion/recursion.h */
    int64_t size, states;
    double offset;             /* which its values lack: see plan/offset.h */
    int32_t knots[MAX_SMOOTH]; /* of its mesh, if it has one */
    double *knot[MAX_SMOOTH];
    int32_t searches; /* for controls; each left a policy, from which its like may start */
    int32_t *option;
    double *place;
} Handover;

struct Engine;
/* If the engine hands back, keeps period t's iterate of `size` numbers. The searches lie on its mesh. */
Status handover_keep(struct Engine *engine, int t, const double *iterate, int64_t size, const Snapshot *search,
                     int32_t searches);
/* Period t's. One on grids that does not recurse is just its values. */
Handover handover_of(const struct Engine *engine, int t);

/* Its iterate on another mesh, which is NULL without controls. */
Status handover_iterate(const Handover *from, const struct Engine *engine, const Mesh *mesh, int64_t size,
                        double *iterate);
/* Makes a snapshot that only points at the iterate of one and the policy of the other. False if they do not fit. */
bool handover_lend(const Handover *values, const Handover *policies, Mesh *mesh, Rank rank, Snapshot *view);
/* Gives the searches its policies to start from. False if they do not fit. */
bool handover_policies(const Handover *from, Rank rank, Snapshot *search, int32_t searches);

#endif
