/* The upper envelope of endogenous grids (Iskhakov, Jorgensen, Rust and Schjerning 2017). Each knot of W is chosen by
 * one state, so a state has a peak wherever it lies between those of two neighbouring knots. That finds all peaks of
 * all states in one pass, where a scan takes a pass for each state. */
#ifndef BELLMAN_ENVELOPE_H
#define BELLMAN_ENVELOPE_H

#include "solver/solve/continuous/mesh.h"

/* `w` is what the period's first search looks ahead to, and `knots` its list; they are as large as the mesh. Gives each
 * state the place and the option of its best peak, nearly, or UNSEARCHED. `done` is false if the numbers do not suit.
 * `only` is as in Smooth. */
Status envelope_find(Period *period, Mesh *mesh, const GridShape *shape, int32_t only, const double *knots,
                     const double *w, double *place, int32_t *option, bool *done);

#endif
