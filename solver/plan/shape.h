/* The half of the proof that needs no order of states: ranges and curvature, for one set of parameter values. */
#ifndef BELLMAN_SHAPE_H
#define BELLMAN_SHAPE_H

#include "solver/expr/environment.h"
#include "solver/plan/form.h"
#include "solver/plan/rounding.h"

typedef struct {
    const char *obstacle; /* NULL if the reward is a sum of concave functions of pivots, and never NaN or +inf */
    bool bounded_below[MOST_PIVOTS], bounded_above[MOST_PIVOTS]; /* past some limit on the pivot, the reward is -inf */
    bool excludes_states;                                        /* the state alone can make every choice infeasible */
    bool likes_pivot;  /* there is one pivot, through which alone the reward holds x and x', and it rises with that */
    Rounding rounding; /* of the reward, beyond the usual */
} Curvature;

Status shape_reward(Environment *environment, const Form *form, Curvature *curvature);

#endif
