/* Chooses what to plot of an array with many axes: one runs along x, some give a line a level, and the rest are held
 * at their middle. */
#ifndef BELLMAN_SLICE_H
#define BELLMAN_SLICE_H

#include "output/view/space.h"

enum { TINY_AXIS = 5 }; /* an axis of no more points is a set of cases, not a range */

typedef struct {
    int x;
    unsigned varied; /* a bit for each axis that differs from line to line */
    int lines;
} Slice;

int slice_main_axis(const Space *space);
/* The two largest states, in file order, if neither is tiny. */
bool slice_plane(const Space *space, int *first, int *second);

/* View 0 varies the shocks, and each later one an axis not yet varied. Gives false past the last view. */
bool slice_choose(const Space *space, int x, int view, int most_lines, Slice *slice);
/* The position where a line starts. */
int64_t slice_start(const Space *space, const Slice *slice, int line);

#endif
