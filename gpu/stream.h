/* One thread's way onto the card: a stream, and rounds of scripts that share their launches. */
#ifndef BELLMAN_STREAM_H
#define BELLMAN_STREAM_H

#include "gpu/post.h"
#include "gpu/staging.h"

/* Consecutive requests that have the same code. */
typedef struct {
    const Module *module;
    int first, end;
    int blocks, threads, room; /* the most that any of them could use */
    bool searches;             /* some may come to a search */
} Group;

typedef struct {
    Gpu *gpu;
    void *handle, *blas;
    int capacity;
    Launch *host, *device;  /* one for each request of a round */
    Group *runner, *search; /* of that round */
    bool batched;           /* its memory is then the depots' */
    Post post;
    Staging staging;
    bool busy; /* a member has copied often, as for each age or each step */
    Arena arena;
} Stream;

typedef struct Request {
    Workspace *work;
    Script *script;
    const Module *runner, *search;
    uint64_t word[INLINE_WORDS]; /* as in LaunchArguments */
    const uint64_t *more_words;
} Request;

/* Call stream_close whatever the status. */
Status stream_open(Stream *stream, Gpu *gpu, int capacity, bool batched, Log *log);
void stream_close(Stream *stream);
Status stream_carve(Stream *stream, size_t bytes, void **memory, Log *log);

/* Takes the requests' scripts on until they pause or end, or for a few searches. stream_receive waits for them. */
Status stream_start(Stream *stream, Request *const *requests, int count, Log *log);
/* A round is: send, any number of turns, and receive. A turn of SEARCH_DONE launches both kernels, and
 * all but the first are such. */
Status stream_send(Stream *stream, Request *const *requests, int count, Log *log);
Status stream_turns(Stream *stream, Request *const *requests, int count, Resumption resumption, int turns, Log *log);
Status stream_receive(Stream *stream, Request *const *requests, int count, Log *log);

/* A request whose products go through cuBLAS. */
Status blas_prepare(Stream *stream, bool single, Log *log);
Status blas_run(Stream *stream, Request *request, Log *log);
/* `room` is on the card, for all three matrices. */
Status blas_products(Stream *stream, Products products, double *room, Log *log);

/* A back end on a stream that is not its own. */
Status member_create(Backend **backend, Stream *stream, Submit *submit, void *context, Log *log);

#endif
