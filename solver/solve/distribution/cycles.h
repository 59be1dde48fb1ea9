/* The iteration in which all closed classes that are too large to eliminate move together. */
#ifndef BELLMAN_CYCLES_H
#define BELLMAN_CYCLES_H

#include "solver/solve/distribution/correction.h"
#include "solver/solve/distribution/relaxation.h"
#include "solver/solve/distribution/stationary.h"

/* A class that is being iterated on. */
typedef struct {
    Correction correction;
    CellLayout layout;
} Unsolved;

typedef struct {
    Stationary *stationary;
    const Instance *instance;
    Effort effort;
    int64_t *member, *start;      /* class c is member[start[c]..start[c + 1]) */
    double *marginal;             /* of the shocks */
    Text unsolved;                /* a growing array of Unsolved */
    double *mass, *other, *moved; /* two iterates, in which each unsolved class has mass 1, and one moved on */
    double *doubted;              /* the answer as it stood when the second start first failed to agree; or NULL */
    int64_t cycles;
    double work; /* of those with lumping */
    Relaxation relaxation;
    bool relaxes;
} ClassSolve;

static inline Unsolved *unsolved_at(const ClassSolve *job, size_t i) { return (Unsolved *)job->unsolved.data + i; }
static inline size_t unsolved_count(const ClassSolve *job) { return job->unsolved.length / sizeof(Unsolved); }

/* Scales a class to mass 1, with each shock node at its own long-run mass: the slowest modes are often the shocks'.
 * Where agents leave, that is not known. */
void fit_marginal(const ClassSolve *job, const int64_t *state, int64_t states, double *mass);
/* From the start that was given, or else from a rough one that gives any part of a class a share of its own. */
void cycles_start(ClassSolve *job, double *mass, bool rough);
/* Goes on until the error is down to `goal`, or the iteration crawls. The second start's error is its gap to the first.
 */
Status cycles_run(ClassSolve *job, double *mass, double goal, double *error);

#endif
