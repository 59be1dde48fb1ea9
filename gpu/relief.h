/* How a thread that has ended its batches takes over one of another's. */
#ifndef BELLMAN_RELIEF_H
#define BELLMAN_RELIEF_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct Offer {
    struct Offer *next;
} Offer;

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    int laden;       /* threads that have several batches */
    atomic_int idle; /* threads that wait, and have been offered none */
    Offer *offered;
} Relief;

/* Notes that so many more threads are laden. */
void relief_count(Relief *relief, int more);
/* Gives whether an idle thread has taken it. */
bool relief_offer(Relief *relief, Offer *offer);
/* NULL once no thread is laden. */
Offer *relief_await(Relief *relief);

#endif
