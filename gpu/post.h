/* The small copies of a batch or a queue, to and from the card. The driver takes calls one at a time, whatever the
 * thread, so they wait in pinned memory and one kernel makes them all. */
#ifndef BELLMAN_POST_H
#define BELLMAN_POST_H

#include "gpu/device.h"

enum { POST_BYTES = 1 << 20, LARGEST_PARCEL = POST_BYTES / 2, MOST_PARCELS = 2048 };

/* Set the first three members, and leave the rest zero. */
typedef struct {
    Gpu *gpu;
    void *stream;
    bool batched; /* its memory is then the depot's */
    const Module *module;
    struct Pinned *pinned;
    const void *sender; /* of the last parcel */
    int32_t parcels, senders;
    int32_t sent, senders_sent; /* of those, how many the card has been given */
    size_t used;
    bool lost; /* a delivery has failed, which every sender has to hear */
} Post;

static inline bool post_takes(const void *memory, size_t bytes) {
    return bytes <= LARGEST_PARCEL && (bytes | (uintptr_t)memory) % sizeof(uint32_t) == 0;
}

/* One sender's parcels are delivered in their order, as long as no other's come between. Those of a NULL
 * sender keep theirs only where they overlap. */
Status post_put(Post *post, const void *sender, void *memory, const void *host, size_t bytes, Log *log);
/* The host's array is filled by the next delivery. */
Status post_get(Post *post, const void *sender, void *host, const void *memory, size_t bytes, Log *log);
/* Puts the copies on the stream. post_deliver waits for them too. */
Status post_send(Post *post, Log *log);
Status post_deliver(Post *post, Log *log);
void post_close(Post *post);

#endif
