/* One closed class in an iteration of aggregation and disaggregation (Takahashi 1975). Moving mass on for a few periods
 * settles how it lies within each cell. The lumped chain then says at once how the cells share it, which is the slow
 * part. Masses are only ever scaled, so tiny ones keep their accuracy. */
#ifndef BELLMAN_CORRECTION_H
#define BELLMAN_CORRECTION_H

#include "solver/solve/anderson.h"
#include "solver/solve/distribution/lumping.h"

/* Every state of a class has mass. What would be flushed to zero is held at this. */
static const double LEAST_MASS = 1e-280;

typedef struct {
    Lumping lumping;
    bool lumped;                    /* false if even one cell would cost too much */
    bool primed;                    /* `mixed` holds the masses of the present iterate */
    Anderson anderson;              /* on the groups' masses */
    double *found, *solved, *mixed; /* by group: after the periods, by the lumped chain, and accelerated */
    double *factor;                 /* by move */
} Correction;

/* Coarsens from `layout`, whose cost the lumping holds, until a solve costs no more than `budget`. Unless
 * `halvings` is NULL, it tries those first, and leaves its own there. */
Status correction_open(Correction *correction, CellLayout layout, double budget, int *halvings);
/* Before it is applied to another iterate. */
void correction_forget(Correction *correction);
/* Makes the class's part of `mass`, which sums to 1, from `moved`, which is `mass` some periods on. Gives how far that
 * changed it. */
Status correction_apply(Correction *correction, const double *moved, double *mass, double *change);
/* What the total change cannot show. A basin behind a high barrier gets its share of the mass by flows too small to
 * count in any total, so they must have settled beside themselves. Gives how far they have not; 0 if there is none. */
Status correction_doubt(const Correction *correction, double *doubt);

#endif
