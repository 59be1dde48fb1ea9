/* One thread's way onto the card: a stream, and rounds of jobs that share their launches. */
#ifndef BELLMAN_LANE_H
#define BELLMAN_LANE_H

#include "gpu/device.h"

typedef struct Slab {
    struct Slab *previous;
    char *memory;
    size_t bytes, used;
} Slab;

typedef struct {
    Gpu *gpu;
    void *stream, *blas;
    int capacity;
    char *host, *device; /* a round's replies, then its orders */
    Slab *slab;          /* memory for a crew's small stores, which would be slow to allocate one by one */
    Arena arena;
} Lane;

typedef struct {
    Order order;
    const Module *operators, *search;
    Tally *tally;
} Request;

/* Call lane_close whatever the status. */
Status lane_open(Lane *lane, Gpu *gpu, int capacity, Log *log);
void lane_close(Lane *lane);
Status lane_carve(Lane *lane, size_t bytes, void **memory, Log *log);

/* Says which kernels a request needs for these operators, and how many blocks each could use. */
void request_plan(Request *request, int operators);
/* Runs the requests' kernels in order, waits, and fills their tallies. */
Status lane_round(Lane *lane, Request *const *requests, int count, Log *log);
/* The same for one request, a step at a time: send, any number of launches, receive. */
Status lane_send(Lane *lane, Request *const *requests, int count, Log *log);
Status lane_launch(Lane *lane, Request *const *requests, int count, Kernel kernel, Log *log);
Status lane_receive(Lane *lane, Request *const *requests, int count, Log *log);

/* A request whose products go through cuBLAS. */
Status blas_prepare(Lane *lane, bool single, Log *log);
Status blas_run(Lane *lane, Request *request, Log *log);

/* A back end on a lane that is not its own. It hands each request to `submit`, which returns once that has run. */
typedef Status Submit(void *context, Request *request, Log *log);
Status member_create(Backend **backend, Lane *lane, Submit *submit, void *context, Log *log);

#endif
