/* The constant in a reward or a terminal value, as in (c^(1 - gamma) - 1) / (1 - gamma). It decides nothing, and in
 * large units it would round away all that does. So a search for controls goes without it, and V gets it back after. */
#ifndef BELLMAN_OFFSET_H
#define BELLMAN_OFFSET_H

#include "solver/model/instance.h"

/* Takes the constant out of `node`, and gives it: a number for each age, or NO_NODE if there is none. */
int offset_take(Graph *graph, int *node);

static inline double offset_value(const Instance *instance, int offset) {
    return offset == NO_NODE ? 0 : instance->scalar[offset];
}

/* What V lacks at the instance's present age, from the reward's offset and what tomorrow's lacks. */
static inline double offset_today(const Instance *instance, int offset, double tomorrow) {
    return offset_value(instance, offset) +
           (tomorrow == 0 ? 0 : instance_value(instance, instance->model->discount, 0) * tomorrow);
}

#endif
