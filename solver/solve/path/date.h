/* One date of a path: an engine whose ages each take one step back from tomorrow's, and move their mass one step on.
 *
 * The mass that is **carried** into a date, by age and state, is that of those who lived through the one before. With
 * the date's entrants it makes the distribution. A cohort's mass is a share of its first size. */
#ifndef BELLMAN_DATE_H
#define BELLMAN_DATE_H

#include "solver/solve/engine.h"

typedef struct {
    const Node *node; /* an OP_AGGREGATE or an OP_STATISTIC */
    double unit;      /* its size, or its spread */
} Output;

/* Readies an engine that is all zero to be a part of the path that starts from `first`, whose progress it then reports
 * in place of its own. Free it with engine_free. */
void date_open(Engine *date, Engine *first);
/* The dating must stay where it is, and tomorrow's engine as it is, for as long as the date is used. */
Status date_choose(Engine *date, const double *override, const Dating *dating, Engine *tomorrow);
/* Makes its numbers anew for a dating that differs too little for its solution to change. */
Status date_renumber(Engine *date, const double *override, const Dating *dating);
/* Once nothing more will step back from it. */
void date_drop_handover(Engine *date);

/* Gives it its distribution, its aggregates and what the conditions need. It may be done again. */
Status date_populate(Engine *date, const double *carried);
/* In place of choosing and populating: makes only its single numbers. */
Status date_without_agents(Engine *date, const double *override, const Dating *dating);
static inline bool date_has_agents(const Engine *date) { return date->solution.next; }
static inline Status date_rest(Engine *date) { return date_has_agents(date) ? period_rest(&date->period) : OK; }
/* After either, replaces its aggregates by numbers that lie `stride` apart. It must have no ages. */
void date_assume(Engine *date, const double *aggregate, int stride);
/* What a date, or a steady state, carries into the next. */
Status date_carry(Engine *date, double *carried);

static inline int64_t date_points(const Engine *date) { return date->solution.periods * date->instance.count; }
/* Of an OP_AGGREGATE or an OP_STATISTIC, once it has been measured. */
double date_output(const Engine *date, const Node *output);
/* After that: its influence function, and a unit that is its size or else its spread. */
Status date_weigh(Engine *date, const Node *output, double *influence, double *unit);
static inline bool date_is_smooth(const Engine *date) { return instance_is_smooth(&date->instance); }

/* Passes a status on, and says where it arose if the model was at fault. Date -1 is the first steady state. */
Status date_blame(Log *log, Status status, int date);

#endif
