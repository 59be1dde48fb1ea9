/* Other grids for the same problem: finer ones, and wider ones. */
#ifndef BELLMAN_REGRID_H
#define BELLMAN_REGRID_H

#include "solver/model/instance.h"

enum { SMALLEST_TRUE_GRID = 5 }; /* fewer points are labels, such as employed or not, and their ends are no limit */

/* What is NaN stays as it is. */
typedef struct {
    int variable;
    double n, min, max;
    double stretch; /* of u, in a formula for the points */
} Regrid;

/* Whether a state's or a choice's grid stands for a range of numbers, and is not itself part of the problem. */
bool grid_approximates(const Instance *instance, int variable);

/* Of the states that are chosen on such a grid of at least so many points, the one with the most; or -1. */
int longest_chosen_grid(const Instance *instance, int shortest);
/* About an eighth of a state's points, to start a search on. They keep the middle one, where a debt of 0 often lies. */
int32_t shorter_grid(const Instance *instance, int state);

/* Both keep the points that there are, unless the bottom is lowered. */
Regrid grid_finer(const Instance *instance, int variable, double times);
Regrid grid_wider(const Instance *instance, int variable, double times, bool lower);

#endif
