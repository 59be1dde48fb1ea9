/* Tomorrow as a search on grids reads it: W, and a table of each forecast. */
#ifndef BELLMAN_TABLES_H
#define BELLMAN_TABLES_H

#include "solver/kernel/prices.h"
#include "solver/solve/links.h"
#include "solver/solve/recursion/recursion.h"

/* Start from {0}. It must then stay where it is. */
typedef struct {
    Recursion *recursion;
    Links links;
    int64_t points;   /* of a table */
    Leads leads;      /* but for its lottery */
    Menu rows;        /* a state and an action for each row of that */
    Lottery *lottery; /* for each layer */
    double *table;    /* of each forecast, and then of the risk of doom */
    double *w, *x, *mean, *spare;
    int64_t undefined;  /* a point at which some table is NaN, plus 1; or 0 */
    bool weighed;       /* W is not all 0 */
    bool doomed, risky; /* W holds -inf; so does the last table */
} Tables;

/* Call tables_close whatever the status. */
Status tables_open(Tables *tables, Recursion *recursion);
void tables_close(Tables *tables);
/* Takes up the instance's present age. Where choices lead is found again only if it `moves`. */
Status tables_age(Tables *tables, bool moves);
Status tables_fill_w(Tables *tables, const double *iterate);
/* After that. */
Status tables_fill_forecasts(Tables *tables, const double *iterate);
/* Says that the first `count` tables have been written to. */
void tables_note_change(Tables *tables, int count);
/* Tells the proof along which states W rises or falls. Where it does neither, one who `guesses` lets the last word
 * stand, and is told so. */
bool tables_note_tilts(const Tables *tables, bool guesses);

/* How far apart the points of each of today's variables and actions lie in a table `over` some; 0 for the others. */
void steps_within(const int32_t *size, Uses over, int32_t *step);
/* Writes, for each point of such a table, the sum of its variables' indices times their steps. Gives the end. */
int32_t *list_offsets(const int32_t *size, Uses over, const int32_t *step, int32_t *offset);

#endif
