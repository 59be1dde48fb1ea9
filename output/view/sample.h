/* Reads datasets of any size in little memory: a few of their items, or all of them a slab at a time. */
#ifndef BELLMAN_SAMPLE_H
#define BELLMAN_SAMPLE_H

#include "output/reader.h"

enum { SLAB = 8192 };

typedef struct {
    double low, high, mean; /* of the finite items; NaN if there are none */
} Spread;

static inline int at_most(int64_t count, int most) { return count < most ? (int)count : most; }

/* The i-th of `count` indices spread evenly from 0 to size - 1. */
int64_t sample_index(int64_t size, int count, int i);
/* `count` items, at most MOST_SAMPLES, spread evenly over the `size` that lie `stride` apart from `first` on. */
Status sample_line(Reader *reader, const Column *column, int64_t first, int64_t stride, int64_t size, int count,
                   double *numbers);
Status sample_axis(Reader *reader, const Column *scale, int count, double *numbers);
Status sample_spread(Reader *reader, const Column *column, int64_t first, int64_t count, Spread *spread);

#endif
