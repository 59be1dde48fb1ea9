/* Memory for the many small needs of a card's batches. The driver takes a millisecond or more over any allocation, one
 * at a time, so they share a few large ones. */
#ifndef BELLMAN_DEPOT_H
#define BELLMAN_DEPOT_H

#include "solver/base/log.h"

#include <pthread.h>

struct Gpu;

/* Set the first two members, and leave the rest zero. */
typedef struct {
    pthread_mutex_t mutex;
    bool pinned; /* on the host, and not on the card */
    struct Slab *slab;
} Depot;

/* `alike` says how many such pieces are likely to be wanted in all. */
Status depot_carve(struct Gpu *gpu, Depot *depot, size_t bytes, int alike, void **memory, Log *log);
/* Takes back every piece: to be carved again, or to be freed. */
void depot_rewind(Depot *depot);
void depot_empty(struct Gpu *gpu, Depot *depot);

#endif
