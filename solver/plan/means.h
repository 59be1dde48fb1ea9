/* What takes a cohort from one age to the next and gives the aggregates that are read, as one program. */
#ifndef BELLMAN_MEANS_H
#define BELLMAN_MEANS_H

#include "solver/plan/indices.h"

enum { MOST_MEANS = 16 };

typedef struct {
    int count; /* 0 if more is wanted of the distribution than a few such means */
    int aggregate[MOST_MEANS];
    bool ages;       /* the program depends on t */
    Outputs outputs; /* the link's, and then those aggregates */
    Goal goal;
} Means;

/* It must then stay where it is. */
void means_find(Means *means, const Model *model, const Motion *motion, const IndexChecks *indices);

#endif
