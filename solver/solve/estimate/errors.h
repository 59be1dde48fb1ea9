/* Standard errors from J, the misses' derivatives, which is stored as [parameter][target]. */
#ifndef BELLMAN_STANDARD_ERRORS_H
#define BELLMAN_STANDARD_ERRORS_H

#include "solver/model/model.h"

/* Gives the roots of the diagonal of the inverse of J'J; infinity for a parameter that moves the misses only as the
 * others together can. An entry of J counts for 0 if it is below its target's `faint`. */
Status standard_errors(int parameters, int targets, const double *slope, const double *faint, bool ragged,
                       double *error, Log *log);

#endif
