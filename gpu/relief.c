#include "gpu/relief.h"

void relief_count(Relief *relief, int more) {
    pthread_mutex_lock(&relief->mutex);
    relief->laden += more;
    pthread_cond_broadcast(&relief->changed);
    pthread_mutex_unlock(&relief->mutex);
}

bool relief_offer(Relief *relief, Offer *offer) {
    if (!relief->idle)
        return false;
    pthread_mutex_lock(&relief->mutex);
    const bool taken = relief->idle;
    if (taken) {
        offer->next = relief->offered, relief->offered = offer;
        relief->idle--;
        pthread_cond_signal(&relief->changed);
    }
    pthread_mutex_unlock(&relief->mutex);
    return taken;
}

Offer *relief_await(Relief *relief) {
    pthread_mutex_lock(&relief->mutex);
    relief->idle++;
    while (relief->laden && !relief->offered)
        pthread_cond_wait(&relief->changed, &relief->mutex);
    Offer *offer = relief->offered;
    relief->offered = offer ? offer->next : NULL;
    relief->idle -= !offer;
    pthread_mutex_unlock(&relief->mutex);
    return offer;
}
