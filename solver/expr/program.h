/* An expression compiled for one instance and period: straight-line steps that the CPU runs over blocks of points
 * and that the GPU back end prints as CUDA. Numbers travel as data; only the class of an exponent shapes the steps. */
#ifndef BELLMAN_PROGRAM_H
#define BELLMAN_PROGRAM_H

#include "solver/base/pool.h"
#include "solver/model/instance.h"

/* A step is one of these, or a pure Op. */
enum {
    STEP_CONSTANT = OP_IF + 1, /* constant[index] */
    STEP_LITERAL,              /* the same, known not to depend on a parameter */
    STEP_TABLE,                /* table[index] at the point */
    STEP_EXPECTATION,          /* the values of the OP_EXPECT node `index`, which the caller supplies */
    STEP_CARRY,                /* brings a term of the state to the steps that follow the action */
    STEP_HALF_POWER,           /* a^(index / 2) */
    STEP_LOOSE_POWER,          /* the same, where no condition depends on the last bit */
    STEP_UTILITY,              /* crra with 1 - gamma = index / 2 and b = 1 / (1 - gamma) */
    STEP_VECTOR_LOG,           /* to a few units in the last place, so never under a condition */
    STEP_VECTOR_EXP,
};

typedef struct {
    int op, operand[3], index;
    int slot; /* the CPU's register */
} Step;

/* Values over the product of the grids in `uses`, the last variable varying fastest. */
typedef struct {
    Uses uses;
    int64_t count;
    const double *values;
} Table;

typedef struct {
    /* Steps before `carry` depend on the state alone, those up to `action` carry their results, and the rest are
     * run for each action. Constants may stand anywhere. */
    Step *step;
    int steps, carry, action;
    int guard;  /* the step that decides feasibility, or NO_NODE */
    int result; /* a step */
    double *constant;
    Table *table;
    int constants, tables, slots;
    int32_t size[VARIABLES];
} Program;

typedef enum {
    COMPILE_PLAIN,  /* every operation as written */
    COMPILE_EXACT,  /* the same numbers, with costly terms of few variables tabulated */
    COMPILE_FAST,   /* also with powers and logarithms made cheaper, except under conditions */
    COMPILE_SEARCH, /* also split into terms of the state and of the action */
} Compilation;

/* The program gives `node` where `feasible` holds (everywhere, if it is NO_NODE), and -inf elsewhere. */
Status program_compile(Program *program, Arena *arena, const Instance *instance, Pool *pool, int node, int feasible,
                       Compilation how);

#endif
