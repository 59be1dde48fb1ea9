/* Finite Markov chains: the two discretisations of an AR(1), and long-run distributions. Matrices are by rows. */
#ifndef BELLMAN_MARKOV_H
#define BELLMAN_MARKOV_H

#include "solver/base/log.h"

#include <stdint.h>

/* Each fills the nodes of a process with mean 0 and unconditional standard deviation 1. */
Status markov_rouwenhorst(int64_t n, double rho, double *nodes, double *transition, Log *log);
void markov_tauchen(int64_t n, double rho, double width, double *nodes, double *transition);
/* Gauss-Hermite nodes of a standard normal draw, rising, with their weights in every row. */
enum { MOST_NORMAL_NODES = 200 };
void markov_normal(int64_t n, double *nodes, double *transition);

/* Turns `mass` into the long-run average of the chain that starts there. */
Status markov_long_run(int64_t n, const double *transition, double *mass, Log *log);

/* Scales `row` to sum to 1, and returns what it summed to. */
double markov_normalise(int64_t n, double *row);

#endif
