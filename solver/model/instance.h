/* A model at one set of parameter values: its scalars, chains and grids. */
#ifndef BELLMAN_INSTANCE_H
#define BELLMAN_INSTANCE_H

#include "solver/model/model.h"

typedef struct {
    double *transition; /* by rows; a row is today's node */
    double *stationary; /* see instance_stationary */
    bool tried;
} Chain;

typedef struct {
    const Model *model;
    Arena arena;
    Log *log;
    double *override;                   /* a number for each parameter, NaN where its formula holds; then one for tol */
    double *scalar;                     /* the value, in `period`, of each node that is one number */
    double *mean;                       /* of each aggregate, over all ages; NaN until the solver sets it */
    double *measured;                   /* by node: each statistic, likewise */
    const double **list;                /* by node: what it reads, as in expr/functions.h */
    int lists, list_reader[MOST_LISTS]; /* the first node that reads each */
    bool *unusable;                     /* for each node: it depends on a mistake already reported */
    double tol;
    bool tol_given;
    int horizon, period;      /* horizon 0 is infinite */
    double points[VARIABLES]; /* as asked for, however large; 1 for a variable that the model lacks */
    double end[VARIABLES][2]; /* of a state's or a choice's grid */
    bool checked[VARIABLES];
    int32_t size[VARIABLES];   /* after instance_build */
    double *grid[VARIABLES];   /* likewise; shocks have theirs after instance_check */
    int64_t nz, nx, nh, count; /* shock nodes, state points, choices within the period, and nz * nx */
    Chain chain[MAX_AXES];
} Instance;

/* Evaluates every number of the model and reports each one out of range, without making the state grids.
 * `override` may be NULL. A model with reported mistakes may be checked for more: nodes that use OP_BROKEN, absent
 * fields and PROCESS_BROKEN shocks are passed over in silence, though the status is then BAD_INPUT.
 * Call instance_free whatever the status. */
Status instance_check(Instance *instance, const Model *model, const double *override, Log *log);
Status instance_build(Instance *instance);
void instance_free(Instance *instance);

/* Evaluates the scalars again for period t and the present `mean`. */
void instance_set_period(Instance *instance, int t);
/* The long-run distribution of a shock from an even start, computed when first asked for. */
Status instance_stationary(Instance *instance, int shock, const double **stationary);
/* The product of `points` over the variables in `uses`. */
double instance_points(const Instance *instance, Uses uses);

/* Given the value of every node at some point: the item whose index makes `node` NaN, or NO_NODE; and words for it. */
int find_bad_index(const Instance *instance, const double *value, int node);
void describe_index(const Instance *instance, const double *value, int item, Text *text);

static inline double instance_value(const Instance *instance, Field field, double otherwise) {
    return field_given(field) ? instance->scalar[field.node] : otherwise;
}

#endif
