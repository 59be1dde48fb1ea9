/* When to stop. With d = TW - W, the solution lies within W + [min d, max d] / (1 - discount) (MacQueen 1966,
 * Porteus 1971), and V is as close to its solution as W is to its own. */
#ifndef BELLMAN_RULE_H
#define BELLMAN_RULE_H

#include "solver/kernel/job.h"

typedef struct {
    double discount, tol;
    double rounding;  /* of one step */
    double noise;     /* as in Values */
    double row_error; /* as in Stage */
} Problem;

typedef struct {
    double shift, bound; /* V + shift is within `bound` of the solution, if the search was exact */
    double quiet;        /* what is left to gain: the bound without rounding or noise */
    double floor;        /* the bound that rounding alone would leave */
    double span_goal;    /* the quiet span at which the next step would end it */
    double recentre;     /* to add to W before going on; usually 0 */
    bool at_floor;       /* rounding alone exceeds tol */
    bool in_noise;       /* and what is left could all be rounding */
    bool done;
} Verdict;

Verdict rule_judge(const Problem *problem, const double *tally);

#endif
