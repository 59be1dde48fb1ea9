/* Dense algebra from OpenBLAS, which is opened only when it is first needed. No result depends on the threads. */
#ifndef BELLMAN_DENSE_H
#define BELLMAN_DENSE_H

#include "solver/base/log.h"
#include "solver/base/pool.h"

#include <complex.h>

/* Call it before any of the rest. */
Status dense_open(Log *log);
void dense_open_soon(Pool *pool); /* so that the former need not wait */

/* out[i][j] = the sum over k of a[i][k] * b[j][k], for m rows of a and n of b, each `length` long. */
typedef struct {
    int m, n, length;
    const double *a, *b;
    double *out;
} Products;

void dense_products(Pool *pool, Products products);

/* Factors a few more columns of a matrix that is stored by those, and has no more of them than rows. Call it from 0
 * done until it gives `columns`. A column that those before it span is left with 0 on the diagonal. */
int dense_factor(Pool *pool, int rows, int columns, double *matrix, int *pivot, int done);
/* Replaces the start of b by the x that meets the rows which were taken for pivots. */
void dense_solve(int rows, int columns, const double *factors, const int *pivot, double *b);

/* Of a square matrix, which it overwrites. */
double complex dense_determinant(int n, double complex *matrix, int *pivot);

#endif
