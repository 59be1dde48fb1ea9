/* An index that misses its list gives NaN, which a comparison would hide. So each is looked for before it can do harm.
 */
#ifndef BELLMAN_INDICES_H
#define BELLMAN_INDICES_H

#include "solver/plan/motion.h"

/* Conditions, as nodes of the graph. Each is NO_NODE where it cannot hold. */
typedef struct {
    int nodes;      /* the length of `missed` */
    int *missed;    /* by node: an index that its value needs misses */
    int choice;     /* so for the constraint, or for the reward at a feasible choice */
    int *within;    /* by statistic: an index misses at a point that counts in it */
    int *undecided; /* by node: a condition that its value needs is NaN */
    struct {
        int missed, broken; /* at a choice that is open: an index that it needs misses; it does not hold */
        int possibly;       /* the latter, whether the choice is open or not, which has fewer variables */
    } demand[MOST_DEMANDS];
} IndexChecks;

Status index_checks_find(IndexChecks *checks, Model *model, const Motion *motion, Log *log);

#endif
