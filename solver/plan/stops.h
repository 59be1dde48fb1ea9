/* The kinks and jumps that a model writes: stops along its controls, and bends along its smooth states. */
#ifndef BELLMAN_STOPS_H
#define BELLMAN_STOPS_H

#include "solver/plan/controls.h"

/* Marks the nodes that a search reads, once the rules are known. */
void mark_problem(const Controls *controls, const Model *model, const Motion *motion, bool *needed);
/* Whether node i is a comparison, other than an inequality that a choice must meet. */
bool may_jump(Graph *graph, const Controls *controls, int i);
/* Among the first `nodes`, as marked, once the order and the axes are known. Adds nodes to the graph. */
Status stops_find(Controls *controls, Graph *graph, bool *needed, int nodes, Arena *scratch, Log *log);
/* Of rule r. A strict limit, or one at which nothing is consumed, is never the answer. */
bool may_bind(const Graph *graph, const Controls *controls, int r);

#endif
