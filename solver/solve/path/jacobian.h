/* Derivatives of outputs by an input at each date, in a steady state, by the fake-news algorithm (Auclert, Bardoczy,
 * Rognlie and Straub 2021). With y(s) and D(s) the effect and the shifted mass of news of date s, and E(k) what a unit
 * of carried mass adds to the output k periods on,
 *
 *     J(0, s) = y(s),    J(t, s) = J(t - 1, s - 1) + E(t - 1) . D(s). */
#ifndef BELLMAN_JACOBIAN_H
#define BELLMAN_JACOBIAN_H

#include "solver/solve/path/expected.h"
#include "solver/solve/path/news.h"

/* Start from {0}, and call jacobian_close whatever the status. It must stay where it is. */
typedef struct {
    News news;
    Arena arena;
    int dates, rows, ahead; /* the last two: how many D there may be, and how many E there are */
    Expected expected;
    double *product; /* E . D, by output, then by k, and then by row */
    double *sampled; /* some of those, as BLAS gives them */
    double *line;
} Jacobian;

/* The steady state has handed back and kept all, and is the timeline's second. The outputs get their units. */
Status jacobian_open(Jacobian *jacobian, Engine *rest, const Timeline *like, Output *output, int outputs);
/* Fills out[output * stride + period * dates + date]. */
Status jacobian_by(Jacobian *jacobian, const Parameter *input, double *out, int64_t stride);
void jacobian_close(Jacobian *jacobian);

#endif
