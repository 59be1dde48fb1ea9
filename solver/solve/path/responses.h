/* How the agents' outputs respond to a path's inputs, which are its unknowns and its changes. Where the tangent gives
 * them all, they are kept, and a path near the steady state is then a sum:
 *
 *     output(t) = its steady value + the sum over inputs and dates s of J(t, s) x the input's deviation at s. */
#ifndef BELLMAN_RESPONSES_H
#define BELLMAN_RESPONSES_H

#include "solver/solve/path/jacobian.h"

typedef enum {
    TO_STEER,   /* Newton's method: each input's are forgotten at the next */
    TO_PREDICT, /* its start too */
    TO_FINISH,  /* and its late dates: of every aggregate */
    TO_REPORT,  /* a first-order deviation: of every aggregate, and of V */
} Purpose;

enum { MOST_PREDICTED_CHANGES = 3, MOST_REPORTED_CHANGES = 16 };
enum { MOST_FINISHED_OUTPUTS = 5 }; /* that no condition reads; more would cost more than the late dates do */

/* Start from {0}, and call responses_close whatever the status. It must stay where it is. */
typedef struct {
    Jacobian jacobian;
    Arena arena;
    Purpose purpose; /* falls back to an earlier one where the tangent does not serve */
    Output *output;
    int outputs, read; /* the conditions read the first so many */
    int inputs, node[MAX_UNKNOWNS + MOST_REPORTED_CHANGES];
    double *by;               /* [input][output][period][date] */
    double *values;           /* [input]: as in News */
    double *deviation, *mean; /* [input][date]; [aggregate][period] */
    double *missed;           /* as `mean`: what a sum must add to agree with the last pass */
} Responses;

/* The steady state is the timeline's second. Only the unknowns that are not calibrated count. */
Status responses_open(Responses *responses, Engine *rest, const Timeline *like, Purpose purpose);
void responses_close(Responses *responses);
/* Gives [output][period][date], for one more input. */
Status responses_add(Responses *responses, const Parameter *input, const double **by);
/* After the unknowns, adds the changes; or lets go of all, if it is only to steer. */
Status responses_complete(Responses *responses);

/* Finds `mean` for the timeline's inputs, and gives that its outputs; but only the first so many are new. */
void responses_sum(Responses *responses, Timeline *timeline, int outputs);
/* Finds `missed` from a pass that took the inputs before date `late`, through the dates that they reach. `carried` is
 * the mass that the last of those carries on. */
void responses_correct(Responses *responses, const Timeline *timeline, const Engine *date, int late, double *carried);
/* The first date from which every input's deviation, discounted by `patience` a date, is within a share of its largest
 * since date `from`. */
int responses_faded(Responses *responses, const Timeline *timeline, int from, double share, double patience);
/* The first from which none counts for V at date 0. */
int responses_unfelt(Responses *responses, const Timeline *timeline);
/* After a whole sum, adds to V and its slopes their deviation at date 1. */
Status responses_add_values(Responses *responses, const Timeline *timeline, double *iterate);

#endif
