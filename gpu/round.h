/* Which launches take some scripts on together. */
#ifndef BELLMAN_ROUND_H
#define BELLMAN_ROUND_H

#include "gpu/device.h"

/* A round's first turn is a runner's, unless every script waits for a search. Each later one has the other two. */
typedef enum { DUTY_OPENER, DUTY_SEQUEL, DUTY_SEARCH, DUTIES } Duty;

/* A kernel, and the most that a script could use of it. A climber that is under way needs no opener. */
typedef struct {
    const Module *module;
    int blocks, threads, room;
} Appetite;

/* A round reads only what follows the words, which request_measure works out while the rest is in the cache. */
typedef struct Request {
    Workspace *work;
    Script *script;
    uint64_t word[INLINE_WORDS]; /* as in LaunchArguments */
    const uint64_t *more_words;
    bool climbs; /* its sequel is a climber */
    bool at_search;
    int place;          /* of its Launch */
    int searches, ages; /* that are worth queueing */
    Appetite appetite[DUTIES];
} Request;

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

/* Once the first five members and the modules are set. `company` is how many requests a round may have. */
void request_measure(Request *request, const Gpu *gpu, int company);

/* Launches as many turns as the scripts are likely to want. */
Status round_launch(const Round *round, Log *log);
/* Or just these. All but the first are of SEARCH_DONE. */
Status round_take_turns(const Round *round, Resumption resumption, int turns, Log *log);

#endif
