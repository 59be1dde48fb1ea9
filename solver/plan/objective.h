/* What a search for controls evaluates: the jet of reward + the sum over draws of chance * discount * W, in the places
 * of the controls and in the smooth states. */
#ifndef BELLMAN_OBJECTIVE_H
#define BELLMAN_OBJECTIVE_H

#include "solver/plan/controls.h"

typedef struct {
    Outputs outputs;              /* as in JetOutputs */
    int terminal[1 + MAX_SMOOTH]; /* its value and slopes */
} Objective;

/* Adds nodes to the graph. The objective must then stay where it is. */
Goal objective_find(Objective *objective, Model *model, const Motion *motion, const Controls *controls);

#endif
