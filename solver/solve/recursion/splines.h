/* The forecasts as a search for controls reads them: each layer of each x with its slopes, after the shocks' product.
 */
#ifndef BELLMAN_SPLINES_H
#define BELLMAN_SPLINES_H

#include "solver/solve/continuous/stepper.h"
#include "solver/solve/recursion/recursion.h"

typedef struct {
    Recursion *recursion;
    Stepper *stepper;
    Outlook outlook;
    double *layers;   /* on the host, of one x */
    double *x, *term; /* by state */
} Splines;

Status splines_open(Splines *splines, Recursion *recursion, Stepper *stepper);
Status splines_fill(Splines *splines, const double *iterate);
/* After a search: [forecast][state], at its choices. */
Status splines_fetch(const Splines *splines, double *forecasts);

#endif
