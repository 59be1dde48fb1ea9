/* A few of the periods 0, 1, ..., from which the rest of a series follows by interpolation. What a Markov chain leaves
 * after k periods changes little in a share of k, unless the chain has a clock or a cycle. */
#ifndef BELLMAN_PATH_SAMPLING_H
#define BELLMAN_PATH_SAMPLING_H

#include "solver/base/arena.h"

typedef struct {
    int periods, count;
    int *period; /* rising; it has room for all, and holds the first and the last */
} Sampling;

/* From period k the next is about k / density further on. A density of `periods` takes them all. */
void sampling_space(Sampling *sampling, int density);
/* Whether the samples of a whole series give the rest, to a share of its range that is far below a Jacobian's error. */
bool sampling_fits(const Sampling *sampling, const double *series);
/* From a row of `width` numbers for each sample to one for each period. */
void sampling_fill(const Sampling *sampling, const double *rows, int64_t width, double *all);

#endif
