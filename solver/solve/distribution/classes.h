/* The closed classes of the chain that a policy induces on the states. */
#ifndef BELLMAN_CLASSES_H
#define BELLMAN_CLASSES_H

#include "solver/model/instance.h"

/* Counts them, and marks the states that belong to one. */
Status find_closed_classes(const Instance *instance, const int32_t *next, bool *recurrent, int64_t *classes);

#endif
