/* Large copies to and from the card. The driver takes pageable memory through a buffer of its own on one thread, at a
 * fifth of the bus's speed. Here the host's threads fill one pinned buffer while the other is on its way. */
#ifndef BELLMAN_STAGING_H
#define BELLMAN_STAGING_H

#include "gpu/device.h"

/* Set the first two members, and leave the rest zero. */
typedef struct {
    Gpu *gpu;
    void *stream;
    char *pinned;
    int turn;        /* the buffer that was used last */
    double unstaged; /* bytes that would have gone quicker */
} Staging;

/* The host's array may change once it returns. */
Status staging_put(Staging *staging, Pool *pool, void *memory, const void *host, size_t bytes, Log *log);
Status staging_get(Staging *staging, Pool *pool, void *host, const void *memory, size_t bytes, Log *log);
void staging_close(Staging *staging);

#endif
