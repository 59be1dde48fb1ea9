/* The host's part in the roofs of kernel/roof.h. */
#ifndef BELLMAN_ROOFS_H
#define BELLMAN_ROOFS_H

#include "solver/expr/interpreter.h"
#include "solver/kernel/workspace.h"

#include <stdatomic.h>

/* Start from {0}. */
typedef struct {
    Workspace work; /* on the full grids */
    Interpreter *interpreter;
    int64_t blocks;
    Roof *roof; /* NULL unless they are being found */
    atomic_bool dropped;
    Arena arena;
} Roofing;

struct Period;

/* Sets the host's other threads to find the roofs of the full grids, unless they would not pay. The reward must then
 * stay as it is until roofs_drop. */
Status roofs_begin(struct Period *period);
/* Gives a period's search its roofs, if the grids in use are the full ones. They need not have been begun. */
Status roofs_find(struct Period *period);
void roofs_drop(struct Period *period);

#endif
