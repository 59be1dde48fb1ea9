/* The Bellman step near one policy, as a linear map L of changes in V and its slopes. By the envelope theorem
 *     dV(z, x) = dW(z, x'),   d(dV/dx)(z, x) = d(dW/dx')(z, x') dx'/dx,   dW = discount x E[dV].
 * Solving (I - L) dV = TV - V is Newton's method on V = TV, as policy evaluation is on a grid. */
#ifndef BELLMAN_LINEARISED_H
#define BELLMAN_LINEARISED_H

#include "solver/solve/continuous/stepper.h"
#include "solver/solve/itinerary.h"

/* Start from {0}, and free the arena whatever the status. Blocks are as in blocks.h. */
typedef struct {
    Arena arena;
    const Stepper *stepper;
    const Mesh *mesh;
    Itinerary itinerary;
    int32_t width;                   /* the shocks' nodes, padded */
    int32_t offset[1 << MAX_SMOOTH]; /* of a cell's corners, in points */
    int32_t *next, *choice;          /* the policy on the grids */
    double *arrival[MAX_SMOOTH];
    int32_t *lowest; /* by state: the first corner of the cell that it leads to, within its row */
    float *block;    /* by state: one for each corner, and then the inverse of its own block of I - L */
    double *chain;   /* [z'][z]: discount x P(z, z') */
    double *w;       /* [point][plane][z]: dW */
} Linearised;

/* Whether a state leads to one point, the shocks persist, and L is small enough to hold. */
bool linearised_suits(const Stepper *stepper, const Mesh *mesh);
Status linearised_open(Linearised *map, const Stepper *stepper, const Mesh *mesh);
/* Takes the policy of a snapshot on that mesh. Doomed states are left out. */
Status linearised_set(Linearised *map, const Snapshot *at);
/* Sets `change` to 0, where the sweeps start. */
void linearised_start(const Linearised *map, double *change);
/* One sweep of Gauss and Seidel on (I - L) change = residual. Gives the most by which it moved a value. */
double linearised_sweep(const Linearised *map, const double *residual, double *change);

typedef struct {
    double (*sweep)(const Linearised *map, int64_t first, int64_t end, const double *residual, double *change);
} LinearisedLoops;

#endif
