/* The two steady states of a path, and the changes that lead from one to the other. */
#ifndef BELLMAN_ENDS_H
#define BELLMAN_ENDS_H

#include "solver/solve/path/date.h"
#include "solver/solve/path/timeline.h"

/* Start from {0}, and call ends_close whatever the status. It must stay where it is. */
typedef struct {
    Engine *first, *last; /* the same, if the changes pass */
    Arena arena;
    double *change;           /* [change][date][age] */
    bool flat;                /* none of them changes anything */
    bool rechained[MAX_AXES]; /* by shock: its probabilities change */
    Engine own;
    Model model; /* of that: it has no calibrated unknowns */
    Dating dating;
    double *start; /* its override */
} Ends;

/* Smooth conditions are met more closely than in a solve, which leaves the path a part of their tolerance. */
static inline double ends_finesse(const Model *model) { return model->unknowns && model->controls ? 0.4 : 1; }
/* Solves an engine, at least as exactly as is usual, and leaves it fit to step back from. */
Status ends_solve_first(Engine *first, const double *override);
/* After that, reads the changes, and refuses those that a date cannot take. */
Status ends_open(Ends *ends, Engine *first, Timeline *timeline);
/* Whether every date can take a share of the changes, which the timeline gets. */
Status ends_check(Ends *ends, Timeline *timeline, double share);
/* Finds the last steady state for a share of the changes. The timeline gets those, and otherwise rests in it. */
Status ends_solve_last(Ends *ends, Timeline *timeline, double share, double finesse);
/* The share of the changes that moves no parameter by more than about `size` of itself. */
double ends_small_share(const Ends *ends, const Timeline *timeline, double size);
void ends_close(Ends *ends);

#endif
