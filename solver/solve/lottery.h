/* Where a policy takes each state, before the shocks that are not foreseen: a few states, each with its chance. */
#ifndef BELLMAN_LOTTERY_H
#define BELLMAN_LOTTERY_H

#include "solver/kernel/workspace.h"
#include "solver/plan/plan.h"
#include "solver/solve/menu.h"
#include "solver/solve/monitor.h"

enum { LEAVES = -1 }; /* the target of those who do not survive */

/* Start from {0}. A state's targets rise, and their chances are positive. One with no action has none. */
typedef struct {
    Sparse rows;
    int64_t states, entries;
    Text start, target, chance;
} Lottery;

typedef struct {
    const Plan *plan;
    Environment *environment; /* at the period in question */
    GridShape shape;
    const int32_t *next, *choice; /* choice is NULL if there is only one */
    const double *survival;       /* by state; NULL if all survive */
    Uses fixed;                   /* only draws in which these have the environment's points count */
    const Monitor *monitor;
    /* Of a model that has controls. A choice may then lie next to a point from which doom may follow, and the mass goes
     * to the other points of its cell. */
    const double *control[MAX_CONTROLS];
    const Instance *instance;
    const int32_t *tomorrow; /* the `next` of the period that follows, or NULL */
    /* Unless `state` is NULL, there are so many rows, each of the state that it names. The arrays above go by those. */
    const int32_t *state;
    int64_t rows;
} LotterySource;

/* Sets the rest of those from the instance, and from a policy that runs over so many periods. */
void lottery_add_controls(LotterySource *source, double *const *control, int periods);

/* After that, gives a row to each option. */
void lottery_use_menu(LotterySource *source, const Menu *menu);

/* Replaces what the lottery held. Call lottery_free whatever the status. */
Status lottery_build(Lottery *lottery, const LotterySource *source);
/* Makes one row of the rows of each state's options. */
Status lottery_mix(Lottery *lottery, const Menu *menu, int64_t states, Log *log);
/* Adds to each row the mean of `values`, which are by target. */
void lottery_add_means(const Lottery *lottery, const double *values, Pool *pool, double *mean);
/* So that a link can take values back along it: those who leave bring nothing. */
void lottery_drop_leavers(Lottery *lottery);
void lottery_free(Lottery *lottery);
/* How much of the mass does not survive. */
double lottery_leavers(const Lottery *lottery, const double *mass);

#endif
