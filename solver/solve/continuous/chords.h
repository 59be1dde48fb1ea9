/* The quick test of concavity along a line of one smooth state. */
#ifndef BELLMAN_CHORDS_H
#define BELLMAN_CHORDS_H

#include <stdbool.h>
#include <stdint.h>

/* Whether each chord lies between its ends' slopes, and none of those is under `least_slope` but perhaps the first. The
 * knots' values and slopes lie `step` numbers apart. */
typedef struct {
    bool (*lie_between)(const double *value, int64_t step, const double *knot, int64_t knots, double least_slope);
} ChordLoops;

#endif
