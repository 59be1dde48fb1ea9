/* The first half of DO_REFINE, as refine_state does it. */
#ifndef BELLMAN_CPU_REFINE_H
#define BELLMAN_CPU_REFINE_H

#include "solver/cpu/loops.h"

/* Of at most LANES columns. `drop` is NULL, or else the coarser grid's, with which the policy is guessed better. */
void refine_block(const Workspace *shared, const Drop *drop, int32_t first, int n);

#endif
