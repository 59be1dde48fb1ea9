/* For the files that CMake compiles once for each instruction set, with ISA set to its name. */
#ifndef BELLMAN_SIMD_H
#define BELLMAN_SIMD_H

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#define EACH_LANE _Pragma("omp simd") for (int i = 0; i < n; i++)

#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define SIMD(name) JOIN(name, ISA)

typedef double Doubles __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));
typedef long Masks __attribute__((vector_size(VECTOR_BYTES))); /* what comparing those gives: -1 or 0 */
typedef int Indices __attribute__((vector_size(VECTOR_BYTES / 2), aligned(4), may_alias));
enum { DOUBLES = VECTOR_BYTES / sizeof(double) };

#endif
