/* The searches into which plan/cuts.h cuts a period, with their grids and their arrays in a back end. A cut has as many
 * knots as the smooth state, in the same proportions, over the range that the choices before it can reach. */
#ifndef BELLMAN_SUBSTAGES_H
#define BELLMAN_SUBSTAGES_H

#include "solver/solve/continuous/snapshot.h"

/* Start from {0}. */
typedef struct {
    Period *period;
    int cuts; /* 0 if they are not taken, or no longer */
    double low[MOST_SECTIONS], high[MOST_SECTIONS];
    bool falls[MOST_SECTIONS]; /* the next state is lower where the cut is higher */
    const Mesh *laid;          /* that for which the arrays are in place */
    Arena arena;
    double *knots, *values; /* on the host: the first cut's list; each cut's V, as last fetched */
    double *memory;
    /* After the last comes the second again, at the cut that each state has chosen. */
    Substage substage[MOST_SECTIONS + 1];
} Substages;

Status substages_open(Substages *substages, Period *period, const Workspace *work);
/* Finds the cuts' ranges at the instance's present age. */
Status substages_age(Substages *substages);
/* Puts all in place for a W on this mesh, once that is the workspace's. */
Status substages_lay(Substages *substages, const Mesh *mesh, const Program *program, Workspace *work);
/* From W to the first cut's V. */
Routine substages_backward(const Substages *substages);

/* After that. A cut's grid knows nothing of where -inf begins, so it may have none but at an end, or all along. */
Status substages_fetch(Substages *substages, const Workspace *work, bool *sound);
/* Makes ready the search for the later controls at the cuts that a policy chooses, if those are all within range. */
Status substages_aim(Substages *substages, const Snapshot *policy, const Workspace *work, bool *sound);

/* Of one try in a search, against the simplest reward. */
double section_cost(const Program *program, int section, double draws);

#endif
