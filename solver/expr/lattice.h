/* Evaluates an expression over the product of some grids. */
#ifndef BELLMAN_LATTICE_H
#define BELLMAN_LATTICE_H

#include "solver/expr/interpreter.h"

/* A variable that moves more often than this follows a pattern. Only the fastest can have a single point. */
enum { SHORTEST_RUN = 8, MOST_PATTERNS = 4 };

typedef struct {
    Arena arena;
    Closure closure;
    Interpreter *interpreter;       /* one for each of the pool's threads */
    int count, variable[VARIABLES]; /* the last varies fastest */
    int64_t points;
    double cut[LANES];
    int32_t pattern[MOST_PATTERNS][LANES + SHORTEST_RUN];
} Lattice;

/* Variables come in their own order, except that `fastest`, unless it is negative, comes last.
 * Call lattice_close whatever the status. */
Status lattice_open(Lattice *lattice, Environment *environment, Goal goal, Uses over, int fastest);
void lattice_close(Lattice *lattice);

/* Puts points first..first + n - 1 in a thread's interpreter; n is at most LANES. */
Interpreter *lattice_seek(const Lattice *lattice, int worker, int64_t first, int n);

Status lattice_tabulate(Environment *environment, int node, Uses over, Compilation how, double *values);

/* Points are handed to threads in tasks of this many. */
enum { LATTICE_TASK = 64 * LANES };

#endif
