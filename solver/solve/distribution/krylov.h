#ifndef BELLMAN_KRYLOV_H
#define BELLMAN_KRYLOV_H

#include "solver/solve/links.h"

/* Iterates vector 0 to its long-run average, and estimates the L1 error left. */
Status krylov_long_run(Links *links, double *error);

#endif
