/* Evaluates an expression over the product of some grids. */
#ifndef BELLMAN_LATTICE_H
#define BELLMAN_LATTICE_H

#include "solver/expr/machine.h"

typedef struct {
    Arena arena;
    Program program;
    Machine *machine;               /* one for each of the pool's threads */
    int count, variable[VARIABLES]; /* the last varies fastest */
    int64_t points;
} Lattice;

/* Variables come in their own order, except that `fastest`, unless it is negative, comes last.
 * Call lattice_close whatever the status. */
Status lattice_open(Lattice *lattice, const Instance *instance, Pool *pool, int node, Uses over, int fastest,
                    Compilation how);
void lattice_close(Lattice *lattice);

/* Puts points first..first + n - 1 in a thread's machine; n is at most LANES. */
Machine *lattice_seek(const Lattice *lattice, int worker, int64_t first, int n);

Status lattice_tabulate(const Instance *instance, Pool *pool, int node, Uses over, Compilation how, double *values);

/* Points are handed to threads in tasks of this many. */
enum { LATTICE_TASK = 64 * LANES };

static inline int64_t tasks_for(int64_t items, int64_t each) { return (items + each - 1) / each; }
static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

#endif
