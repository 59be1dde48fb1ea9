/* The Bellman step near one policy, as a linear map L of changes in V and its slopes. By the envelope theorem
 *     dV(z, x) = dW(z, x'),   d(dV/dx)(z, x) = d(dW/dx')(z, x') dx'/dx,   dW = discount x E[dV].
 * Solving (I - L) dV = TV - V is Newton's method on V = TV, as policy evaluation is on a grid. */
#ifndef BELLMAN_LINEARISED_H
#define BELLMAN_LINEARISED_H

#include "solver/solve/continuous/stepper.h"

/* Start from {0}, and free the arena whatever the status. A block is a square matrix on a value and its slopes. */
typedef struct {
    Arena arena;
    const Stepper *stepper;
    const Mesh *mesh;
    int32_t nz, nx;
    int32_t step[MAX_SMOOTH], offset[1 << MAX_SMOOTH]; /* of neighbours, and of a cell's corners, in states */
    int32_t *next, *choice;                            /* the policy on the grids */
    double *arrival[MAX_SMOOTH];
    int32_t *lowest; /* by state: the first corner of the cell that it leads to, within its row */
    double *block;   /* by state: one for each corner, and then the inverse of its own block of I - L */
    double *chain;   /* discount x P(z, z') */
    double *w;
} Linearised;

/* Whether a state leads to one point, the shocks persist, and L is small enough to hold. */
bool linearised_suits(const Stepper *stepper, const Mesh *mesh);
Status linearised_open(Linearised *map, const Stepper *stepper, const Mesh *mesh);
/* Takes the policy of a snapshot on that mesh, in which no state is doomed. */
Status linearised_set(Linearised *map, const Snapshot *at);
/* One sweep of Gauss and Seidel on (I - L) change = residual. */
void linearised_sweep(const Linearised *map, const double *residual, double *change);

#endif
