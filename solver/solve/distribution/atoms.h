/* A variable's distribution as a list of values with their masses, which sum to 1. */
#ifndef BELLMAN_ATOMS_H
#define BELLMAN_ATOMS_H

#include <stdint.h>

typedef struct {
    double value, mass;
} Atom;

/* There must be room for n more atoms after them. */
void atoms_sort(Atom *atom, int64_t n);

double atoms_mean(const Atom *atom, int64_t n);
double atoms_sd(const Atom *atom, int64_t n, double mean);
/* What shares are taken of: the mean, or NaN where that is no positive amount. */
double atoms_whole(const Atom *atom, int64_t n, double mean);

/* ---- Of sorted atoms ---- */

/* Half the mean difference between two draws, which over the whole is Gini's coefficient. */
double atoms_spread(const Atom *atom, int64_t n, double mean);
/* For each of the rising percents, the least value with at least that much mass at or below it. */
void atoms_percentiles(const Atom *atom, int64_t n, const double *percent, int count, double *value);
/* For each of the rising percents, the part of the mean that the top so many hold. The atom at their edge is split. */
void atoms_tops(const Atom *atom, int64_t n, const double *percent, int count, double *held);

#endif
