/* What a user should know of a solution that is right, but may not be what was meant. */
#ifndef BELLMAN_WARNINGS_H
#define BELLMAN_WARNINGS_H

#include "solver/model/regrid.h"
#include "solver/solve/engine.h"

static const double NOTICEABLE_MASS = 1e-6; /* less, on an end of a grid, is not worth a warning */

void warn_of_solution(const Engine *engine);
void warn_of_ends(const Engine *engine); /* a part of that: choices at an end of their grid */
/* Of next values that are held at an end of their grid, or that bunch on a jump between its points. */
Status warn_of_laws(Engine *engine);
/* Of a condition such as b' == 0, where the grid has no 0. */
Status warn_of_missed_points(Engine *engine);

/* Whether anyone is at the lowest point of state x or, with no distribution, chooses it. */
bool bottom_is_reached(const Engine *engine, int x);

#endif
