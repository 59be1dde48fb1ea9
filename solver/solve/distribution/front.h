/* The plan of a frontal elimination (Irons 1970). A chain's rows are taken in by steps, and a node goes once its own
 * row and all that lead to it are in. So only the nodes whose moves span the present step are held, as a dense matrix:
 * far fewer than the band has, since few agents make the longest moves. */
#ifndef BELLMAN_FRONT_H
#define BELLMAN_FRONT_H

#include "solver/base/arena.h"
#include "solver/base/portable.h"

enum { TILE = 8 }; /* nodes go in panels of so many */

/* Set the first six members, and leave the rest zero. */
typedef struct {
    int32_t nodes, steps;
    bool open; /* the last node is in no step. Any other may lead to it, and it to any */
    /* By step, and one more. All the nodes of a step have the same edges. */
    const int32_t *first_node, *first_edge;
    const int32_t *target;        /* by edge */
    int32_t *order;               /* in which the nodes go. The last one stays */
    int32_t *gone;                /* by step: how many have gone after it */
    int32_t rows, columns, edges; /* the most that are held at one time */
    double entries, cost;         /* numbers stored; work, in the units of Effort */
} Front;

Status front_plan(Front *front, Arena *arena, Log *log);
/* The work of one panel. */
double panel_cost(double rows, double columns);

#endif
