/* Follows agents through an economy. The draws depend on the seed, and never on the threads. */
#ifndef BELLMAN_PANEL_H
#define BELLMAN_PANEL_H

#include "solver/base/pool.h"
#include "solver/solve/simulation/economy.h"
#include "solver/solve/simulation/moments.h"

typedef struct {
    int64_t agents, periods, burn; /* `burn` periods go unrecorded before the `periods` recorded ones */
    uint64_t seed;
    Pool *pool;
    bool (*keep_going)(void *context, double share_done); /* may be NULL; false gives CANCELLED */
    void *context;
} Simulation;

typedef struct {
    int64_t period, point;
} Walker;

/* Rows run through one agent's periods and then the next agent's. A panel holds a stretch of them at a time, many short
 * lives or a part of a long one, so memory is bounded either way. */
typedef struct {
    const Economy *economy;
    const Simulation *simulation;
    Log *log;
    int capacity, count; /* in rows */
    int64_t first;       /* the row at which the stretch starts */
    int64_t first_agent;
    int agents, chunks;
    Walker *walker;  /* one for each agent of the stretch */
    int64_t until;   /* the period that walkers are being taken to */
    int64_t *point;  /* of each row */
    int64_t *option; /* likewise: what is done there */
    bool *entered;   /* likewise: a new agent has taken the row's place */
    double *values;  /* see panel_values */
    Moments *chunk;  /* of each CHUNK rows */
    Moments moments; /* of all rows so far */
} Panel;

Status panel_create(Panel *panel, const Economy *economy, const Simulation *simulation, Arena *arena, Log *log);
/* Simulates the stretch after the present one. */
Status panel_advance(Panel *panel);

static inline int64_t panel_rows_left(const Panel *panel) {
    return panel->simulation->agents * panel->simulation->periods - panel->first - panel->count;
}

/* A variable's value in each row, with room before the first. */
static inline double *panel_values(const Panel *panel, int variable) {
    return panel->values + (int64_t)variable * (panel->capacity + 1) + 1;
}

#endif
