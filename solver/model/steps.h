/* What moves in steps, not smoothly, as some parameters do. */
#ifndef BELLMAN_STEPS_H
#define BELLMAN_STEPS_H

#include "solver/model/model.h"

/* Marks the nodes that move with these parameters, or with what agents do. */
Status steps_moving(const Model *model, const int *parameter, int count, Arena *arena, Log *log, bool **moves);
/* Gives a flag for each node: it holds a percentile, or a comparison or a rounding of something that `moves`.
 * An option that has taste shocks moves only by its chance, and so does not count. */
Status steps_find(const Model *model, const bool *moves, Arena *arena, Log *log, bool **steps);

#endif
