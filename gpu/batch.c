/* Batches small models without the solver knowing. Each runs as a coroutine, in ordinary sequential code, and pauses
 * when it has a script to run; once all have paused, their scripts go in one round of launches. So values,
 * distributions and equilibria are all batched, whatever stage each model has reached. A thread may have two such
 * batches, and works on one while the card does the other. */
#undef _FORTIFY_SOURCE /* its longjmp refuses to change stacks */
#include "gpu/stream.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10, GUARD_BYTES = 64 << 10, SCRIPTS_A_PROCESSOR = 16, SOLOS_A_PROCESSOR = 8 };
static const double STATES_IN_FLIGHT = 3e7;

typedef struct Batch Batch;

typedef struct {
    Batch *batch;
    Backend *backend;
    ucontext_t start;
    jmp_buf paused;           /* resuming by swapcontext would cost a system call */
    Request *request;         /* what it waits for; NULL for the post */
    bool begun, done, queued; /* the last: its request is in the coming round */
} Coroutine;

struct Batch {
    Stream stream;
    BatchBody *body;
    void *context;
    jmp_buf scheduler;
    Coroutine *member;
    Request **round;
    int members, started; /* the latter: requests that the card has in hand */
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
    self->done = true;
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
    TRY(member_create(&self->backend, &batch->stream, submit, self, log));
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
    return a->runner != b->runner ? compare_addresses(a->runner, b->runner) : compare_addresses(a->search, b->search);
}

static void note(Batch *batch, Status status) { batch->status = batch->status == OK ? status : batch->status; }

/* Until each has ended or has a script to run. Gives how many have. */
static int gather_round(Batch *batch, Log *log) {
    const int members = batch->members;
    int waiting = 0;
    for (int i = 0; i < members; i++)
        batch->member[i].queued = false;
    for (bool copying = true; copying;) {
        copying = false;
        for (Coroutine *self = batch->member; self < batch->member + members; self++) {
            if (self->done || self->queued)
                continue;
            resume(self);
            if ((self->queued = !self->done && self->request))
                batch->round[waiting++] = self->request;
            copying |= !self->done && !self->queued;
        }
        note(batch, post_deliver(&batch->stream.post, log));
    }
    return waiting;
}

/* Gives false once all its members have ended. */
static bool take_turn(Batch *batch, Log *log) {
    if (batch->started && batch->status == OK)
        batch->status = stream_receive(&batch->stream, batch->round, batch->started, log);
    const int waiting = batch->started = gather_round(batch, log);
    bool mixed = false;
    for (int i = 1; i < waiting; i++)
        mixed |= by_code(batch->round + i, batch->round) != 0;
    if (mixed)
        qsort(batch->round, (size_t)waiting, sizeof(Request *), by_code);
    if (waiting && batch->status == OK)
        batch->status = stream_start(&batch->stream, batch->round, waiting, log);
    return waiting;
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

static void close_batch(Batch *batch) {
    for (int i = 0; batch->member && i < batch->members; i++)
        backend_destroy(batch->member[i].backend);
    stream_close(&batch->stream);
    if (batch->stacks)
        munmap(batch->stacks, (size_t)batch->members * STACK_BYTES);
}

void gpu_expect_batches(Gpu *gpu, int batches) {
    gpu->batches = batches;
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
    Batch batch[2] = {0};
    Status status = OK;
    for (int b = 0; b < batches && status == OK; b++) {
        batch[b] = (Batch){.body = body, .context = context, .members = (members + b) / batches, .log = log};
        status = open_batch(&batch[b], gpu, log);
    }
    gpu->members += status == OK ? members : 0;
    for (bool busy = status == OK; busy;) {
        busy = false;
        for (int b = 0; b < batches; b++)
            busy |= take_turn(&batch[b], log);
    }
    for (int b = 0; b < batches; b++) {
        status = status == OK ? batch[b].status : status;
        close_batch(&batch[b]);
    }
    return status;
}

int gpu_batch_size(const Gpu *gpu, double states, bool solos) {
    double size = fmin(STATES_IN_FLIGHT / states, (solos ? SOLOS_A_PROCESSOR : SCRIPTS_A_PROCESSOR) * gpu->processors);
    return size < 16 ? 1 : (int)size;
}
