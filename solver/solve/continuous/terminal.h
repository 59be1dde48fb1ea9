/* The value after the last period, with its slopes. */
#ifndef BELLMAN_TERMINAL_H
#define BELLMAN_TERMINAL_H

#include "solver/solve/continuous/stepper.h"

/* On the stepper's full mesh. Each plane passes through `plane`. */
Status terminal_on_mesh(Stepper *stepper, double *value, double *plane);

#endif
