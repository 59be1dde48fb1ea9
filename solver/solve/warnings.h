/* What a user should know of a solution that is right, but may not be what was meant. */
#ifndef BELLMAN_WARNINGS_H
#define BELLMAN_WARNINGS_H

#include "solver/solve/engine.h"

enum { SMALLEST_TRUE_GRID = 5 }; /* fewer points are labels, such as employed or not, and their ends are no limit */
static const double NOTICEABLE_MASS = 1e-6; /* less, on an end of a grid, is not worth a warning */

void warn_of_solution(const Engine *engine);
/* Of next values that are held at an end of their grid. */
Status warn_of_laws(Engine *engine);

#endif
