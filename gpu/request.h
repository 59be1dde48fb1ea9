/* A script that is to run on the card, and the launches that it could use. */
#ifndef BELLMAN_REQUEST_H
#define BELLMAN_REQUEST_H

#include "gpu/device.h"

/* A round's first turn is a runner's, unless every script waits for a search. Each later one has the other two. */
typedef enum { DUTY_OPENER, DUTY_SEQUEL, DUTY_SEARCH, DUTIES } Duty;

/* A round's legs: the rung that a script is on, each later one that a climber takes, and then the ladder's closing. */
enum { MOST_LEGS = 10 };
enum { SEARCHES_A_RUNG = 2 };          /* for a climber: the first of all, and a proof */
enum { MOST_FOR_A_CLIMBER = 1 << 19 }; /* over more states `search` climbs quicker, since it has more threads */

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
    const Module *bare;
    bool climbs; /* its sequel is a climber */
    bool at_search;
    int place;           /* of its Launch */
    int searches, ages;  /* that are worth queueing */
    int legs, rung_legs; /* the latter leaves out the closing */
    Appetite appetite[MOST_LEGS][DUTIES];
} Request;

/* Once the first six members and the first leg's modules are set. `company` is how many requests a round may have. */
void request_measure(Request *request, const Gpu *gpu, int company);
/* In a leg that it lacks it wants no blocks, but a climber may still use the others'. */
Appetite request_appetite(const Request *request, int leg, Duty duty);

#endif
