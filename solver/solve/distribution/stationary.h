/* The long-run average of the distribution, from the entrants, or else from an even start over the states that have an
 * action. */
#ifndef BELLMAN_STATIONARY_H
#define BELLMAN_STATIONARY_H

#include "solver/solve/distribution/classes.h"
#include "solver/solve/distribution/lumping.h"
#include "solver/solve/distribution/precedent.h"
#include "solver/solve/links.h"

static const double PROMISED_ERROR = 1e-9; /* summed over the states */
enum { ESTIMATE_MARGIN = 20 };             /* how far below that an estimate of it has to be */

typedef struct {
    Links *links;         /* open, for a policy */
    Flows flows;          /* that policy */
    const double *start;  /* a distribution that may be near the answer, or NULL */
    bool confirm;         /* solve from a second start too */
    Precedent *precedent; /* which it brings up to date */
    double slack;         /* what multiplies the error that is promised */
    double *mass;         /* the answer; it comes in as zeros */
    double error;         /* estimated */
    bool start_mattered;  /* the first start alone would have given a wrong answer */
    bool linked;
    Classes classes;
    LumpedPolicy policy;
    Arena arena;
} Stationary;

/* Set the first seven members, and leave the rest zero. Call stationary_free whatever the status. */
Status stationary_solve(Stationary *stationary);
/* Gives the links the policy, unless they have it. */
Status stationary_link(Stationary *stationary);
void stationary_free(Stationary *stationary);

/* ---- Its parts ---- */

/* Work is counted in a product's multiplications. An effort is what one cycle of an iteration may spend: it starts
 * low, and is raised for as long as the iteration crawls. Elimination takes over once it costs less than the iteration
 * is likely to, so the time never jumps with the size. */
typedef struct {
    int periods;
    double coarse, exact; /* what a lumped chain may cost, and what the whole one may */
    int raises;
} Effort;

Effort effort_first(const Links *links);
double cycle_work(const Links *links, Effort effort);
bool effort_raise(Effort *effort); /* false if that would be past all patience */

/* How the start is shared among the classes in the end, with the error in that. */
Status absorb(Stationary *stationary, double *share, double *error);

#endif
