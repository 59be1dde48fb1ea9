/* Proves, for one set of parameter values, that the best next value of some state never falls along its grid. */
#ifndef BELLMAN_PROOF_H
#define BELLMAN_PROOF_H

#include "solver/base/pool.h"
#include "solver/model/instance.h"

typedef struct {
    bool holds;
    const char *obstacle; /* why not */
    int axis;             /* the state that is searched */
    bool flipped;         /* its next value is read from the top down, as for a debt */
    bool nested;          /* a choice open to one state is open to all that follow it */
    int32_t *order;       /* for each line along the axis, its points in the order to visit them; NULL for 0, 1, ... */
} Proof;

Status prove_monotone(const Instance *instance, Pool *pool, Arena *arena, Proof *proof);

#endif
