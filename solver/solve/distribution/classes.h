/* The closed classes of the chain that a policy induces on the states. */
#ifndef BELLMAN_CLASSES_H
#define BELLMAN_CLASSES_H

#include "solver/solve/distribution/flows.h"

enum { NO_FATE = -1, CONTESTED = -2 }; /* of a state that nobody reaches, and of one that may end in several classes */

typedef struct {
    int32_t count;
    int32_t *fate;   /* by state: the class in which it ends */
    bool *recurrent; /* it is there already */
    bool renewed;    /* all agents leave in the end, so that there is one class, which entrants keep full */
} Classes;

Status find_closed_classes(const Instance *instance, const Flows *flows, Arena *arena, Classes *classes);

#endif
