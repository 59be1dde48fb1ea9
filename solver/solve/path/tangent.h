/* The derivative of one date's two steps in a steady state, by tomorrow's V. With dW = discount x E[dV], and g the
 * change in W's slopes at the point that a state leads to,
 *
 *     dV = dW there, by the envelope theorem,
 *
 * while V's slopes, that point and the outputs all move in proportion to g. So does V, a little, where several states'
 * slopes are not quite those of the values. Those proportions are measured once, by searches. So news goes back a date
 * for the price of an interpolation. */
#ifndef BELLMAN_TANGENT_H
#define BELLMAN_TANGENT_H

#include "solver/solve/links.h"
#include "solver/solve/path/date.h"

/* Set the first three members, leave the rest zero, and free the arena whatever the status. Vectors of V hold the value
 * and each slope apart. */
typedef struct {
    Engine *rest;
    const Output *output;
    int outputs;
    Arena arena;
    int axes;
    int32_t offset[1 << MAX_SMOOTH]; /* of a cell's corners, in states */
    int32_t *lowest;                 /* by state: the first corner of the cell that it leads to */
    float *weight;                   /* by state: the blocks of blocks.h, from dW to dV and g */
    double *response;                /* by state: [g][V, its slopes, and the arrival's shares of its cell, by mass] */
    double *gain;                    /* [output, and then the probe][state][g], by mass */
    double *share;                   /* by state and axis */
    double *change, *w, *moved;
    double *partial; /* by task: the outputs, and the probe */
    Links links[2];  /* back, and forward */
} Tangent;

/* Whether each state leads to one point, and the outputs turn on the controls alone. */
bool tangent_suits(const Tangent *tangent);
/* `dating` is the steady state's own. */
Status tangent_open(Tangent *tangent, const double *override, const Dating *dating);

/* The dV of two dates whose inputs differed by `apart`. */
void tangent_difference(const Engine *up, const Engine *down, double apart, double *change);
/* Opens the links, which last until a date is stepped. The steps need them, and a dV in `change`. */
Status tangent_link(Tangent *tangent);
/* Takes dV back a date. */
Status tangent_back(Tangent *tangent);
/* Does that, and gives the changes in that date's outputs, unless `effect` is NULL; and a sum of its agents' moves,
 * with uneven weights. */
Status tangent_step(Tangent *tangent, double *effect, double *probed);
/* After that, the change in the mass that it carries on. */
Status tangent_shift(Tangent *tangent, double *shifted);
/* How far dV's slopes are from those of two dates, as a share, where the agents are. */
double tangent_gap(const Tangent *tangent, const Engine *up, const Engine *down, double apart);

/* ---- Its parts ---- */

/* Steps n states back, and finds the last so many of their sums. */
typedef struct {
    void (*step)(const Tangent *tangent, int64_t first, int n, int wanted, double *partial);
} TangentLoops;

enum { TANGENT_TASK = 512 }; /* states */
static inline int64_t tangent_weights(int axes) { return (1 + axes) * (1 + axes) << axes; }
static inline int tangent_responses(int axes) { return 1 + 2 * axes; }
/* w = discount x E[v] */
Status tangent_expect(Tangent *tangent, const double *v, double *w);

#endif
