/* How a state x and its next value x' meet in the reward and the constraints, read off the graph once for a model.
 * A pivot is a sum m(x) + n(x') + (terms of neither). The reward is supermodular, so that the best x' never falls
 * along the states, if it is a sum of concave functions of pivots whose two parts move in opposite directions, and
 * each constraint that holds both x and x' is a limit on such a pivot (Topkis 1978). */
#ifndef BELLMAN_FORM_H
#define BELLMAN_FORM_H

#include "solver/model/model.h"

enum { MOST_PIVOTS = 16, MOST_CONDITIONS = 64, NO_PIVOT = -1 };

/* sign * node. A part summed from separate terms rounds differently from the model's own expression. */
typedef struct {
    int node, sign;
    bool regrouped;
} Part;

typedef struct {
    Part today, next;
} Pivot;

typedef struct {
    int node;
    int pivot;     /* of the larger side minus the smaller, if the condition holds both x and x' */
    bool inverted; /* the model wrote its opposite */
} Condition;

typedef struct {
    bool possible;        /* false if no parameter values could give a proof */
    const char *obstacle; /* why, unless it lies with a constraint */
    int axis;
    int reward; /* with any if(condition, reward, -inf) peeled off */
    int conditions, pivots;
    Condition condition[MOST_CONDITIONS];
    Pivot pivot[MOST_PIVOTS];
    int nodes;      /* the length of the arrays below */
    bool *relevant; /* the reward or a condition depends on the node */
    int *pivot_of;  /* set at each linear node that something other than a linear node reads */
    bool *linear;   /* holds both x and x', but only in separate terms */
} Form;

/* Finds only the reward and the conditions. */
void form_split(Model *model, Form *form);
Status form_find(Model *model, int axis, Form *form, Log *log);

static inline bool form_mixes(const Form *form, const Node *node) {
    return node->uses & USES(STATE + form->axis) && node->uses & USES(NEXT + form->axis);
}

static inline bool form_ignores(const Form *form, const Node *node) {
    return !(node->uses & (USES(STATE + form->axis) | USES(NEXT + form->axis)));
}

#endif
