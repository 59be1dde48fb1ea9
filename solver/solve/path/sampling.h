/* A few of the periods 0, 1, ..., from which the rest of a series follows by interpolation. What a Markov chain leaves
 * after k periods changes little in a share of k, unless the chain has a clock or a cycle. */
#ifndef BELLMAN_PATH_SAMPLING_H
#define BELLMAN_PATH_SAMPLING_H

#include "solver/base/arena.h"

typedef struct {
    int periods, count;
    int *period;    /* rising; it holds the first and the last */
    int *stencil;   /* by period: the first of the samples that give it */
    double *weight; /* likewise: theirs */
} Sampling;

/* With room for so many periods. */
Status sampling_open(Sampling *sampling, int periods, Arena *arena, Log *log);
/* Takes every period; or else the first few dozen, and then each about a tenth further on. Nothing lies between the
 * two, since a sample that only just fits a probe of a cycle can miss much of an output that picks the cycle out. */
void sampling_space(Sampling *sampling, int periods, bool every);
/* Ends the series at the last of so many samples. */
void sampling_cut(Sampling *sampling, int count);
/* Whether the samples of a whole series give the rest, to this share of its range. */
bool sampling_fits(const Sampling *sampling, const double *series, double share);
/* Of a row of `width` numbers for each period, fills in those between the samples. */
void sampling_fill(const Sampling *sampling, double *rows, int64_t width);

#endif
