/* Finds the one node through which some expressions depend on what is known early. */
#ifndef BELLMAN_NARROWS_H
#define BELLMAN_NARROWS_H

#include "solver/base/log.h"
#include "solver/expr/graph.h"

/* It holds nothing that is `late`, it is affine in each input, and the roots are smooth in it; or it is NO_NODE. The
 * first root may be rewritten to bring the early terms of a sum together. */
Status narrows_find(Graph *graph, int *root, int roots, Uses early, Uses late, int *node, Log *log);

#endif
