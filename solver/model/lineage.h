/* What the instances along a path have in common. */
#ifndef BELLMAN_LINEAGE_H
#define BELLMAN_LINEAGE_H

#include "solver/model/instance.h"

/* Each refuses an instance that differs from the first steady state's where it may not. The first takes one that has
 * been checked, and the second one that has been built. */
Status lineage_check_sizes(Instance *instance, const Instance *first);
Status lineage_check_points(Instance *instance, const Instance *first);

#endif
