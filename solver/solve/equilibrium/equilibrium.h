#ifndef BELLMAN_EQUILIBRIUM_H
#define BELLMAN_EQUILIBRIUM_H

#include "solver/solve/engine.h"

/* Finds the unknowns, and leaves the engine holding the solution there. Each trial starts from the last. */
Status equilibrium_solve(Engine *engine, const double *override);

#endif
