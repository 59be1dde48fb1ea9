/* The back end's operations on a card. */
#include "gpu/stream.h"

#include "gpu/kit.h"
#include "solver/base/host.h"
#include "solver/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SHARED = 128, LARGEST_CARVED = 4 << 20, LOCKER_BYTES = 32 << 10, LOCKER_STEP = 128 };
enum { STORE_SHARED = STORES, STORE_TABLES, STORE_FORECASTS, STORE_MATRICES, ALL_STORES };
enum { MOST_QUEUED_STATES = LARGEST_PARCEL / 32 };
/* A member that copies less often than this has no use for the post. */
enum { COPIES_A_RUN = 8 };
/* It is the same for every card, and in a batch, so that a run breaks ties alike in any company. */
enum { BREADTH = 3 << 20 };

/* Arrays that are in use in the card's cache, or in a locker: a small store for those that will not be wanted again. */
typedef struct {
    int count, locker;
    size_t stowed;
    atomic_int *users[MOST_SHARED];
} Loans;

typedef struct {
    Backend base;
    Stream own_stream, *stream;
    Submit *submit;
    void *context;
    Request request;
    struct {
        void *memory;
        size_t bytes;
        bool carved;
    } store[ALL_STORES];
    int copies; /* since the last release */
    Kit kit;
    Loans shared, tables;
    const Program *sent_for;   /* whose tables of forecasts are in their store; or NULL */
    int64_t sent[MOST_TABLES]; /* their editions */
} Member;

/* A solver may move between threads, but each thread that runs a batch has entered already. */
static Status enter(Backend *backend) {
    const Member *member = (Member *)backend;
    return member->submit ? OK : device_enter(member->stream->gpu, backend->log);
}

static Status admit(Backend *backend, double bytes, double host_bytes) {
    Member *member = (Member *)backend;
    double available = INFINITY;
    if (bytes > 16e6)
        TRY(gpu_free_bytes(member->stream->gpu, &available, backend->log));
    for (int store = 0; store < STORES; store++)
        available += (double)member->store[store].bytes;
    if (bytes > available)
        return refuse_size(bytes, available, "the model", "GPU memory", backend->log);
    return host_require(host_bytes, "the model", backend->log);
}

static bool posts(const Member *member) {
    return member->stream->capacity > 1 ? member->stream->busy : member->stream->queuing;
}

static Status finish_queue(Member *member) {
    if (!member->stream->queuing)
        return OK;
    member->stream->queuing = false;
    TRY(enter(&member->base));
    return post_deliver(&member->stream->post, member->base.log);
}

static Status free_store(Member *member, int store, Log *log) {
    if (posts(member) && member->store[store].memory && !member->store[store].carved)
        TRY(post_deliver(&member->stream->post, log));
    Status status = member->store[store].carved ? OK
                                                : device_free(member->stream->gpu, member->store[store].memory,
                                                              member->store[store].bytes, log);
    member->store[store].memory = NULL;
    member->store[store].bytes = 0;
    return status;
}

/* Carved memory is not given back until the batches end, so a store that outgrows it at least doubles. */
static Status hold_store(Member *member, int store, size_t bytes, void **memory) {
    Backend *backend = &member->base;
    size_t held = member->store[store].bytes;
    if (bytes > held) {
        bool carved = member->submit && bytes <= LARGEST_CARVED;
        bytes = carved && bytes < 2 * held ? 2 * held : bytes;
        TRY(enter(backend));
        TRY(free_store(member, store, backend->log));
        TRY(carved ? stream_carve(member->stream, bytes, memory, backend->log)
                   : device_allocate(member->stream->gpu, bytes, memory, backend->log));
        member->store[store].memory = *memory;
        member->store[store].bytes = bytes;
        member->store[store].carved = carved;
    }
    *memory = member->store[store].memory;
    return OK;
}

static Status hold(Backend *backend, Store store, size_t bytes, void **memory) {
    return hold_store((Member *)backend, store, bytes, memory);
}

/* Gives whether a copy goes by post. One that does not has to wait for those that do. */
static Status route(Member *member, const void *memory, size_t bytes, bool *posted) {
    member->stream->busy |= ++member->copies > COPIES_A_RUN;
    *posted = posts(member) && post_takes(memory, bytes);
    TRY(enter(&member->base));
    return posts(member) && !*posted ? post_deliver(&member->stream->post, member->base.log) : OK;
}

static Status put(Backend *backend, void *memory, const void *host, size_t bytes) {
    Member *member = (Member *)backend;
    Stream *stream = member->stream;
    bool posted;
    TRY(route(member, memory, bytes, &posted));
    if (!posted)
        return staging_put(&stream->staging, backend->pool, memory, host, bytes, backend->log);
    stream->gpu->upload_bytes += (long long)bytes;
    return post_put(&stream->post, stream->queuing ? NULL : member, memory, host, bytes, backend->log);
}

static Status get(Backend *backend, const Copy *copy, int copies) {
    Member *member = (Member *)backend;
    Stream *stream = member->stream;
    bool waits = false, posted;
    if (stream->capacity == 1) {
        stream->busy |= (member->copies += copies) > COPIES_A_RUN;
        TRY(finish_queue(member));
        TRY(enter(backend));
        return staging_get(&stream->staging, backend->pool, copy, copies, backend->log);
    }
    for (const Copy *end = copy + copies; copy < end; copy++, waits |= posted) {
        TRY(route(member, copy->memory, copy->bytes, &posted));
        TRY(posted ? post_get(&stream->post, member, copy->host, copy->memory, copy->bytes, backend->log)
                   : staging_get(&stream->staging, backend->pool, copy, 1, backend->log));
    }
    return waits ? member->submit(member->context, NULL, backend->log) : OK;
}

static Status stow(Member *member, Loans *loans, const void *array, size_t bytes, const void **shared) {
    char *place;
    TRY(hold_store(member, loans->locker, LOCKER_BYTES, (void **)&place));
    *shared = place += loans->stowed;
    loans->stowed += (bytes + LOCKER_STEP - 1) / LOCKER_STEP * LOCKER_STEP;
    return put(&member->base, place, array, bytes);
}

/* An array that is `passing` would only crowd the cache. Its hash may be NULL. */
static Status borrow(Member *member, Loans *loans, const void *array, size_t bytes, const Hash *hash, bool passing,
                     const void **shared) {
    Backend *backend = &member->base;
    Stream *stream = member->stream;
    Loan loan;
    if (passing && loans->stowed + bytes <= LOCKER_BYTES)
        return stow(member, loans, array, bytes, shared);
    if (loans->count == MOST_SHARED)
        return FAIL(backend->log, MACHINE_FAULT, "the model has more than %d arrays for the GPU", MOST_SHARED);
    TRY(enter(backend));
    TRY(cache_borrow(member->submit ? &stream->hoard : NULL, &stream->staging, backend->pool,
                     hash ? *hash : cache_key(backend->pool, array, bytes), array, bytes, &loan, backend->log));
    *shared = loan.memory, loans->users[loans->count++] = loan.users;
    return OK;
}

static void give_back(Loans *loans) {
    while (loans->count)
        --*loans->users[--loans->count];
    loans->stowed = 0;
}

static Status share(Backend *backend, const void *array, size_t bytes, const void **shared) {
    Member *member = (Member *)backend;
    return borrow(member, &member->shared, array, bytes, NULL, member->submit && posts(member), shared);
}

static void release(Backend *backend) {
    Member *member = (Member *)backend;
    member->copies = 0, member->sent_for = NULL;
    give_back(&member->shared);
    give_back(&member->tables);
}

static Status load(Backend *backend, const Program *reward, const Workspace *work) {
    Member *member = (Member *)backend;
    member->stream->busy |= member->submit && has_controls(work);
    TRY(enter(backend));
    return kit_load(&member->kit, member->stream->gpu, reward, work, (Pause){member->submit, member->context},
                    backend->log);
}

/* Tables of forecasts change from step to step, and their editions say which have. */
static Status send_forecasts(Member *member, const Closure *reward, uint64_t *word) {
    size_t bytes = 0;
    char *place;
    for (int t = 0; t < reward->program->tables; t++)
        bytes += reward->edition[t] ? closure_table_bytes(reward, t) : 0;
    const bool known = member->sent_for == reward->program;
    member->sent_for = NULL;
    TRY(hold_store(member, STORE_FORECASTS, bytes, (void **)&place));
    for (int t = 0; t < reward->program->tables; t++) {
        const bool held = reward->edition[t] == HELD_TABLE;
        if (!reward->edition[t])
            continue;
        if (!held && (!known || member->sent[t] != reward->edition[t]))
            TRY(put(&member->base, place, reward->table[t], closure_table_bytes(reward, t)));
        member->sent[t] = reward->edition[t], word[t] = held ? (uintptr_t)reward->table[t] : (uintptr_t)place;
        place += closure_table_bytes(reward, t);
    }
    member->sent_for = reward->program;
    return OK;
}

/* A state and its next value have one grid, which may be large enough to be worth hashing only once. */
static Status fill_words(Member *member, const Closure *reward, uint64_t *word) {
    memcpy(word, reward->constant, (size_t)reward->program->constants * sizeof *word);
    word += reward->program->constants;
    for (int t = 0; t < reward->program->tables; t++) {
        const void *table = NULL;
        int same = 0;
        while (reward->table[same] != reward->table[t])
            same++;
        if (same == t && !reward->edition[t])
            TRY(borrow(member, &member->tables, reward->table[t], closure_table_bytes(reward, t),
                       closure_table_hash(reward, t), member->stream->busy, &table));
        word[t] = same == t ? (uintptr_t)table : word[same];
    }
    return send_forecasts(member, reward, word);
}

static Status set(Backend *backend, const Closure *reward) {
    Member *member = (Member *)backend;
    Request *request = &member->request;
    int count = reward->program->constants + reward->program->tables;
    if (reward->aged && count <= INLINE_WORDS) {
        memcpy(request->word, reward->constant, (size_t)reward->program->constants * sizeof *request->word);
        return OK;
    }
    if (member->tables.count) /* once given back, they may be overwritten */
        TRY(finish_queue(member));
    give_back(&member->tables);
    request->more_words = NULL;
    if (count <= INLINE_WORDS)
        return fill_words(member, reward, request->word);
    Arena scratch = {0};
    uint64_t *word;
    NEW(&scratch, word, count, backend->log);
    Status status = fill_words(member, reward, word);
    if (status == OK)
        status = borrow(member, &member->tables, word, (size_t)count * sizeof *word, NULL,
                        member->submit || member->stream->busy, (const void **)&request->more_words);
    arena_free(&scratch);
    return status;
}

static Status write_request(Member *member, Workspace *work, Script *script) {
    member->request.work = work;
    member->request.script = script;
    TRY(enter(&member->base));
    return kit_equip(&member->kit, member->stream->gpu, &member->request, member->base.log);
}

static Status run(Backend *backend, Workspace *work, Script *script) {
    Member *member = (Member *)backend;
    Request *request = &member->request;
    TRY(finish_queue(member));
    TRY(write_request(member, work, script));
    if (work->blas) {
        TRY(blas_prepare(member->stream, work->single, backend->log));
        TRY(post_deliver(&member->stream->post, backend->log));
        return blas_run(member->stream, request, backend->log);
    }
    stream_pack(member->stream, request);
    if (member->submit) {
        TRY(member->submit(member->context, request, backend->log));
    } else {
        TRY(stream_start(member->stream, &request, 1, backend->log));
        TRY(stream_wait(member->stream, backend->log));
    }
    stream_unpack(member->stream, request);
    return OK;
}

static Status queue(Backend *backend, const Workspace *work, Script *script, const Copy *copy, int copies) {
    Member *member = (Member *)backend;
    TRY(write_request(member, (Workspace *)work, script));
    TRY(stream_queue(member->stream, &member->request, backend->log));
    for (; copies--; copy++)
        TRY(post_get(&member->stream->post, NULL, copy->host, copy->memory, copy->bytes, backend->log));
    return OK;
}

static Status multiply(Backend *backend, Products products) {
    Member *member = (Member *)backend;
    size_t bytes = sizeof(double) * (((size_t)products.m + (size_t)products.n) * (size_t)products.length +
                                     (size_t)products.m * (size_t)products.n);
    double available;
    void *room;
    TRY(gpu_free_bytes(member->stream->gpu, &available, backend->log));
    if ((double)bytes > available / 2)
        return backend->host->operations->multiply(backend->host, products);
    TRY(hold_store(member, STORE_MATRICES, bytes, &room));
    TRY(blas_products(member->stream, products, room, backend->log));
    return free_store(member, STORE_MATRICES, backend->log);
}

static bool prefers_blas(const GridShape *shape) { return tile_capacity(shape, sizeof(double)) < NARROWEST_TILE; }

static void destroy(Backend *backend) {
    Member *member = (Member *)backend;
    Log ignored = {0};
    release(backend);
    device_enter(member->stream->gpu, &ignored);
    for (int store = 0; store < ALL_STORES; store++)
        free_store(member, store, &ignored);
    stream_close(&member->own_stream);
    backend_destroy(backend->host);
    log_free(&ignored);
    free(member);
}

static Status create(Backend **backend, Stream *stream, Gpu *gpu, Pool *pool, Log *log) {
    static const BackendOperations operations = {load, set, admit, hold,     share,        release, put,
                                                 get,  run, queue, multiply, prefers_blas, destroy};
    Member *member = calloc(1, sizeof *member);
    *backend = (Backend *)member;
    if (!member)
        return OUT_OF_MEMORY(log);
    bool fast_doubles = gpu->architecture % 10 == 0 && gpu->architecture <= 100;
    member->base = (Backend){.operations = &operations,
                             .log = log,
                             .pool = pool,
                             .pace = gpu->processors * (fast_doubles ? 4e9 : 2e8),
                             .steps_a_run = MOST_RECORDED,
                             .periods_a_cycle = 32,
                             .breadth = BREADTH,
                             .room = gpu->room,
                             .queues = stream ? 0 : MOST_QUEUED_STATES};
    member->shared.locker = STORE_SHARED, member->tables.locker = STORE_TABLES;
    member->stream = stream ? stream : &member->own_stream;
    member->stream->gpu = gpu;
    return cpu_create(&member->base.host, pool, log);
}

Status gpu_create(Backend **backend, Gpu *gpu, Pool *pool, Log *log) {
    TRY(create(backend, NULL, gpu, pool, log));
    TRY(stream_open(((Member *)*backend)->stream, gpu, 1, false, log));
    pool_start(pool);
    return OK;
}

Status member_create(Backend **backend, Stream *stream, int place, Submit *submit, void *context, Log *log) {
    TRY(create(backend, stream, stream->gpu, NULL, log));
    ((Member *)*backend)->request.place = place;
    ((Member *)*backend)->submit = submit;
    ((Member *)*backend)->context = context;
    return OK;
}
