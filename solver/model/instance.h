/* A model at one set of parameter values: its scalars, chains and grids. */
#ifndef BELLMAN_INSTANCE_H
#define BELLMAN_INSTANCE_H

#include "solver/model/model.h"

static const double USUAL_TOL = 1e-8;

typedef struct {
    int64_t nodes;
    double *transition; /* by rows, in the instance's period; a row is today's node */
    double *first;      /* period 0's, which is the first of `periods` if it `ages` */
    int periods;
    double *identity;   /* of a shock that is foreseen */
    double *initial;    /* the weights of entrants' nodes, or NULL */
    double *stationary; /* see instance_stationary */
    bool ages, warned;
    bool tried;
} Chain;

/* What a path settles for one date, or for its last steady state, in place of the formulas of some single numbers. */
typedef struct {
    const int *slot; /* by node; negative where the formula holds */
    double *given;   /* [slot][age] */
    int ages;
    bool passing; /* it lasts one period, so its discount may reach 1 */
    int nudged;   /* a node, to whose value `nudge` is added */
    double nudge;
} Dating;

typedef struct Instance {
    const Model *model;
    const Dating *dating;        /* may be NULL */
    const struct Instance *like; /* likewise: one that is built, and whose grids may serve again */
    struct Shelf *shelf;         /* likewise: where its grids may be already */
    Arena arena;
    Log *log;
    double *override;                   /* a number for each parameter, NaN where its formula holds; then one for tol */
    double *scalar;                     /* the value, in `period`, of each node that is one number */
    double *mean;                       /* of each aggregate, over all ages; NaN until the solver sets it */
    double *measured;                   /* by node: each statistic, likewise */
    const double **list;                /* by node: what it reads, as in expr/functions.h */
    int lists, list_reader[MOST_LISTS]; /* the first node that reads each */
    int *ageing, ageings;               /* the nodes that instance_set_period has to take up */
    bool *unusable;                     /* for each node: it depends on a mistake already reported */
    double tol;
    bool tol_given;
    int date;                     /* at which a path's changes are being read */
    int horizon, period;          /* horizon 0 is infinite */
    double points[VARIABLES];     /* as asked for, however large; 1 for a variable that the model lacks */
    double end[VARIABLES][2];     /* of a state's or a choice's grid */
    double control[MAX_CONTROLS]; /* at the point that instance_walk is to take */
    bool checked[VARIABLES];
    int32_t size[VARIABLES];       /* after instance_build */
    const double *grid[VARIABLES]; /* likewise; shocks have theirs after instance_check */
    int64_t nz, nx, nh, count;     /* shock nodes, state points, choices within the period, and nz * nx */
    Chain chain[MAX_AXES];
} Instance;

/* Evaluates every number of the model and reports each one out of range, without making the state grids.
 * `override` may be NULL. A model with reported mistakes may be checked for more: nodes that use OP_BROKEN, absent
 * fields and PROCESS_BROKEN shocks are passed over in silence, though the status is then BAD_INPUT.
 * Call instance_free whatever the status. */
Status instance_check(Instance *instance, const Model *model, const double *override, Log *log);
Status instance_check_dated(Instance *instance, const Model *model, const double *override, const Dating *dating,
                            Log *log);
/* The first part of that: the single numbers alone. */
Status instance_evaluate(Instance *instance, const Model *model, const double *override, const Dating *dating,
                         Log *log);
Status instance_build(Instance *instance);
void instance_free(Instance *instance);

/* Evaluates the scalars again for period t, and the present `mean` and `date`. */
void instance_set_period(Instance *instance, int t);
/* Evaluates these scalars again, at another date, and checks nothing. They must be all that differ, in order. */
void instance_redate(Instance *instance, const Dating *dating, const int *node, int nodes);
/* The long-run distribution of a shock under period 0's matrix, from its initial weights or else from an even start. */
Status instance_stationary(Instance *instance, int shock, const double **stationary);
/* The product of `points` over the variables in `uses`. */
double instance_points(const Instance *instance, Uses uses);

/* The scale of the taste shocks on a next state or a choice; 0 if it has none. */
double instance_taste(const Instance *instance, int variable);
bool instance_has_taste(const Instance *instance);
/* Whether every choice moves smoothly with the parameters, as far as the model's structure says. */
static inline bool instance_is_smooth(const Instance *instance) {
    bool smooth = true;
    for (int v = NEXT; v < TOMORROW; v++)
        smooth &= instance->points[v] == 1 || instance_taste(instance, v) > 0;
    return smooth;
}
/* Whether its equation is more than a maximum of reward + discount * E[V]. */
static inline bool instance_recurses(const Instance *instance) {
    return model_recurses(instance->model) || instance_has_taste(instance);
}

/* How many points a choice may lead to, before the shocks that are not foreseen. Some may be the same. */
double instance_outcomes(const Instance *instance);
/* A state's grid, as a list of expr/functions.h. */
Status instance_grid_list(const Instance *instance, int x, Arena *arena, double **list);
/* Gives nodes 0..last their values at a point. Those that follow the policy are NaN. */
void instance_walk(const Instance *instance, const int32_t *at, int last, double *value);
/* A pure node's value, from those of the nodes before it. */
double instance_apply(const Instance *instance, const double *value, int i);
/* Given the value of every node at some point: the item whose index makes node i NaN, or NO_NODE; and words for it. */
int find_bad_index(const Instance *instance, const double *value, int i);
void describe_index(const Instance *instance, const double *value, int item, Text *text);

/* Reports a bad index that has made NaN of a field that is one number. */
Status instance_check_indices(Instance *instance, Field field);

/* The matrix along the shock's axis that the expect stage applies. */
static inline const double *instance_unforeseen(const Instance *instance, int shock) {
    return instance->chain[shock].identity ? instance->chain[shock].identity : instance->chain[shock].transition;
}

static inline double instance_value(const Instance *instance, Field field, double otherwise) {
    return field_given(field) ? instance->scalar[field.node] : otherwise;
}

static inline double instance_entry(const Instance *instance, const List *list, int64_t i) {
    return list->node && list->node[i] != NO_NODE ? instance->scalar[list->node[i]] : list->number[i];
}
static inline int instance_dates(const Instance *instance) {
    return (int)instance_value(instance, instance->model->dates, USUAL_DATES);
}

#endif
