/* What a stationary distribution tells of the next, whose chain is likely to be much the same. Start from {0}. */
#ifndef BELLMAN_PRECEDENT_H
#define BELLMAN_PRECEDENT_H

#include "solver/expr/variables.h"

typedef struct {
    bool crawled;           /* sweeps did, with no lumping */
    double work;            /* that the last iteration with lumping took, from one start; or 0 */
    double dearer;          /* how many times its guess the last exact elimination was found to cost; or 0 */
    int halvings[MAX_AXES]; /* of the first cells that were cheap enough, as in CellLayout */
} Precedent;

#endif
