/* A stretch of the panel's rows, which run through one agent's periods and then the next agent's. It holds many short
 * lives or a part of a long one, so memory is bounded either way. */
#ifndef BELLMAN_BATCH_H
#define BELLMAN_BATCH_H

#include "output/panel/moments.h"
#include "output/panel/simulate.h"

typedef struct {
    int64_t period, point;
} Walker;

typedef struct {
    Moments moments;
    Text csv;
} Chunk;

typedef struct {
    const Economy *economy;
    const Simulation *simulation;
    int capacity, count; /* in rows */
    int64_t first;       /* the panel's row at which the batch starts */
    int64_t first_agent;
    int agents, chunks;
    Walker *walker; /* one for each agent of the batch */
    int64_t until;  /* the period that walkers are being taken to */
    int64_t *point; /* of each row */
    double *values; /* see batch_values */
    Chunk *chunk;
} Batch;

/* Call batch_free whatever the status. */
Status batch_create(Batch *batch, Economy *economy, const Simulation *simulation);
void batch_free(Batch *batch);
/* Simulates the rows after the present ones. */
Status batch_advance(Batch *batch);

static inline int64_t batch_rows_left(const Batch *batch) {
    return batch->simulation->agents * batch->simulation->periods - batch->first - batch->count;
}

/* A variable's value in each row, with room before the first. */
static inline double *batch_values(const Batch *batch, int variable) {
    return batch->values + (int64_t)variable * (batch->capacity + 1) + 1;
}

#endif
