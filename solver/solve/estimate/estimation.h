/* An estimation in the model's own units: its box and its data, and what is to be said of its answer. */
#ifndef BELLMAN_ESTIMATION_H
#define BELLMAN_ESTIMATION_H

#include "solver/model/instance.h"
#include "solver/solve/estimate/rounds.h"

/* Set the rounds' draws, starts and seed, where 0 of the first two stands for the usual; leave the rest zero. */
typedef struct {
    Rounds rounds;
    double low[MOST_ESTIMATED], high[MOST_ESTIMATED];
    double *data, *se; /* by target */
    double standard_error[MOST_ESTIMATED];
} Estimation;

/* Reads and checks the box and the targets. `typical` becomes an instance in the box; free it whatever the status. */
Status estimation_open(Estimation *estimation, const Model *model, Instance *typical, Log *log);
double estimation_value(const Estimation *estimation, int64_t point, int e);
void estimation_name_point(const Estimation *estimation, const Model *model, int64_t point, Text *text);
/* `moments` is what the model made of each target, or NULL if it could not be solved. */
void estimation_note(Estimation *estimation, int64_t point, const double *moments);
/* Once the rounds are over: finds the standard errors, and gives the warnings. `failure` says why the last point
 * that failed did so. */
Status estimation_conclude(Estimation *estimation, const Model *model, const char *failure, Log *log);

#endif
