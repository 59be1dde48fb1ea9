/* CMake compiles this folder once for each instruction set, with ISA set to its name. */
#ifndef BELLMAN_SIMD_H
#define BELLMAN_SIMD_H

#include "solver/cpu/isa.h"

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define SIMD(name) JOIN(name, ISA)

typedef double Doubles __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));
enum { DOUBLES = VECTOR_BYTES / sizeof(double) };

void SIMD(steps)(Machine *machine, int from, int to, int n);
void SIMD(survey)(const double *values, const int32_t *at, int n, Survey *survey);
void SIMD(climb)(const Job *job, Machine *machine, int64_t first, int n, double *tally);
void SIMD(search_all)(const Job *job, Machine *machine, int64_t first, int n, double *tally);
void SIMD(scan)(const Job *job, const Pass *pass, Machine *machine, int64_t first, int n, double *tally);
void SIMD(expect_double)(const Tile *tile);
void SIMD(expect_float)(const Tile *tile);
void SIMD(push)(const Tile *tile);
void SIMD(combine)(const Masses *masses, int64_t count, int64_t first, int n);
void SIMD(dots)(const Masses *masses, int64_t count, int64_t first, int n, double *sums);

#endif
