/* The single numbers of a path, date by date. Those that no date can work out alone have slots: the unknowns, the
 * parameters that change, each lag, lead and steady, and the aggregates and statistics that those may read. */
#ifndef BELLMAN_TIMELINE_H
#define BELLMAN_TIMELINE_H

#include "solver/model/instance.h"

/* Free its arena whatever the status. */
typedef struct {
    Arena arena;
    const Model *model;
    const double *override;
    Log *log;
    int dates, ages, slots;
    int *slot, *node;       /* by node, negative if it has none; by slot */
    int lags, leads;        /* the most of each that are nested */
    bool turns;             /* a lag holds a lead, and so at date 0 does not undo it */
    int depth[2];           /* of nested shifts: those that hold no aggregate, and the rest */
    Dating *dating;         /* by date; and then one more, at rest */
    double *before, *after; /* [slot][age], in the two steady states */
    double *condition;      /* [unknown][date] */
} Timeline;

/* `changes` says whether the model's count. */
Status timeline_open(Timeline *timeline, const Instance *like, const double *override, int dates, bool changes);
/* One of another length. */
Status timeline_open_like(Timeline *timeline, const Timeline *like, int dates);
/* Puts every date at rest in the second of these steady states, whose statistics have been measured. */
void timeline_rest(Timeline *timeline, Instance *before, Instance *after);
void timeline_rest_like(Timeline *timeline, const Timeline *like); /* in its second, before and after */

static inline double *timeline_at(const Timeline *timeline, int date, int node) {
    return timeline->dating[date].given + (int64_t)timeline->slot[node] * timeline->ages;
}
void timeline_set(Timeline *timeline, int date, int node, double value); /* at every age */

/* Once the unknowns are set: works out the shifts that the agents may read. */
Status timeline_shift(Timeline *timeline);
/* Once the aggregates and statistics are set too: the other shifts, and the conditions. */
Status timeline_conclude(Timeline *timeline);

#endif
