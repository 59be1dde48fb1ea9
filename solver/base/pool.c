/* A loop ends when its tasks are done, not when every thread has shown up, so a busy machine does not stall it. */
#include "solver/base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { SPINS = 1 << 14, STACK_BYTES = 1 << 20, SHORTEST_STRETCH = 4096, MOST_ERRANDS = 16 };
enum { WORTH_THREADS = 384 << 10, BYTES_A_TASK = 64 << 10 }; /* of a copy */

/* Each worker starts on its own share, which keeps its data in its cache from loop to loop, and then helps others. */
typedef struct {
    alignas(64) atomic_llong next;
    int64_t end;
    pthread_t follower[2];
    int followers;
    Pool *pool;
} Share;

typedef struct {
    PoolErrand *body;
    void *memory;
    size_t bytes;
} Chore;

struct Pool {
    alignas(64) atomic_llong epoch; /* odd while a loop is open */
    alignas(64) atomic_int inside;
    atomic_int sleepers;
    atomic_bool closing;
    PoolTask *body;
    void *context;
    int size;
    bool started;
    cpu_set_t allowed;
    int home;                   /* the core of the first thread, when it started the others */
    Chore errand[MOST_ERRANDS]; /* a ring, which the second thread works through */
    atomic_llong sent, done;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    Share share[];
};

static void relax(int spin) {
    if (spin % 256 == 255)
        sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static void drain(Pool *pool, int worker) {
    for (int offset = 0; offset < pool->size; offset++) {
        Share *share = &pool->share[(worker + offset) % pool->size];
        for (int64_t task; atomic_load(&share->next) < share->end && (task = share->next++) < share->end;)
            pool->body(pool->context, task, worker);
    }
}

static int64_t await_change(Pool *pool, int64_t seen) {
    for (int spin = 0; spin < SPINS && pool->epoch == seen; spin++)
        relax(spin);
    if (pool->epoch == seen) {
        pthread_mutex_lock(&pool->mutex);
        pool->sleepers++;
        while (pool->epoch == seen && !pool->closing)
            pthread_cond_wait(&pool->wake, &pool->mutex);
        pool->sleepers--;
        pthread_mutex_unlock(&pool->mutex);
    }
    return pool->epoch;
}

static void *work(void *argument);

/* Linux may leave a new thread waiting behind its maker for longer than a small model takes. So it is moved to a core
 * of its own, and then let go. */
static void seat(const Pool *pool, pthread_t thread, int worker) {
    const int cores = CPU_COUNT(&pool->allowed);
    if (cores < 2 || pool->home < 0)
        return;
    int core = pool->home;
    for (int left = worker % cores; left; left -= CPU_ISSET(core, &pool->allowed))
        core = (core + 1) % CPU_SETSIZE;
    cpu_set_t one = {0};
    CPU_SET(core, &one);
    pthread_setaffinity_np(thread, sizeof one, &one);
    pthread_setaffinity_np(thread, sizeof pool->allowed, &pool->allowed);
}

/* Starting a thread takes as long as a short loop, so each starts only the next few. */
static void start_followers(Share *leader) {
    Pool *pool = leader->pool;
    const int first = leader == pool->share ? 1 : 2 * (int)(leader - pool->share), end = first == 1 ? 2 : first + 2;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes))
        return;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (int worker = first; worker < end && worker < pool->size; worker++)
        if (!pthread_create(leader->follower + leader->followers, &attributes, work, pool->share + worker))
            seat(pool, leader->follower[leader->followers++], worker);
    pthread_attr_destroy(&attributes);
}

static void join_followers(const Share *leader) {
    for (int k = 0; k < leader->followers; k++)
        pthread_join(leader->follower[k], NULL);
}

static void *work(void *argument) {
    Share *share = argument;
    Pool *pool = share->pool;
    start_followers(share);
    for (int64_t seen = 0; !pool->closing;) {
        seen = await_change(pool, seen);
        for (; share == pool->share + 1 && pool->done < pool->sent && !pool->closing; pool->done++) {
            const Chore *errand = &pool->errand[pool->done % MOST_ERRANDS];
            errand->body(errand->memory, errand->bytes);
        }
        if (seen % 2 == 0)
            continue;
        pool->inside++;
        if (pool->epoch == seen)
            drain(pool, (int)(share - pool->share));
        pool->inside--;
    }
    join_followers(share);
    return NULL;
}

static void advance(Pool *pool, int step) {
    pool->epoch += step;
    if (pool->sleepers) { /* were the mutex held meanwhile, they would fall asleep on that, and wake one by one */
        pthread_mutex_lock(&pool->mutex);
        pthread_mutex_unlock(&pool->mutex);
        pthread_cond_broadcast(&pool->wake);
    }
}

void pool_start(Pool *pool) {
    if (!pool || pool->started)
        return;
    pool->started = true;
    pool->home = sched_getaffinity(0, sizeof pool->allowed, &pool->allowed) ? -1 : sched_getcpu();
    start_followers(pool->share);
}

Pool *pool_create(int threads) {
    Pool *pool = threads > 1 ? aligned_alloc(alignof(Pool), sizeof(Pool) + (size_t)threads * sizeof(Share)) : NULL;
    if (!pool)
        return NULL;
    *pool = (Pool){.size = threads, .mutex = BRIEF_MUTEX, .wake = PTHREAD_COND_INITIALIZER};
    for (int worker = 0; worker < threads; worker++)
        pool->share[worker] = (Share){.pool = pool};
    return pool;
}

int pool_size(const Pool *pool) { return pool ? pool->size : 1; }

void pool_begin(Pool *pool, int64_t tasks, PoolTask *body, void *context) {
    if (!pool || tasks < 2) {
        for (int64_t task = 0; task < tasks; task++)
            body(context, task, 0);
        return;
    }
    pool_start(pool);
    pool_end(pool);
    pool->body = body;
    pool->context = context;
    for (int worker = 0; worker < pool->size; worker++) {
        atomic_store_explicit(&pool->share[worker].next, tasks * worker / pool->size, memory_order_relaxed);
        pool->share[worker].end = tasks * (worker + 1) / pool->size;
    }
    advance(pool, 1);
}

void pool_end(Pool *pool) {
    if (!pool || pool->epoch % 2 == 0)
        return;
    drain(pool, 0);
    pool->epoch++;
    for (int spin = 0; pool->inside; spin++)
        relax(spin);
}

void pool_for(Pool *pool, int64_t tasks, PoolTask *body, void *context) {
    pool_begin(pool, tasks, body, context);
    if (tasks > 1)
        pool_end(pool);
}

void pool_send(Pool *pool, PoolErrand *body, void *memory, size_t bytes) {
    if (!pool || pool->sent - pool->done == MOST_ERRANDS)
        return;
    pool_start(pool);
    pool->errand[pool->sent % MOST_ERRANDS] = (Chore){body, memory, bytes};
    pool->sent++;
    advance(pool, 2);
}

typedef struct {
    PoolStretch *body;
    void *context;
    int64_t count, stretches;
} Stretching;

static void stretch_task(void *context, int64_t task, int worker) {
    const Stretching *job = context;
    (void)worker;
    job->body(job->context, job->count * task / job->stretches, job->count * (task + 1) / job->stretches, (int)task);
}

int pool_stretches(Pool *pool, int64_t count, PoolStretch *body, void *context) {
    int64_t stretches = count / SHORTEST_STRETCH;
    stretches = stretches < 1 ? 1 : stretches > MOST_STRETCHES ? MOST_STRETCHES : stretches;
    pool_for(pool, stretches, stretch_task, &(Stretching){body, context, count, stretches});
    return (int)stretches;
}

typedef struct {
    char *to;
    const char *from;
    size_t bytes;
} Copying;

static void copy_task(void *context, int64_t task, int worker) {
    const Copying *job = context;
    const size_t first = (size_t)task * BYTES_A_TASK, left = job->bytes - first;
    (void)worker;
    memcpy(job->to + first, job->from + first, left < BYTES_A_TASK ? left : BYTES_A_TASK);
}

void pool_copy(Pool *pool, void *to, const void *from, size_t bytes) {
    pool_for(bytes < WORTH_THREADS ? NULL : pool, (int64_t)((bytes + BYTES_A_TASK - 1) / BYTES_A_TASK), copy_task,
             &(Copying){to, from, bytes});
}

void pool_destroy(Pool *pool) {
    if (!pool)
        return;
    pool->closing = true;
    advance(pool, 2);
    join_followers(pool->share);
    free(pool);
}
