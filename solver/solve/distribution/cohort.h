/* The aggregates of a life cycle whose policies are held. The back end moves the mass, and only the means come back. */
#ifndef BELLMAN_COHORT_H
#define BELLMAN_COHORT_H

#include "solver/solve/engine.h"

/* Whether it can do without the host's copy of the policy and the mass. */
bool cohort_stays(const Engine *engine);
/* Gives the solution its aggregates, and its survivors. */
Status cohort_average(Engine *engine);

#endif
