#include "solver/solve/path/winding.h"

#include "solver/base/dense.h"
#include "solver/base/quad.h"

enum { ANGLES = 512 };
static const double UNIT_ROOT = 1e-7; /* a determinant at z = 1 that is this share of the largest */

/* The powers of e^(i angle) from `first` on. Each turn doubles those known, so that none waits for its neighbour. */
static void find_powers(double angle, int first, int count, double *real, double *imaginary) {
    *real = cos(angle * first), *imaginary = sin(angle * first);
    for (int known = 1; known < count; known *= 2) {
        const double c = cos(angle * known), s = sin(angle * known);
        for (int k = 0; k < least(known, count - known); k++)
            real[known + k] = real[k] * c - imaginary[k] * s, imaginary[known + k] = real[k] * s + imaginary[k] * c;
    }
}

/* The terms are real, so the lower half of the circle mirrors the upper. Slow dynamics crowd its start. */
static double wind(int n, int terms, int middle, int cut, const double *term, double complex *matrix, int *pivot,
                   double *power) {
    double complex before = 0;
    double turned = 0, at_one = 0, largest = 0;
    for (int step = 0; step <= ANGLES; step++) {
        double angle = M_PI * step * step / (ANGLES * ANGLES);
        double *real = power, *imaginary = power + terms;
        find_powers(angle, cut - middle, terms - 2 * cut, real + cut, imaginary + cut);
        for (int entry = 0; entry < n * n; entry++) {
            const double *own = term + (int64_t)entry * terms + cut;
            matrix[entry] = dot(own, real + cut, terms - 2 * cut) + I * dot(own, imaginary + cut, terms - 2 * cut);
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
    double *power; /* of a point on the circle: real parts, and then imaginary */
    NEW(scratch, power, 2 * terms, log);
    NEW(scratch, matrix, unknowns * unknowns, log);
    NEW(scratch, pivot, unknowns, log);
    *winding = wind(unknowns, terms, middle, 0, term, matrix, pivot, power);
    if (*winding != 0 && *winding != wind(unknowns, terms, middle, terms / 4, term, matrix, pivot, power))
        *winding = NAN;
    return OK;
}
