/* The numbers that a graph's leaves stand for: one set of parameter values, at one age. */
#ifndef BELLMAN_ENVIRONMENT_H
#define BELLMAN_ENVIRONMENT_H

#include "solver/base/arena.h"
#include "solver/base/pool.h"
#include "solver/expr/graph.h"

/* A node's values over the variables that it uses. The search, the proof and the definitions tend to tabulate the
 * same ones, so they are kept. */
typedef struct {
    const double *values; /* in `room`, or on a shelf */
    double *room;
    int period;
    int64_t edition;
} Term;

typedef struct {
    const Graph *graph;
    struct Programs *programs;
    Pool *pool; /* may be NULL */
    Log *log;
    const double *scalar;      /* by node, for each that is one number */
    const double *const *list; /* by node, for each that reads one, and the tables of OP_CHANCE and OP_FORECAST */
    const double *const *grid; /* by variable */
    const int32_t *size;       /* likewise */
    const int *period;
    int64_t edition; /* counts the changes to the forecasts' tables */
    unsigned rising,
        falling;   /* a bit for each state along whose next value the future is known never to fall, or rise */
    bool positive; /* tomorrow's V is known not to be negative */
    int32_t
        draw[VARIABLES]; /* the point of each choice and of tomorrow's variables, in a lattice that is not over it */
    double cut;          /* likewise, the value of INPUT_CUT */
    Term *term;          /* by node */
    Arena arena;         /* holds the terms */
} Environment;

/* The product of the sizes of the variables in `uses`. */
static inline double environment_points(const Environment *environment, Uses uses) {
    double points = 1;
    for (Uses left = uses & USES_VARIABLES; left; left &= left - 1)
        points *= environment->size[__builtin_ctzll(left)];
    return points;
}

/* Gives the variables in `uses` their points in combination k, the last varying fastest. */
static inline void place_variables(const int32_t *size, Uses uses, int64_t k, int32_t *at) {
    for (int v = VARIABLES - 1; v >= 0; v--)
        if (uses & USES(v)) {
            at[v] = (int32_t)(k % size[v]);
            k /= size[v];
        }
}

#endif
