/* Copies to and from the card. The driver takes pageable memory through a buffer of its own on one thread, at a fifth
 * of the bus's speed, and waits for each copy that it fetches. Here the host's threads fill one pinned buffer while the
 * other is on its way, and small copies are fetched together. */
#ifndef BELLMAN_STAGING_H
#define BELLMAN_STAGING_H

#include "gpu/device.h"

/* The driver pins 2 MB at the least, so this much comes free with a stream's own needs. */
enum { STAGING_BYTES = (2 << 20) - (16 << 10) };

typedef struct {
    Gpu *gpu;
    void *stream;
    char *pinned;
    size_t bytes; /* of both buffers; 0 leaves the copies to the driver */
    int turn;     /* the buffer that was used last */
} Staging;

/* The host's array may change once it returns. */
Status staging_put(Staging *staging, Pool *pool, void *memory, const void *host, size_t bytes, Log *log);
Status staging_get(Staging *staging, Pool *pool, const Copy *copy, int copies, Log *log);

#endif
