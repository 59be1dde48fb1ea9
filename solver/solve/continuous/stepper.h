/* The Bellman operator of a problem with controls, as a back end applies it. */
#ifndef BELLMAN_STEPPER_H
#define BELLMAN_STEPPER_H

#include "solver/solve/continuous/substages.h"

/* Start from {0}. It must then stay where it is. */
typedef struct {
    Period *period;
    const Controls *controls;
    Rank rank;
    Mesh full;
    Workspace work;
    Substages substages;
    Script script;              /* the last one run */
    double reduced[REDUCTIONS]; /* of the last step */
    const Mesh *bound;
    Closure closure;
    Arena numbers;           /* the closure's */
    Hump hump[MAX_CONTROLS]; /* at the present age */
    double residual;         /* the last one, which is as much as a rough step may be off by */
    double slack;            /* a dent in V that is no deeper may be the iteration's own */
    const double *value;     /* unless it is NULL, the V whose concavity counts, where a step is not from V itself */
    const Snapshot *held;    /* with a horizon, the last step's result, if the next goes on from it as it is; or NULL */
    Exactness exactness;
    bool dented; /* V is not concave, so rough steps must not interpolate it as if it were */
} Stepper;

/* Call stepper_close whatever the status. */
Status stepper_open(Stepper *stepper, Period *period);
void stepper_close(Stepper *stepper);
/* Takes up the instance's present age. */
Status stepper_age(Stepper *stepper);
/* What stands in the way of a proof that each level has one peak, apart from W. */
Status find_obstacles(Period *period, Hump *hump);
/* What then stands in the way of endogenous grids, or NULL. */
const char *envelope_obstacle(const Period *period, const Hump *hump);

typedef enum {
    STEP_ROUGH,
    STEP_NEAR,     /* exact */
    STEP_RESPONSE, /* that, to the W of the step before */
    STEP_GLOBAL,
    STEP_FINAL, /* global and exact */
} Thoroughness;

/* One step from V to the mesh of `to`, which may be `from` itself. The search starts from the policy of `start`.
 * If the workspace has a Cohort, that gets the policy and the script its sums, and `to` may be left unfilled. */
Status stepper_step(Stepper *stepper, const Snapshot *from, const Snapshot *start, Thoroughness how, Snapshot *to);
/* Gives the back end V and the policy, and no more. */
Status stepper_put(Stepper *stepper, const Snapshot *snapshot);
/* The shocks' product, undiscounted, of values and slopes on the full mesh. `mean` is in the back end's memory. */
Status stepper_expect(Stepper *stepper, double *values, double *mean);
/* Rough steps, for as long as the rule says. */
Status stepper_iterate(Stepper *stepper, Snapshot *snapshot, Mixing rule);

#endif
