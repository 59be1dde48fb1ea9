/* What lets a header compile both as C and, by NVRTC, as CUDA, and the arithmetic that all of them use. */
#ifndef BELLMAN_PORTABLE_H
#define BELLMAN_PORTABLE_H

#ifdef __CUDACC__
#define SHARED static __device__ __forceinline__
#define UNROLLED
#define ROLLED _Pragma("unroll 1") /* a loop of few turns, which is not worth the time to compile it unrolled */
#else
#define SHARED static inline __attribute__((always_inline))
#define ROLLED
#ifdef __SANITIZE_ADDRESS__ /* whose checks are in the way */
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 4") /* a short loop with a long body, inside one that is to be vectorised */
#endif
#endif

#ifdef __CUDACC_RTC__
typedef unsigned char uint8_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define INFINITY __longlong_as_double(0x7ff0000000000000LL)
#else
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#endif

SHARED double larger(double a, double b) { return a > b ? a : b; }
SHARED int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
SHARED int64_t greatest(int64_t a, int64_t b) { return a > b ? a : b; }
SHARED int64_t tasks_for(int64_t items, int64_t each) { return (items + each - 1) / each; }

/* Kahan's compensated sum. */
typedef struct {
    double sum, lost;
} Total;

SHARED void total_add(Total *total, double x) {
    double term = x - total->lost, sum = total->sum + term;
    total->lost = (sum - total->sum) - term;
    total->sum = sum;
}

#endif
