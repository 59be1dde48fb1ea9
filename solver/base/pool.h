/* Threads for parallel loops. Callers cut work into tasks whose results do not depend on who runs them. */
#ifndef BELLMAN_POOL_H
#define BELLMAN_POOL_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

/* For a lock that is held for less time than it takes to sleep and wake. */
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#define BRIEF_MUTEX PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#else
#define BRIEF_MUTEX PTHREAD_MUTEX_INITIALIZER
#endif

typedef struct Pool Pool;
typedef void PoolTask(void *context, int64_t task, int worker);

/* NULL is a valid pool, of the calling thread alone. A thread that cannot be started is done without. */
Pool *pool_create(int threads);
/* Otherwise the threads start with the first loop that needs them. */
void pool_start(Pool *pool);
int pool_size(const Pool *pool);
void pool_for(Pool *pool, int64_t tasks, PoolTask *body, void *context);
/* The two halves of that. The other threads work in between, and another loop that needs them ends this first. */
void pool_begin(Pool *pool, int64_t tasks, PoolTask *body, void *context);
void pool_end(Pool *pool);
void pool_destroy(Pool *pool);

/* Has an idle thread do early what the caller would otherwise wait for. It may be done at any later time, or never. */
typedef void PoolErrand(void *memory, size_t bytes);
void pool_send(Pool *pool, PoolErrand *body, void *memory, size_t bytes);

/* As NEW, for a large block that will be filled only gradually. */
#define NEW_SOON(pool, arena, pointer, count, log)                                                                     \
    do {                                                                                                               \
        NEW(arena, pointer, count, log);                                                                               \
        pool_send(pool, arena_populate, pointer, (size_t)(count) * sizeof *(pointer));                                 \
    } while (0)

/* A plain loop over `count` items, in stretches that only the count decides. Gives how many there were. */
enum { MOST_STRETCHES = 64 };
typedef void PoolStretch(void *context, int64_t first, int64_t end, int stretch);
int pool_stretches(Pool *pool, int64_t count, PoolStretch *body, void *context);
void pool_copy(Pool *pool, void *to, const void *from, size_t bytes);

#endif
