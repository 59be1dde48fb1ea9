/* What the digits that a person wrote say about a number. */
#ifndef BELLMAN_DECIMAL_H
#define BELLMAN_DECIMAL_H

#include <stdint.h>

enum { NOT_DECIMAL = -1 };

/* The fewest places after the point that give x exactly, if it has at most 15 digits. */
int decimal_places(double x);

/* Fills n evenly spaced points. Where both ends are short decimals, each is the double nearest the exact point, so it
 * equals the number that a condition such as a == 0.3 writes. */
void space_evenly(double low, double high, int32_t n, double *points);

/* The most that rounding a row of probabilities to its written digits can have added to its sum, or taken from it. */
double rounding_of_row(const double *row, int64_t n, int sign);

#endif
