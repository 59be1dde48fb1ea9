/* Runs a Closure on the CPU, one step at a time over a block of points, with the widest vectors that it has. */
#ifndef BELLMAN_INTERPRETER_H
#define BELLMAN_INTERPRETER_H

#include "solver/expr/closure.h"

typedef struct {
    _Alignas(ARENA_ALIGNMENT) const Closure *closure; /* so that no two threads' share a cache line */
    const struct StepLoops *loops;
    double *slot;
    int32_t (*at)[LANES];             /* at[variable][lane]: the point, as indices into the full grids */
    const int32_t *lane;              /* see interpreter_carry */
    const double *const *expectation; /* by node: the values of each E(...) from state 0 on */
    int64_t first;                    /* the state in lane 0, for those */
    const double *input[ALL_INPUTS];  /* by lane */
    int section;                      /* the one that it runs, if the program has any */
    bool one_action;                  /* every lane takes the action in lane 0 */
} Interpreter;

/* The loops over lanes, for one instruction set. */
typedef struct StepLoops {
    void (*steps)(Interpreter *interpreter, int from, int to, int n);
    /* No step is taken into a lane whose `at` is 0. It may be NULL, for none. */
    Extremes (*extremes)(const double *values, const int32_t *at, int n);
} StepLoops;
const StepLoops *step_loops(void);

/* Leaves the quotients by `size` in `rest`. Doubles divide 32-bit numbers exactly, and in vectors. */
static inline void split_index(int32_t *restrict rest, int32_t *restrict remainder, int32_t size, int n) {
    const double inverse = 1.0 / size;
    for (int i = 0; i < n; i++) {
        int32_t quotient = (int32_t)((rest[i] + 0.5) * inverse);
        remainder[i] = rest[i] - quotient * size;
        rest[i] = quotient;
    }
}

/* One interpreter for each of `count` threads, with room for the program. */
Status interpreter_create(Interpreter **interpreters, int count, Arena *arena, const Program *program, Log *log);
/* The same, but quicker: `at` starts as zeros only for these variables, and those that the program reads. */
Status interpreter_create_over(Interpreter **interpreters, int count, Arena *arena, const Program *program, Uses over,
                               Log *log);
/* Gives them a closure of that program, or of one with its fingerprint, which must stay where it is. */
void interpreter_set(Interpreter *interpreters, int count, const Closure *closure);

/* A program that is not split, at the first n points. */
const double *interpreter_run(Interpreter *interpreter, int n);

/* A split program, in three stages. Each of the n actions belongs to state lane[i] (to state i, if lane is NULL). */
void interpreter_state(Interpreter *interpreter, int n);
void interpreter_carry(Interpreter *interpreter, const int32_t *lane, int n);
/* If it `may_stop`, NULL says that none of the actions is feasible. */
const double *interpreter_action(Interpreter *interpreter, int n, bool may_stop);
/* Only as far as the section's outputs from `first` to before `end`, which must not hold tomorrow's variables. */
void interpreter_action_for(Interpreter *interpreter, int n, int first, int end);
/* A program with outputs goes on, once for each draw. Only then does the action's result hold its numbers. */
void interpreter_draw(Interpreter *interpreter, int n);
/* One that reads W goes on again, once that is among its inputs. */
void interpreter_future(Interpreter *interpreter, int n);
/* Where the section's outputs will be. */
void interpreter_outputs(const Interpreter *interpreter, const double **output);

#endif
