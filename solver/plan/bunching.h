/* Agents may land exactly on a threshold of a state, as on a kink or a floor. If that is no point of the grid, the
 * lottery puts some on each side of it and none on it, which matters to anything that jumps there. */
#ifndef BELLMAN_BUNCHING_H
#define BELLMAN_BUNCHING_H

#include "solver/plan/motion.h"

/* Summed over their draws: the chance of such a landing, and the same times where it is. NO_NODE if there is none. */
typedef struct {
    int chance, place;
} Bunching;

/* One for each state, from the jumps of the reward, the aggregates and the statistics. Adds nodes to the graph. */
Status bunching_find(Bunching *bunching, Model *model, const Motion *motion, Log *log);

#endif
