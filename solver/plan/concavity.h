/* Proves that a level's objective has one peak, if W is concave. It does if, jointly in its control and in those
 * inside it, the reward is concave, the feasible set is convex, the chances are fixed and the next values are affine.
 * An E(...) in the reward has the curvature that a concave V gives what it takes the mean of. */
#ifndef BELLMAN_CONCAVITY_H
#define BELLMAN_CONCAVITY_H

#include "solver/expr/environment.h"
#include "solver/plan/forecasts.h"

/* What can be told from the graph alone, for one level. */
typedef struct {
    const char *obstacle; /* NULL if there is none yet */
    unsigned axes;        /* a bit for each smooth state along which W has to be concave */
    unsigned rising;      /* and to rise: a law is held at the top of its grid, or is curved */
    bool bent;            /* the reward is not shown to be concave */
    bool shares;          /* the laws are affine once a share of something is replaced by the amount */
    int risk;             /* a condition that must not hold anywhere, or NO_NODE */
} Hump;

/* Adds nodes to the graph. */
void humps_find(Hump *hump, Model *model, const Motion *motion, const Controls *controls);
/* Adds the obstacles that these numbers bring, other than the risks. */
Status humps_prove(Hump *hump, const Controls *controls, const Forecasts *forecasts, const Environment *environment);

#endif
