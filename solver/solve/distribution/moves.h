/* The first half of lumping_build. */
#ifndef BELLMAN_MOVES_H
#define BELLMAN_MOVES_H

#include "solver/solve/distribution/lumping.h"

/* Finds the cells, groups and moves. Cells are numbered so that moves are short. */
Status find_moves(Lumping *lumping, const CellLayout *layout, Arena *scratch);

/* How many cells the median state's longest move spans, from a sample. */
double usual_move(const Lumping *lumping, const CellLayout *layout);

#endif
