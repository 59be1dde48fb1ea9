/* Batches small models without the solver knowing. Each runs as a coroutine, in ordinary sequential code, and pauses
 * when it has a script to run; once all have paused, their scripts go in one round of launches. So values,
 * distributions and equilibria are all batched, whatever stage each model has reached. A thread may have several
 * such batches, and works on one while the card does the others. */
#undef _FORTIFY_SOURCE /* its longjmp refuses to change stacks */
#include "gpu/stream.h"

#include "solver/base/host.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10, GUARD_BYTES = 64 << 10, SCRIPTS_A_PROCESSOR = 16, LONG_SCRIPTS_A_PROCESSOR = 8 };
enum { MEMBERS_A_TURN = 16, HELD_AMONG = 4 };
static const double STATES_IN_FLIGHT = 3e7;

typedef struct Batch Batch;
typedef enum { ON_HOST, ON_CARD, ENDED } BatchPhase;

typedef struct {
    Batch *batch;
    Backend *backend;
    ucontext_t start;
    jmp_buf paused;           /* resuming by swapcontext would cost a system call */
    Request *request;         /* what it waits for; NULL for the post */
    bool begun, done, queued; /* the last: its request is in the coming round */
} Coroutine;

struct Batch {
    Offer offer; /* first, so that it stands for the batch */
    Stream stream;
    BatchBody *body;
    void *context;
    jmp_buf scheduler;
    Coroutine *member;
    Request **round;
    int members, waiting; /* the latter: requests in the round */
    int held;             /* of those, the first so many are left for a later one */
    bool patient;         /* it has many runs still to come */
    BatchPhase phase;
    double rank;  /* on the host, the seconds that it still needs; on the card, when it left */
    int next;     /* the member to resume */
    bool copying; /* one before that waits for the post */
    char *stacks;
    Status status;
    Log *log;
};

static Status submit(void *context, Request *request, Log *log) {
    Coroutine *self = context;
    self->request = request;
    if (!_setjmp(self->paused))
        _longjmp(self->batch->scheduler, 1);
    const char *cause = self->batch->status == OK ? NULL : log_errors(self->batch->log);
    return cause ? FAIL(log, MACHINE_FAULT, "%.*s", (int)strcspn(cause, "\n"), cause) : OK;
}

/* makecontext passes only ints. */
static void enter(unsigned low, unsigned high) {
    Coroutine *self = (Coroutine *)((uintptr_t)high << 32 | low); /* NOLINT(performance-no-int-to-ptr) */
    self->batch->body(self->batch->context, self->backend);
    self->done = true, self->batch->patient = false;
    self->batch->stream.gpu->members--;
    _longjmp(self->batch->scheduler, 1);
}

/* Returns when the coroutine pauses or ends. */
static void resume(Coroutine *self) {
    if (_setjmp(self->batch->scheduler))
        return;
    if (self->begun)
        _longjmp(self->paused, 1);
    self->begun = true;
    setcontext(&self->start);
    self->done = true; /* it could not start, so the others take its runs */
}

static Status hire(Batch *batch, int i, Log *log) {
    Coroutine *self = &batch->member[i];
    char *stack = batch->stacks + (size_t)i * STACK_BYTES;
    self->batch = batch;
    TRY(member_create(&self->backend, &batch->stream, i, submit, self, log));
    if (getcontext(&self->start) || mprotect(stack, GUARD_BYTES, PROT_NONE))
        return OUT_OF_MEMORY(log);
    self->start.uc_stack = (stack_t){.ss_sp = stack + GUARD_BYTES, .ss_size = STACK_BYTES - GUARD_BYTES};

    makecontext(&self->start, (void (*)(void))enter, 2, (unsigned)(uintptr_t)self, (unsigned)((uintptr_t)self >> 32));
    return OK;
}

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static int by_code(const void *left, const void *right) {
    const Request *a = *(Request *const *)left, *b = *(Request *const *)right;
    int order = 0;
    for (int duty = DUTIES - 1; duty >= 0 && !order; duty--)
        order = compare_addresses(a->appetite[0][duty].module, b->appetite[0][duty].module);
    return order;
}

static void note(Batch *batch, Status status) { batch->status = batch->status == OK ? status : batch->status; }

/* Resumes the next few members. Gives true once each has ended or has a script to run. */
static bool gather_round(Batch *batch, Log *log) {
    for (int left = MEMBERS_A_TURN; left && batch->next < batch->members; batch->next++) {
        Coroutine *self = &batch->member[batch->next];
        if (self->done || self->queued)
            continue;
        resume(self), left--;
        if ((self->queued = !self->done && self->request))
            batch->round[batch->waiting++] = self->request;
        batch->copying |= !self->done && !self->queued;
    }
    if (batch->next < batch->members)
        return false;
    note(batch, post_deliver(&batch->stream.post, log));
    const bool gathered = !batch->copying;
    batch->next = 0, batch->copying = false;
    return gathered;
}

/* A few runs may have a reward of their own, as where an exponent is whole. They would take as many launches as all the
 * others, so they wait for more of their kind. */
static void hold_back_few(Batch *batch) {
    Request **round = batch->round;
    int first, end;
    requests_in_common(round, batch->waiting, &first, &end);
    const int others = batch->waiting - (end - first);
    if (others * HELD_AMONG > batch->waiting)
        return;
    for (batch->held = first; end < batch->waiting; batch->held++, end++) {
        Request *common = round[batch->held];
        round[batch->held] = round[end], round[end] = common;
    }
    qsort(round + others, (size_t)(batch->waiting - others), sizeof(Request *), by_code);
}

static void start_round(Batch *batch, Log *log) {
    bool mixed = false;
    for (int i = 1; i < batch->waiting; i++)
        mixed |= by_code(batch->round + i, batch->round) != 0;
    if (mixed)
        qsort(batch->round, (size_t)batch->waiting, sizeof(Request *), by_code);
    if (mixed && batch->patient)
        hold_back_few(batch);
    batch->phase = batch->waiting ? ON_CARD : ENDED;
    if (batch->waiting && batch->status == OK)
        batch->status = stream_start(&batch->stream, batch->round + batch->held, batch->waiting - batch->held, log);
}

static void end_round(Batch *batch, Log *log) {
    if (batch->status == OK)
        batch->status = stream_wait(&batch->stream, log);
    for (int i = batch->held; i < batch->waiting; i++)
        batch->member[batch->round[i]->place].queued = false;
    batch->phase = ON_HOST, batch->waiting = batch->held, batch->held = 0, batch->rank = 0;
}

static void take_turn(Batch *batch, Log *log) {
    const double start = host_seconds();
    if (gather_round(batch, log))
        start_round(batch, log);
    const double end = host_seconds();
    batch->rank = batch->phase == ON_HOST ? (end - start) * (batch->members - batch->next) / MEMBERS_A_TURN : end;
}

static Status open_batch(Batch *batch, Gpu *gpu, Log *log) {
    void *stacks = mmap(NULL, (size_t)batch->members * STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stacks == MAP_FAILED)
        return OUT_OF_MEMORY(log);
    batch->stacks = stacks;
    TRY(stream_open(&batch->stream, gpu, batch->members, true, log));
    NEW(&batch->stream.arena, batch->member, batch->members, log);
    NEW(&batch->stream.arena, batch->round, batch->members, log); /* NOLINT(bugprone-sizeof-expression) */
    for (int i = 0; i < batch->members; i++)
        TRY(hire(batch, i, log));
    return OK;
}

static Status close_batch(Batch *batch) {
    if (!batch)
        return OK;
    const Status status = batch->status;
    for (int i = 0; batch->member && i < batch->members; i++)
        backend_destroy(batch->member[i].backend);
    stream_close(&batch->stream);
    if (batch->stacks)
        munmap(batch->stacks, (size_t)batch->members * STACK_BYTES);
    free(batch);
    return status;
}

/* Preparing runs takes the host far longer than steering them. So of the batches that it has, the one that is nearest
 * to its round goes first. If the card has them all, it waits for the one that left first. */
static Batch *next_in_turn(Batch *const *batch, int count, Log *log) {
    Batch *next = batch[0];
    for (Batch *const *own = batch; own < batch + count; own++) {
        if (count > 1 && (*own)->phase == ON_CARD && !stream_is_busy(&(*own)->stream))
            end_round(*own, log);
        if ((*own)->phase != next->phase ? (*own)->phase == ON_HOST : (*own)->rank < next->rank)
            next = *own;
    }
    if (next->phase == ON_CARD)
        end_round(next, log);
    return next;
}

static Status run_batches(Batch **batch, int count, Relief *relief, Log *log) {
    Status status = OK;
    relief_count(relief, count > 1);
    while (count > 0) {
        Batch *own = next_in_turn(batch, count, log);
        const bool gives = count > 1 && own->status == OK && relief_offer(relief, &own->offer);
        if (!gives)
            take_turn(own, log);
        if (!gives && own->phase != ENDED)
            continue;
        for (int b = 0; b < count; b++)
            batch[b] = batch[b] == own ? batch[count - 1] : batch[b];
        relief_count(relief, -(--count == 1));
        const Status closed = gives ? OK : close_batch(own);
        status = status == OK ? closed : status;
    }
    return status;
}

void gpu_expect_batches(Gpu *gpu, int batches, bool lasting) {
    gpu->batches = batches, gpu->lasting = lasting;
    depot_rewind(&gpu->on_card);
    depot_rewind(&gpu->pinned);
}

void gpu_end_batches(Gpu *gpu) {
    Log ignored = {0};
    device_enter(gpu, &ignored);
    depot_empty(gpu, &gpu->on_card);
    depot_empty(gpu, &gpu->pinned);
    log_free(&ignored);
}

Status gpu_batch(Gpu *gpu, int members, int batches, BatchBody *body, void *context, Log *log) {
    Batch *batch[MOST_BATCHES] = {0};
    Status status = OK;
    for (int b = 0; b < batches && status == OK; b++) {
        if ((batch[b] = malloc(sizeof(Batch))))
            *batch[b] = (Batch){.body = body,
                                .context = context,
                                .members = (members + b) / batches,
                                .patient = gpu->lasting,
                                .log = log};
        status = batch[b] ? open_batch(batch[b], gpu, log) : OUT_OF_MEMORY(log);
    }
    for (int b = 0; b < batches && status != OK; b++)
        close_batch(batch[b]);
    TRY(status);
    gpu->members += members;
    status = run_batches(batch, batches, &gpu->relief, log);
    while (status == OK && (*batch = (Batch *)relief_await(&gpu->relief))) {
        (*batch)->log = log;
        status = run_batches(batch, 1, &gpu->relief, log);
    }
    return status;
}

int gpu_batch_size(const Gpu *gpu, double states, bool long_rounds) {
    double size = fmin(STATES_IN_FLIGHT / states,
                       (long_rounds ? LONG_SCRIPTS_A_PROCESSOR : SCRIPTS_A_PROCESSOR) * gpu->processors);
    return size < 16 ? 1 : (int)size;
}
