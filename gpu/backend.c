/* The back end's operations on a card. */
#include "gpu/lane.h"

#include "solver/base/host.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SHARED = 128, LARGEST_CARVED = 4 << 20 };

typedef struct {
    Backend base;
    Lane own_lane, *lane;
    Submit *submit;
    void *context;
    Request request;
    struct {
        void *memory;
        size_t bytes;
        bool carved;
    } store[STORES];
    struct {
        const void *array;
        size_t bytes;
        Cached *entry;
    } shared[MOST_SHARED];
    int shares;
    Arena words;
} Member;

/* A solver may move between threads, but a crew stays on the one that opened its lane. */
static Status enter(Backend *backend) {
    const Member *member = (Member *)backend;
    return member->submit ? OK : device_enter(member->lane->gpu, backend->log);
}

static Status admit(Backend *backend, double bytes, double host_bytes) {
    Member *member = (Member *)backend;
    double available = INFINITY;
    if (bytes > 16e6)
        TRY(gpu_free_bytes(member->lane->gpu, &available, backend->log));
    for (int store = 0; store < STORES; store++)
        available += (double)member->store[store].bytes;
    if (bytes > available)
        return refuse_size(bytes, available, "the model", "GPU memory", backend->log);
    return host_require(host_bytes, "the model", backend->log);
}

static Status release(Member *member, Store store, Log *log) {
    Status status = member->store[store].carved
                        ? OK
                        : device_free(member->lane->gpu, member->store[store].memory, member->store[store].bytes, log);
    member->store[store].memory = NULL;
    member->store[store].bytes = 0;
    return status;
}

/* Carved memory is not given back until the lane closes, so a store that outgrows it at least doubles. */
static Status reserve(Backend *backend, Store store, size_t bytes, void **memory) {
    Member *member = (Member *)backend;
    size_t held = member->store[store].bytes;
    if (bytes > held) {
        bool carved = member->submit && bytes <= LARGEST_CARVED;
        bytes = carved && bytes < 2 * held ? 2 * held : bytes;
        TRY(enter(backend));
        TRY(release(member, store, backend->log));
        TRY(carved ? lane_carve(member->lane, bytes, memory, backend->log)
                   : device_allocate(member->lane->gpu, bytes, memory, backend->log));
        member->store[store].memory = *memory;
        member->store[store].bytes = bytes;
        member->store[store].carved = carved;
    }
    *memory = member->store[store].memory;
    return OK;
}

static Status share(Backend *backend, const void *array, size_t bytes, const void **shared) {
    Member *member = (Member *)backend;
    int i = 0;
    while (i < member->shares && (member->shared[i].array != array || member->shared[i].bytes != bytes))
        i++;
    if (i == MOST_SHARED)
        return FAIL(backend->log, MACHINE_FAULT, "the model has more than %d arrays for the GPU", MOST_SHARED);
    if (i == member->shares) {
        TRY(enter(backend));
        TRY(cache_acquire(member->lane->gpu, member->lane->stream, backend->pool, array, bytes,
                          &member->shared[i].entry, backend->log));
        member->shared[i].array = array;
        member->shared[member->shares++].bytes = bytes;
    }
    *shared = member->shared[i].entry->memory;
    return OK;
}

static void let_go(Backend *backend) {
    Member *member = (Member *)backend;
    while (member->shares)
        cache_release(member->lane->gpu, member->shared[--member->shares].entry);
    arena_free(&member->words);
}

static Status bind(Backend *backend, const Program *reward, const Job *job) {
    Member *member = (Member *)backend;
    Request *request = &member->request;
    Gpu *gpu = member->lane->gpu;
    int count = reward->constants + reward->tables;
    uint64_t *word = request->order.word;
    TRY(enter(backend));
    TRY(device_module(gpu, NULL, job, &request->operators, backend->log));
    TRY(device_module(gpu, reward, job, &request->search, backend->log));
    if (job->blas)
        TRY(blas_prepare(member->lane, job->single, backend->log));
    if (count > INLINE_WORDS)
        NEW(&member->words, word, count, backend->log);
    memcpy(word, reward->constant, (size_t)reward->constants * sizeof *word);
    for (int t = 0; t < reward->tables; t++) {
        const void *table;
        TRY(share(backend, reward->table[t].values, (size_t)reward->table[t].count * sizeof(double), &table));
        word[reward->constants + t] = (uintptr_t)table;
    }
    request->order.more_words = NULL;
    return count > INLINE_WORDS
               ? share(backend, word, (size_t)count * sizeof *word, (const void **)&request->order.more_words)
               : OK;
}

static Status put(Backend *backend, void *memory, const void *host, size_t bytes) {
    Lane *lane = ((Member *)backend)->lane;
    TRY(enter(backend));
    return device_upload(lane->gpu, lane->stream, memory, host, bytes, backend->log);
}

static Status get(Backend *backend, void *host, const void *memory, size_t bytes) {
    Lane *lane = ((Member *)backend)->lane;
    TRY(enter(backend));
    TRY(GPU(lane->gpu, backend->log, cuMemcpyDtoHAsync, host, memory, bytes, lane->stream));
    return GPU(lane->gpu, backend->log, cuStreamSynchronize, lane->stream);
}

static Status run(Backend *backend, const Job *job, Tally *tally) {
    Member *member = (Member *)backend;
    Request *request = &member->request;
    request->order.job = *job;
    request->tally = tally;
    TRY(enter(backend));
    if (job->blas)
        return blas_run(member->lane, request, backend->log);
    request_plan(request, job->operators);
    return member->submit ? member->submit(member->context, request, backend->log)
                          : lane_round(member->lane, &request, 1, backend->log);
}

static bool prefers_blas(const Level *level) { return tile_capacity(level, sizeof(double)) < NARROWEST_TILE; }

static void destroy(Backend *backend) {
    Member *member = (Member *)backend;
    Log ignored = {0};
    let_go(backend);
    device_enter(member->lane->gpu, &ignored);
    for (Store store = 0; store < STORES; store++)
        release(member, store, &ignored);
    lane_close(&member->own_lane);
    log_free(&ignored);
    free(member);
}

static Status create(Backend **backend, Lane *lane, Gpu *gpu, Log *log) {
    static const BackendOperations operations = {admit, reserve, share, let_go,       bind,
                                                 put,   get,     run,   prefers_blas, destroy};
    Member *member = calloc(1, sizeof *member);
    *backend = (Backend *)member;
    if (!member)
        return OUT_OF_MEMORY(log);
    bool fast_doubles = gpu->architecture % 10 == 0 && gpu->architecture <= 100;
    member->base = (Backend){.operations = &operations,
                             .log = log,
                             .pace = gpu->processors * (fast_doubles ? 4e9 : 2e8),
                             .sweep_limit = gpu->processors * 4e8};
    member->lane = lane ? lane : &member->own_lane;
    return OK;
}

Status gpu_create(Backend **backend, Gpu *gpu, Pool *pool, Log *log) {
    TRY(create(backend, NULL, gpu, log));
    (*backend)->pool = pool;
    return lane_open(((Member *)*backend)->lane, gpu, 1, log);
}

Status member_create(Backend **backend, Lane *lane, Submit *submit, void *context, Log *log) {
    TRY(create(backend, lane, lane->gpu, log));
    ((Member *)*backend)->submit = submit;
    ((Member *)*backend)->context = context;
    return OK;
}
