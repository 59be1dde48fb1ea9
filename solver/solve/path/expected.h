/* A Jacobian's expectation vectors: E(k) is what a unit of carried mass adds to an output k periods on. They are kept
 * for a sample of k, where the rest follow from those. */
#ifndef BELLMAN_PATH_EXPECTED_H
#define BELLMAN_PATH_EXPECTED_H

#include "solver/solve/path/date.h"
#include "solver/solve/path/sampling.h"

/* Free its arena whatever the status. */
typedef struct {
    Arena arena;
    bool swings; /* as with seasons, so the sample holds every period */
    Sampling sampling;
    double *vector; /* [output][sample][point] */
} Expected;

/* In a steady state. The sampling says how many periods there are, and is yet to be spaced. The outputs get their
 * units. */
Status expected_find(Expected *expected, Engine *rest, Output *output, int outputs, Sampling sampling);
/* Fills series[k] with E(k) . mass, for every k. */
void expected_series(const Expected *expected, int output, const double *mass, int64_t points, double *series);

#endif
