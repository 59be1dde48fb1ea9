/* A change in W, interpolated at a point of a cell. Each corner has a block: a square matrix from its value and slopes
 * to the point's, with entry [in][out] at in * planes + out. They are floats, since reading them takes the time. */
#ifndef BELLMAN_BLOCKS_H
#define BELLMAN_BLOCKS_H

#include "solver/base/quad.h"

/* The lanes past the last plane read on, so an array of blocks needs QUAD floats to spare. Written lane by lane it is
 * one instruction, of which GCC would make four for __builtin_convertvector. */
#define BLOCK_ROW(block, in, planes) QUAD_OF((block) + (int64_t)(in) * (planes))
#define QUAD_OF(x) ((Quad){(x)[0], (x)[1], (x)[2], (x)[3]})

/* Where a cell's numbers lie. Corners are `offset` points from the first. */
typedef struct {
    const double *first;
    const int32_t *offset;
    int64_t point, plane; /* how far apart those are */
} Corners;

/* Leaves out the first corner's value, which the caller adds. That is taken from the others' too, since what is common
 * to a cell would magnify the blocks' rounding. */
SHARED void interpolate_blocks(const float *block, Corners cell, const int axes, Quad *sum) {
    const int planes = 1 + axes;
    *sum = (Quad){-0.0, -0.0, -0.0, -0.0};
    UNROLLED
    for (int corner = 0; corner < 1 << axes; corner++, block += (int64_t)planes * planes) {
        const double *w = corner ? cell.first + cell.offset[corner] * cell.point : cell.first;
        Quad part = BLOCK_ROW(block, 1, planes) * w[cell.plane];
        for (int in = 2; in < planes; in++)
            part += BLOCK_ROW(block, in, planes) * w[in * cell.plane];
        if (corner)
            part += BLOCK_ROW(block, 0, planes) * (*w - *cell.first);
        *sum += part;
    }
}

#endif
