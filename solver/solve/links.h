/* A period's link under a given policy, on vectors of doubles that a back end holds. */
#ifndef BELLMAN_LINKS_H
#define BELLMAN_LINKS_H

#include "solver/solve/lottery.h"
#include "solver/solve/period.h"

typedef struct {
    Period *period;
    Backend *backend;
    Workspace work;
    Script script; /* the last one run */
    int vectors;
    bool forward;
    int32_t *indices; /* the host's copy of start, source and next, end to end */
} Links;

/* For moving masses forward, or else for taking values back. */
Status links_open(Links *links, Period *period, int vectors, bool forward, Arena *arena);
/* The same, for vectors that come from the host and go back after each product: the host takes those if it is quicker.
 */
Status links_open_near(Links *links, Period *period, bool forward, Arena *arena);
/* Takes up the chains of the instance's present age. */
Status links_age(Links *links);
/* A state with no action is linked to nothing. */
Status links_set_policy(Links *links, const int32_t *next);
/* In its place, where the stages have a lottery. `entrants` may be NULL if none has DO_ENTER; work.shift of them enter
 * in each period. */
Status links_set_lottery(Links *links, const Lottery *lottery, const double *entrants);
Status links_put(Links *links, int vector, const double *numbers);
Status links_get(Links *links, int vector, double *numbers);

/* The mean of tomorrow's x, which may hold infinities and NaN: over the whole period's link or, unless `whole`, only
 * over the shocks that are not foreseen. `spare` is room for one more vector. */
Status links_expect(Links *links, bool whole, const double *x, double *spare, double *mean);

/* On a vector of finite numbers: the whole link, and only the shocks' part; or their transposes, if it is forward. */
Status links_follow(Links *links, const double *from, double *to);
Status links_chain(Links *links, const double *from, double *to);

/* Each adds to a script that has been cleared, or that links_run has run. */
/* Mass `from` moves on `periods` times, by turns into vectors `to` and `to` + 1. */
void links_push(Links *links, int from, int to, int periods);
/* By work.combination. If measured, script.sum gets the sums of DO_COMBINE. */
void links_combine(Links *links, int to, bool measured);
Status links_run(Links *links);

#endif
