/* One thread's way onto the card: a stream, and rounds of scripts that share their launches. */
#ifndef BELLMAN_STREAM_H
#define BELLMAN_STREAM_H

#include "gpu/cache.h"
#include "gpu/post.h"
#include "gpu/round.h"
#include "gpu/staging.h"

typedef struct {
    Gpu *gpu;
    void *handle, *blas;
    void *side, *event; /* a second stream, and what joins the two; NULL until they are needed */
    int capacity;
    int first, end;        /* the places that the last round spans */
    Launch *host, *device; /* a place for each member, and one more */
    Group *group;          /* room for those of each kernel */
    bool batched;          /* its memory is then the depots' */
    Post post;
    Staging staging;
    Hoard hoard;
    int slot;     /* the place of the script that was queued last */
    bool queuing; /* some may not have run yet */
    bool busy;    /* a member has copied often, as for each age or each step */
    Arena arena;
} Stream;

/* Call stream_close whatever the status. */
Status stream_open(Stream *stream, Gpu *gpu, int capacity, bool batched, Log *log);
void stream_close(Stream *stream);
Status stream_carve(Stream *stream, size_t bytes, void **memory, Log *log);

/* A request goes to its place before a round, and comes back after it. */
void stream_pack(Stream *stream, Request *request);
void stream_unpack(const Stream *stream, Request *request);
/* Takes the requests' scripts on until they pause or end, or for a few searches. It does not wait. */
Status stream_start(Stream *stream, Request *const *requests, int count, Log *log);
/* That is these two, with the launches between them. */
Status stream_send(Stream *stream, Request *const *requests, int count, Round *round, Log *log);
Status stream_recall(Stream *stream, Log *log);
bool stream_is_busy(const Stream *stream);
Status stream_wait(const Stream *stream, Log *log);
/* Starts a lone request by post. Its script is brought up to date by the next delivery. */
Status stream_queue(Stream *stream, Request *request, Log *log);

/* A request whose products go through cuBLAS. */
Status blas_prepare(Stream *stream, bool single, Log *log);
Status blas_run(Stream *stream, Request *request, Log *log);
/* `room` is on the card, for all three matrices. */
Status blas_products(Stream *stream, Products products, double *room, Log *log);

/* A back end on a stream that is not its own. */
Status member_create(Backend **backend, Stream *stream, int place, Submit *submit, void *context, Log *log);

#endif
