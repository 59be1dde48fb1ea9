/* Batches small models without the solver knowing. Each runs as a coroutine, in ordinary sequential code, and pauses
 * when it needs an operator; once all have paused, their operators go in one round of launches. So values,
 * distributions and equilibria are all batched, whatever stage each model has reached. */
#undef _FORTIFY_SOURCE /* its longjmp refuses to change stacks */
#include "gpu/lane.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10, GUARD_BYTES = 64 << 10, JOBS_A_PROCESSOR = 16 };
static const double STATES_IN_FLIGHT = 3e7;

typedef struct Crew Crew;

typedef struct {
    Crew *crew;
    Backend *backend;
    ucontext_t start;
    jmp_buf paused;   /* resuming by swapcontext would cost a system call */
    Request *request; /* what it waits for */
    bool begun, done;
} Coroutine;

struct Crew {
    Lane lane;
    CrewBody *body;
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
        _longjmp(self->crew->scheduler, 1);
    const char *cause = self->crew->status == OK ? NULL : log_errors(self->crew->log);
    return cause ? FAIL(log, MACHINE_FAULT, "%.*s", (int)strcspn(cause, "\n"), cause) : OK;
}

/* makecontext passes only ints. */
static void enter(unsigned low, unsigned high) {
    Coroutine *self = (Coroutine *)((uintptr_t)high << 32 | low); /* NOLINT(performance-no-int-to-ptr) */
    self->crew->body(self->crew->context, self->backend);
    self->done = true;
    self->crew->lane.gpu->members--;
    _longjmp(self->crew->scheduler, 1);
}

/* Returns when the coroutine pauses or ends. */
static void resume(Coroutine *self) {
    if (_setjmp(self->crew->scheduler))
        return;
    if (self->begun)
        _longjmp(self->paused, 1);
    self->begun = true;
    setcontext(&self->start);
    self->done = true; /* it could not start, so the others take its runs */
}

static Status hire(Crew *crew, int i, Log *log) {
    Coroutine *self = &crew->member[i];
    char *stack = crew->stacks + (size_t)i * STACK_BYTES;
    self->crew = crew;
    TRY(member_create(&self->backend, &crew->lane, submit, self, log));
    if (getcontext(&self->start) || mprotect(stack, GUARD_BYTES, PROT_NONE))
        return OUT_OF_MEMORY(log);
    self->start.uc_stack = (stack_t){.ss_sp = stack + GUARD_BYTES, .ss_size = STACK_BYTES - GUARD_BYTES};

    makecontext(&self->start, (void (*)(void))enter, 2, (unsigned)(uintptr_t)self, (unsigned)((uintptr_t)self >> 32));
    return OK;
}

static int by_code(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)(*(Request *const *)left)->search, b = (uintptr_t)(*(Request *const *)right)->search;
    return (a > b) - (a < b);
}

static Status work(Crew *crew, int members, Log *log) {
    NEW(&crew->lane.arena, crew->member, members, log);
    NEW(&crew->lane.arena, crew->round, members, log); /* NOLINT(bugprone-sizeof-expression) */
    for (int i = 0; i < members; i++)
        TRY(hire(crew, i, log));
    crew->lane.gpu->members += members;
    for (int waiting = 1; waiting;) {
        bool mixed = false;
        waiting = 0;
        for (Coroutine *self = crew->member; self < crew->member + members; self++) {
            if (!self->done)
                resume(self);
            if (!self->done) {
                crew->round[waiting++] = self->request;
                mixed |= self->request->search != crew->round[0]->search;
            }
        }
        if (mixed)
            qsort(crew->round, (size_t)waiting, sizeof(Request *), by_code);
        if (waiting && crew->status == OK)
            crew->status = lane_round(&crew->lane, crew->round, waiting, log);
    }
    return crew->status;
}

Status gpu_crew(Gpu *gpu, int members, CrewBody *body, void *context, Log *log) {
    size_t bytes = (size_t)members * STACK_BYTES;
    Crew crew = {.body = body, .context = context, .log = log};
    crew.stacks =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (crew.stacks == MAP_FAILED)
        return OUT_OF_MEMORY(log);
    Status status = lane_open(&crew.lane, gpu, members, log);
    if (status == OK)
        status = work(&crew, members, log);
    for (int i = 0; crew.member && i < members; i++)
        backend_destroy(crew.member[i].backend);
    lane_close(&crew.lane);
    munmap(crew.stacks, bytes);
    return status;
}

int gpu_crew_size(const Gpu *gpu, double states) {
    double size = fmin(STATES_IN_FLIGHT / states, JOBS_A_PROCESSOR * gpu->processors);

    return size < 16 ? 1 : (int)size;
}
