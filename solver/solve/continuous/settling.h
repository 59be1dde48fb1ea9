/* Iterates on one mesh until V has settled. Most steps only climb from the last policy. The last is global and exact,
 * and it alone says how far the fixed point is. */
#ifndef BELLMAN_SETTLING_H
#define BELLMAN_SETTLING_H

#include "solver/solve/continuous/harvest.h"

typedef struct {
    Engine *engine;
    Stepper stepper;
    Harvest harvest;
    Mesh rung[MOST_RUNGS]; /* each thinner than the one before */
    int rungs;
    Snapshot now, spare;
    int64_t steps;
    double residual, rate;   /* of the last step; by which steps shrink it, at worst */
    double tol, noise;       /* for the values in hand; the residual that rounding leaves in them */
    double spread, reach;    /* see Measure */
    double enough;           /* a residual that will do on this mesh, whatever the tolerance */
    int setbacks, shortened; /* of Newton's corrections, on this mesh */
    bool died, valued, settled, diverged;
    bool stepped; /* V is one step from what the back end holds */
    bool plain;   /* no ladder, no mixing and no corrections */
} Settling;

/* Until the residual is `gain` times the first one or, if that is 0, until the estimate is within the tolerance. */
Status settle(Settling *job, double gain, bool trusted);

/* Takes `now` for what a last step gave, from a concave V. */
void settling_adopt(Settling *job, int64_t steps, double residual);

/* Its parts. */
Status settling_step(Settling *job, Thoroughness how);
Status settling_iterate(Settling *job, double goal, int64_t most);
void settling_measure(Settling *job); /* after V has been replaced */
void settling_swap(Settling *job);    /* `now` and `spare` */
double settling_estimate(const Settling *job);
double settling_goal(const Settling *job); /* the residual to aim at, which moves with the values' scale */
int64_t settling_steps_left(const Settling *job, bool final);

/* Whether nothing in the model would make a second peak. */
bool settling_has_one_peak(const Settling *job);
/* The same within each of a few pieces, between the kinks that the model writes. */
bool settling_has_one_peak_a_piece(const Settling *job);
/* Whether the quick ways may go on beside doom. Other models may then have several fixed points, and plain steps from
 * a cold start find the best. */
static inline bool settling_bears_doom(const Settling *job) {
    return job->stepper.rank.axes == 1 && settling_has_one_peak(job);
}

#endif
