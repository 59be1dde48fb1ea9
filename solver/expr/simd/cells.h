#ifndef BELLMAN_SIMD_CELLS_H
#define BELLMAN_SIMD_CELLS_H

#include "solver/base/gather.h"
#include "solver/expr/functions.h"

/* How many of a window's knots, after its first, each lane has reached. */
static inline Masks knots_passed(const double *knot, Doubles x) {
    Masks passed = {0};
#ifdef __AVX512F__
    const __m512d low = _mm512_loadu_pd(knot), high = _mm512_loadu_pd(knot + DOUBLES);
    UNROLLED
    for (long half = DOUBLES; half; half /= 2) {
        __m512i tried = (__m512i)(passed + half);
        __m512d own = half == DOUBLES ? _mm512_set1_pd(knot[DOUBLES]) : _mm512_permutex2var_pd(low, tried, high);
        passed = (Masks)_mm512_mask_mov_epi64((__m512i)passed, _mm512_cmp_pd_mask(x, own, _CMP_GE_OQ), tried);
    }
#else
    for (int k = 1; k < WINDOW; k++)
        passed -= x >= knot[k];
#endif
    return passed;
}

/* The same of one number, which takes less time to come out. */
static inline int32_t knots_passed_by(const double *knot, double x) {
#ifdef __AVX512F__
    const __m512d all = _mm512_set1_pd(x);
    return __builtin_popcount(
        _mm512_kunpackb(_mm512_cmp_pd_mask(_mm512_loadu_pd(knot + 1), all, _CMP_LE_OQ),
                        _mm512_cmp_pd_mask(_mm512_loadu_pd(knot + 1 + DOUBLES), all, _CMP_LE_OQ)));
#else
    int32_t passed = 0;
    for (int k = 1; k < WINDOW; k++)
        passed += x >= knot[k];
    return passed;
#endif
}

/* As list_below. A vector of lanes mostly leads to cells near the last one's, so it looks in a window of the knots. */
static inline void find_cells(const double *list, const double *x, int32_t *restrict below, int n) {
    const int32_t cells = (int32_t)list[LIST_COLUMNS] - 1;
    for (int32_t first = 0, last = list_below(list, *x); first < n; first += DOUBLES) {
        int32_t start = (int32_t)least(greatest(last - DOUBLES / 2, 0), cells - WINDOW);
        if (start >= 0) {
            const double *knot = list + LIST_ENTRIES + start;
            Doubles at = *(const Doubles *)(x + first);
            double low = start ? knot[0] : -INFINITY, high = start + WINDOW < cells ? knot[WINDOW] : INFINITY;
            if (!any_lane(~(at >= low) | (at >= high))) {
                *(Indices *)(below + first) = __builtin_convertvector(knots_passed(knot, at), Indices) + start;
                last = start + knots_passed_by(knot, x[first + DOUBLES - 1]);
                continue;
            }
        }
        for (int i = first; i < first + DOUBLES; i++)
            last = below[i] = list_below(list, x[i]);
    }
}

#endif
