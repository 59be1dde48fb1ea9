/* Means and co-moments, taken about each chunk's own means and merged in a fixed order, so that a large mean costs no
 * accuracy and the threads change no bit. */
#ifndef BELLMAN_MOMENTS_H
#define BELLMAN_MOMENTS_H

#include "solver/base/arena.h"

enum { CHUNK = 1024, MOST_CROSSED = 32 };

/* Of a pair of series x and y. The last three are sums of products of deviations. */
typedef struct {
    double count, x, y, xx, yy, xy;
} Pair;

typedef struct {
    int variables, crossed; /* only the first `crossed` are correlated with one another */
    Pair *own, *lag;        /* each variable with itself, and with itself a period earlier */
    double *cross;          /* crossed x crossed, below the diagonal */
} Moments;

Status moments_create(Moments *moments, int variables, Arena *arena, Log *log);
/* Variable v's `count` values, at most CHUNK, start at values[v * stride], and the item before them is that of the row
 * before. Only the rows that are `present` count, and `continues` marks those that belong to the same agent as the row
 * before. */
void moments_measure(Moments *moments, const double *values, int64_t stride, int count, const bool *present,
                     const bool *continues);
void moments_merge(Moments *total, const Moments *part);

#endif
