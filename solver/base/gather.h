/* Indexed loads, for the files of simd.h. Policies rise slowly, so a vector's indices mostly lie close together. */
#ifndef BELLMAN_GATHER_H
#define BELLMAN_GATHER_H

#include "solver/base/portable.h"
#include "solver/base/simd.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { WINDOW = 2 * DOUBLES, GATHERS_WINDOWS = VECTOR_BYTES == 64 };

static inline bool any_lane(Masks mask) {
#ifdef __AVX512F__
    return _mm512_movepi64_mask((__m512i)mask);
#elif defined(__AVX2__)
    return _mm256_movemask_pd((__m256d)mask);
#else
    long any = 0;
    for (int i = 0; i < DOUBLES; i++)
        any |= mask[i];
    return any;
#endif
}

/* Lists the first n lanes whose flag is not 0, and gives their number. */
static inline int list_lanes(int32_t *restrict lane, const int64_t *restrict flag, int n) {
    int count = 0, i = 0;
#ifdef __AVX512F__
    for (Indices own = {0, 1, 2, 3, 4, 5, 6, 7}; i + DOUBLES <= n; i += DOUBLES, own += DOUBLES) {
        __m512i flags = _mm512_loadu_si512(flag + i);
        __mmask8 mask = _mm512_test_epi64_mask(flags, flags);
        *(Indices *)(lane + count) = (Indices)_mm256_maskz_compress_epi32(mask, (__m256i)own);
        count += __builtin_popcount(mask);
    }
#elif defined(__AVX2__)
    static const Indices listed[1 << DOUBLES] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                                 {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                                 {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    for (; i + DOUBLES <= n; i += DOUBLES) {
        int mask = _mm256_movemask_pd((__m256d)((Masks)_mm256_loadu_si256((const void *)(flag + i)) != 0));
        *(Indices *)(lane + count) = listed[mask] + i;
        count += __builtin_popcount(mask);
    }
#endif
    for (; i < n; i++)
        lane[count] = i, count += flag[i] != 0;
    return count;
}

/* out[i] = values[index[i]], of `count` values. AVX-512 picks a vector out of two in one instruction. */
static inline void gather(double *restrict out, const double *restrict values, int64_t count,
                          const int32_t *restrict index, int n) {
    int i = 0;
#ifdef __AVX512F__
    enum { BEHIND = 3 };
    for (int32_t last = (int32_t)least(count - WINDOW, INT32_MAX); i + DOUBLES <= n && last >= 0; i += DOUBLES) {
        int32_t start = index[i] < BEHIND ? 0 : index[i] - BEHIND;
        start = start < last ? start : last;
        __m256i at = _mm256_sub_epi32(_mm256_loadu_si256((const void *)(index + i)), _mm256_set1_epi32(start));
        if (_mm256_cmpge_epu32_mask(at, _mm256_set1_epi32(WINDOW)))
            for (int k = i; k < i + DOUBLES; k++)
                out[k] = values[index[k]];
        else
            _mm512_storeu_pd(out + i, _mm512_permutex2var_pd(_mm512_loadu_pd(values + start), _mm512_cvtepu32_epi64(at),
                                                             _mm512_loadu_pd(values + start + DOUBLES)));
    }
#else
    (void)count;
#endif
    for (; i < n; i++)
        out[i] = values[index[i]];
}

#endif
