/* The headers in this folder are compiled both as C and, by NVRTC, as CUDA. This one numbers a model's variables. */
#ifndef BELLMAN_VARIABLES_H
#define BELLMAN_VARIABLES_H

#ifdef __CUDACC__
#define SHARED static __device__ __forceinline__
#else
#define SHARED static inline __attribute__((always_inline))
#endif

#ifdef __CUDACC_RTC__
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

/* Variable SHOCK + i is the i-th shock, and so on. NEXT + i is the next value of state i. */
enum {
    MAX_AXES = 8,
    SHOCK = 0,
    STATE = MAX_AXES,
    NEXT = 2 * MAX_AXES,
    CHOICE = 3 * MAX_AXES,
    VARIABLES = 4 * MAX_AXES
};

#endif
