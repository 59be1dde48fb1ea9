#ifndef BELLMAN_SIMD_CELLS_H
#define BELLMAN_SIMD_CELLS_H

#include "solver/base/simd.h"
#include "solver/expr/functions.h"

/* As list_below. A vector of lanes mostly leads to cells near the last one's, so it counts the knots of a window. */
static inline void find_cells(const double *list, const double *x, int32_t *restrict below, int n) {
    enum { WINDOW = 2 * DOUBLES };
    int32_t cells = (int32_t)list[LIST_COLUMNS] - 1, last = 0;
    for (int first = 0; first < n; first += DOUBLES) {
        int32_t start = (int32_t)least(last ? last - 1 : 0, cells - WINDOW);
        int64_t outside = start < 0;
        if (!outside) {
            const double *knot = list + LIST_ENTRIES + start;
            Doubles at = *(const Doubles *)(x + first);
            Masks passed = {0};
            for (int k = 1; k < WINDOW; k++)
                passed -= at >= knot[k];
            Masks out =
                ~(at >= (start ? knot[0] : -INFINITY)) | (at >= (start + WINDOW < cells ? knot[WINDOW] : INFINITY));
            for (int i = 0; i < DOUBLES; i++)
                below[first + i] = start + (int32_t)passed[i], outside |= out[i];
        }
        for (int i = first; outside && i < first + DOUBLES; i++)
            below[i] = list_below(list, x[i]);
        last = below[first + DOUBLES - 1];
    }
}

#endif
