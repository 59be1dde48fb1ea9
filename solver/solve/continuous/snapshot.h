/* V and a policy on a mesh, as in Smooth, on the host. */
#ifndef BELLMAN_SNAPSHOT_H
#define BELLMAN_SNAPSHOT_H

#include "solver/kernel/harvest.h"
#include "solver/kernel/newton.h"
#include "solver/solve/continuous/mesh.h"
#include "solver/solve/policy.h"

/* Start from {0}. */
typedef struct {
    Arena arena;
    Mesh *mesh;
    int64_t states;
    double *value, *place, *control;
    int32_t *option;
} Snapshot;

/* With V = 0 and no policy. It replaces what the snapshot held. */
Status snapshot_open(Snapshot *snapshot, Mesh *mesh, Rank rank);
Status snapshot_room(Snapshot *snapshot, Mesh *mesh, Rank rank); /* for a step to fill */
Status snapshot_copy(Snapshot *snapshot, Mesh *mesh, Rank rank, const Snapshot *from);
/* Gives each state the policy of the nearest one on another mesh. */
Status snapshot_carry_policy(const Snapshot *from, Snapshot *to, Rank rank);
bool snapshot_has_doom(const Snapshot *snapshot);
/* Puts doomed states on the tangents of their living neighbours along the only smooth state, if they have any. */
void snapshot_revive(Snapshot *snapshot, int axis);
/* Whether, at many states, V's slopes are so slight that rounding hides them in its values; or some underflow. */
bool snapshot_is_blurred(const Snapshot *snapshot, Rank rank);
/* Along the only smooth state: the share of the states at which the slope rises to the next knot. */
double snapshot_convex_share(const Snapshot *snapshot, int32_t step, int32_t knots);

/* How finely its values are to be settled, and can be. Without smooth states it needs no mesh. */
Measure snapshot_measure(const Snapshot *snapshot, Rank rank, const Instance *instance, Pool *pool);

#endif
