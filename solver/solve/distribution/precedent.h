/* What a stationary distribution tells of the next, whose chain is likely to be much the same. Start from {0}. */
#ifndef BELLMAN_PRECEDENT_H
#define BELLMAN_PRECEDENT_H

#include "solver/expr/variables.h"

typedef struct {
    bool crawled;           /* sweeps did, with no lumping */
    int halvings[MAX_AXES]; /* of the first cells that were cheap enough, as in CellLayout */
} Precedent;

#endif
