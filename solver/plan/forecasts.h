/* The E(x) that a choice depends on. Each is worked out once a step, from tomorrow's x, for every shock and every
 * choice that leads somewhere else: so the equation reads it as a table, or with controls as a spline. */
#ifndef BELLMAN_FORECASTS_H
#define BELLMAN_FORECASTS_H

#include "solver/plan/controls.h"

/* An x, with its derivatives if it depends on no choice and there are smooth states. */
typedef struct {
    int node;
    int by_value, by_state[MAX_SMOOTH];
} Operand;

typedef struct {
    int node, leaf; /* the E(x) of the file, and what stands for it in the equation */
    Operand now, last;
    bool chosen; /* x depends on tomorrow's choice, so it is iterated on beside V. Otherwise it follows from V. */
    bool valued; /* x holds `value` */
} Forecast;

typedef struct {
    int count;
    Forecast forecast[MOST_FORECASTS];
    Uses over;   /* the variables of the tables */
    Uses fixed;  /* the shocks, integrated out, that some x holds: there is a layer of each x for each of their draws */
    int risk;    /* one more table, which is -inf where doom may follow; NO_NODE with controls */
    bool simple; /* each x is a function of the state and the action alone, and a step is a plain maximum on grids */
    int value;   /* the node of `value`, or NO_NODE */
    /* By node of any E's operand: the condition that a power in it has left the range of doubles, or NO_NODE. */
    int *lost;
} Forecasts;

/* Rewrites the model's reward and constraint. */
Status forecasts_find(Forecasts *forecasts, Model *model, Log *log);
void forecasts_differentiate(Forecasts *forecasts, Model *model, const Controls *controls);

#endif
