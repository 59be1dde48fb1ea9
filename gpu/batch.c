/* Batches small models without the solver knowing. Each runs as a coroutine, in ordinary sequential code, and pauses
 * when it has a script to run; once all have paused, their scripts go in one round of launches. So values,
 * distributions and equilibria are all batched, whatever stage each model has reached. */
#undef _FORTIFY_SOURCE /* its longjmp refuses to change stacks */
#include "gpu/stream.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10, GUARD_BYTES = 64 << 10, SCRIPTS_A_PROCESSOR = 16 };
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

/* Until each has ended or has a script to run. Gives how many have. */
static int gather_round(Batch *batch, int members, Log *log) {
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
        Status status = post_deliver(&batch->stream.post, log);
        batch->status = batch->status == OK ? status : batch->status;
    }
    return waiting;
}

static Status work(Batch *batch, int members, Log *log) {
    NEW(&batch->stream.arena, batch->member, members, log);
    NEW(&batch->stream.arena, batch->round, members, log); /* NOLINT(bugprone-sizeof-expression) */
    for (int i = 0; i < members; i++)
        TRY(hire(batch, i, log));
    batch->stream.gpu->members += members;
    for (int waiting; (waiting = gather_round(batch, members, log));) {
        bool mixed = false;
        for (int i = 1; i < waiting; i++)
            mixed |= by_code(batch->round + i, batch->round) != 0;
        if (mixed)
            qsort(batch->round, (size_t)waiting, sizeof(Request *), by_code);
        if (batch->status == OK)
            batch->status = stream_round(&batch->stream, batch->round, waiting, log);
    }
    return batch->status;
}

Status gpu_batch(Gpu *gpu, int members, BatchBody *body, void *context, Log *log) {
    size_t bytes = (size_t)members * STACK_BYTES;
    Batch batch = {.body = body, .context = context, .log = log};
    batch.stacks =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (batch.stacks == MAP_FAILED)
        return OUT_OF_MEMORY(log);
    Status status = stream_open(&batch.stream, gpu, members, log);
    if (status == OK)
        status = work(&batch, members, log);
    for (int i = 0; batch.member && i < members; i++)
        backend_destroy(batch.member[i].backend);
    stream_close(&batch.stream);
    munmap(batch.stacks, bytes);
    return status;
}

int gpu_batch_size(const Gpu *gpu, double states) {
    double size = fmin(STATES_IN_FLIGHT / states, SCRIPTS_A_PROCESSOR * gpu->processors);

    return size < 16 ? 1 : (int)size;
}
