/* Runs a Program on the CPU, one step at a time over a block of points, with the widest vectors that it has. */
#ifndef BELLMAN_MACHINE_H
#define BELLMAN_MACHINE_H

#include "solver/expr/program.h"

enum { LANES = 128 };

typedef struct {
    const Program *program;
    const struct Isa *isa;
    double *slot;
    int32_t (*at)[LANES];             /* at[variable][lane]: the point, as indices into the full grids */
    const int32_t *lane;              /* see machine_carry */
    const double *const *expectation; /* by node: the values of each E(...) from state 0 on */
    int64_t first;                    /* the state in lane 0, for those */
    bool one_action;                  /* every lane takes the action in lane 0 */
} Machine;

/* One machine for each of `count` threads. */
Status machine_create(Machine **machines, int count, Arena *arena, const Program *program, Log *log);

/* A program that is not split, at the first n points. */
const double *machine_run(Machine *machine, int n);

/* A split program, in three stages. Each of the n actions belongs to state lane[i] (to state i, if lane is NULL). */
void machine_state(Machine *machine, int n);
void machine_carry(Machine *machine, const int32_t *lane, int n);
const double *machine_action(Machine *machine, int n);

#endif
