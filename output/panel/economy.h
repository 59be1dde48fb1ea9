/* A solved model, loaded and checked so that agents can move through it without further checks. A point is a position
 * in the result's arrays, the period included. */
#ifndef BELLMAN_ECONOMY_H
#define BELLMAN_ECONOMY_H

#include "output/view/space.h"

enum { NO_POLICY = -1 };

/* Something that the panel records. */
typedef struct {
    const Column *column;
    int axis;  /* the shock or state whose grid `values` is, or -1 if there is a value for each point */
    bool next; /* it is that state's next value */
    double *values;
} Variable;

typedef struct {
    Reader reader;
    Arena arena;
    Space space;
    int64_t points;               /* in the periods that were loaded */
    int32_t *next;                /* for each point, the position of its next states among all states, or NO_POLICY */
    double *grid[MAX_RANK];       /* of each shock and state */
    double *cumulative[MAX_RANK]; /* of each shock's transition, along each row */
    double *start;                /* the cumulative weight of period 0's points */
    const char *origin;           /* says where agents start */
    bool arbitrary_start;         /* it is nothing that the model asked for */
    int variables;
    Variable *variable;
} Economy;

/* Loads the first `periods` of a horizon. Call economy_free whatever the status. */
Status economy_load(Economy *economy, const char *path, int64_t periods, Log *log);
void economy_free(Economy *economy);
/* Fills `start` with weights and names their origin. Part of economy_load. */
Status economy_weigh_start(Economy *economy);

int64_t economy_start(const Economy *economy, uint64_t seed, int64_t agent);
/* Where an agent is in `period`, after a `point` that has a policy. */
int64_t economy_step(const Economy *economy, uint64_t seed, int64_t agent, int64_t period, int64_t point);

static inline double economy_value(const Economy *economy, const Variable *variable, int64_t point) {
    if (variable->axis < 0)
        return variable->values[point];
    return variable
        ->values[space_index(&economy->space, variable->axis, variable->next ? economy->next[point] : point)];
}

#endif
