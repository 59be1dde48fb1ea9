#ifndef BELLMAN_ROOFS_H
#define BELLMAN_ROOFS_H

#include "solver/solve/period.h"

/* Gives a period's search the roofs of kernel/roof.h, on the grids in use, unless they would not pay. */
Status roofs_find(Period *period);

#endif
