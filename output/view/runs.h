/* The runs of a sweep, which may be a product of ranges, a part of one, or any table of points. */
#ifndef BELLMAN_RUNS_H
#define BELLMAN_RUNS_H

#include "output/view/digest.h"

enum { MOST_VARIED = 16, MOST_OUTCOMES = 24, SAMPLED_RUNS = 4096, NO_RUN = -1 };

typedef struct {
    const char *name;
    const Column *column;
    double *level; /* its distinct values in the sampled runs, increasing */
    int levels;
    double held; /* its value while others vary */
} Varied;

typedef struct {
    int64_t count;
    const Column *status;
    int varied_count, outcome_count, sampled;
    Varied varied[MOST_VARIED];
    const Column *outcome[MOST_OUTCOMES];
    int64_t *sample; /* all the runs, or a fair sample of them */
} Runs;

/* Levels of one or two varied parameters, with the run at each pair of them where the others are held. */
typedef struct {
    const Varied *x, *y; /* y may be NULL */
    int nx, ny;
    double *x_level, *y_level;
    int64_t *run; /* ny rows of nx; some may be NO_RUN */
    bool full;    /* most cells have a run */
} RunGrid;

Status runs_read(Digest *digest, Runs *runs);
/* Fills a lattice whose x and y are set, and whose nx and ny say how many levels it may take. */
Status runs_lattice(Digest *digest, const Runs *runs, RunGrid *lattice);
/* A column's number in each of the runs `which`: the mean, if it has one a period, and NaN at NO_RUN. */
Status runs_values(Digest *digest, const Runs *runs, const Column *column, const int64_t *which, int count,
                   double *values);
const char *outcome_name(const Column *outcome);

Status plot_sweep(Digest *digest, const Runs *runs);

#endif
