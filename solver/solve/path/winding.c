#include "solver/solve/path/winding.h"

#include "solver/base/dense.h"

#include <math.h>

enum { ANGLES = 512 };
static const double UNIT_ROOT = 1e-7; /* a determinant at z = 1 that is this share of the largest */

/* The terms are real, so the lower half of the circle mirrors the upper. Slow dynamics crowd its start. */
static double wind(int n, int terms, int middle, int cut, const double *term, double complex *matrix, int *pivot) {
    double complex before = 0;
    double turned = 0, at_one = 0, largest = 0;
    for (int step = 0; step <= ANGLES; step++) {
        double angle = M_PI * step * step / (ANGLES * ANGLES), c = cos(angle), s = sin(angle);
        for (int entry = 0; entry < n * n; entry++) {
            double real = 0, imaginary = 0;
            for (int k = terms - 1 - cut; k >= cut; k--) {
                double next = real * c - imaginary * s + term[(int64_t)entry * terms + k];
                imaginary = real * s + imaginary * c, real = next;
            }
            matrix[entry] = (real + I * imaginary) * cexp(I * angle * (cut - middle));
        }
        double complex determinant = dense_determinant(n, matrix, pivot);
        turned += step ? carg(determinant / before) : 0;
        at_one = step ? at_one : cabs(determinant), largest = fmax(largest, cabs(determinant));
        before = determinant;
    }
    return at_one > UNIT_ROOT * largest ? round(turned / M_PI) : NAN;
}

/* The count must not turn on the outer half of the terms, or it may turn on those that are missing. */
Status winding_find(int unknowns, int terms, int middle, const double *term, Arena *scratch, Log *log,
                    double *winding) {
    double complex *matrix;
    int *pivot;
    NEW(scratch, matrix, unknowns * unknowns, log);
    NEW(scratch, pivot, unknowns, log);
    *winding = wind(unknowns, terms, middle, 0, term, matrix, pivot);
    if (*winding != 0 && *winding != wind(unknowns, terms, middle, terms / 4, term, matrix, pivot))
        *winding = NAN;
    return OK;
}
