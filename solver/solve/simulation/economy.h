/* A solved model, in the form that agents move through. A point is a position in the solution's arrays, the period
 * included. */
#ifndef BELLMAN_ECONOMY_H
#define BELLMAN_ECONOMY_H

#include "solver/kernel/workspace.h"
#include "solver/plan/stage.h"
#include "solver/solve/menu.h"

enum { NO_POLICY = -1, GONE = -1 }; /* in `next`; the point of an agent who has left a cohort */
enum { BY_POINT = -1, BY_OPTION = -2, ENTERED = -3 };

/* Something that a panel records. */
typedef struct {
    int axis;  /* the shock or state whose grid `values` is, BY_POINT, BY_OPTION, or ENTERED for the mark of a new agent
                */
    bool next; /* it is that state's next value */
    double *values;
} Variable;

typedef struct {
    const char *source; /* for messages */
    Stages stages;
    int shocks;
    int64_t size[2 * MAX_AXES], stride[2 * MAX_AXES]; /* of each shock, then each state */
    int64_t count;                                    /* of points in a period */
    bool ages;                                        /* each period has a policy of its own */
    int32_t *next; /* for each point, the position of its next states among all states, or NO_POLICY */
    /* Of each shock's transition, along each row; NULL if the lottery draws it. A period's lie `age_step` further on.
     */
    double *cumulative[MAX_AXES];
    int64_t age_step[MAX_AXES];
    /* Under taste shocks: each period's, with chances that are cumulative within a state. */
    const Menu *menu;
    Sparse *lottery; /* where a stage has one: each period's, by option, with weights that are cumulative along a row */
    double *entrants; /* the cumulative weight of their points, where those who leave are replaced */
    double *start;    /* the cumulative weight of period 0's points */
    int variables;
    Variable *variable;
} Economy;

int64_t economy_start(const Economy *economy, uint64_t seed, int64_t agent);
/* What an agent does at a `point` that has a policy, among the options of all periods. Without taste shocks, it is that
 * point. */
int64_t economy_option(const Economy *economy, uint64_t seed, int64_t agent, int64_t period, int64_t point);
/* Where an agent is in `period`, after a `point` that has a policy: a draw from each stage's link in turn. If it
 * leaves, that is GONE, or else the point of the entrant who takes its place, and `entered` is set. */
int64_t economy_step(const Economy *economy, uint64_t seed, int64_t agent, int64_t period, int64_t point,
                     bool *entered);

static inline int64_t economy_index(const Economy *economy, int axis, int64_t point) {
    return point / economy->stride[axis] % economy->size[axis];
}

static inline double economy_value(const Economy *economy, const Variable *variable, int64_t point, int64_t option) {
    if (point == GONE)
        return NAN;
    if (variable->axis == BY_POINT || variable->axis == BY_OPTION)
        return variable->values[variable->axis == BY_POINT ? point : option];
    return variable->values[economy_index(economy, variable->axis, variable->next ? economy->next[point] : point)];
}

#endif
