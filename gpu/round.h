/* Which launches take some scripts on together. */
#ifndef BELLMAN_ROUND_H
#define BELLMAN_ROUND_H

#include "gpu/request.h"

/* Consecutive requests that have the same code. */
typedef struct {
    Appetite appetite;
    int first, end;
    bool searches; /* some may come to a search */
} Group;

typedef struct {
    Gpu *gpu;
    void *stream;
    Request *const *request;
    int count;
    Launch *launches;     /* on the card */
    const int32_t *place; /* likewise, of each request; NULL if there is one, in the first place */
    Group *group;         /* room for twice the count */
} Round;

/* Of requests in order of their searches: where those that have the middle one's begin and end. */
void requests_in_common(Request *const *request, int count, int *first, int *end);

/* Launches as many turns as the scripts are likely to want. */
Status round_launch(const Round *round, Log *log);
/* Or just these. All but the first are of SEARCH_DONE. */
Status round_take_turns(const Round *round, Resumption resumption, int turns, Log *log);

#endif
