/* What a solve found. The value and policy of an infinite horizon stay on the back end until they are asked for. */
#ifndef BELLMAN_SOLUTION_H
#define BELLMAN_SOLUTION_H

#include "solver/backend.h"
#include "solver/kernel/grid.h"
#include "solver/plan/method.h"
#include "solver/solve/handover.h"
#include "solver/solve/menu.h"

enum { PERCENTILES = 9, TOP_SHARES = 4, LONGEST_HISTORY = 1024 };
extern const double PERCENTS[PERCENTILES], TOP_PERCENTS[TOP_SHARES];

typedef struct {
    double mean, sd, gini, percentile[PERCENTILES], top_share[TOP_SHARES];
} Statistics;

typedef struct {
    double bound;
    int64_t states;
} Milestone;

/* Arrays run over periods and then states; without a horizon there is one period. NULL means not computed. */
typedef struct {
    Arena arena;
    bool exists, converged;
    bool tied; /* see period_find_ties and snapshot_is_blurred */
    bool held; /* a life cycle's policies stay on the back end, as a Cohort, and its values are not kept */
    int periods;
    double error_bound, value_mean;
    bool unproved; /* then the bound is infinite, and there is an estimate */
    double error_estimate;
    double tol;        /* the one that was aimed at */
    double unresolved; /* what the iteration left to gain, as a share of the values' scale */
    double magnitude;  /* of the values */
    double shift;      /* to add to the back end's values */
    double offset;     /* of plan/offset.h, in the values of the period that was solved last */
    int64_t iterations, trials, doomed, at_end[MAX_AXES][2];
    int64_t undefined; /* a point of the forecasts' tables at which one is NaN, plus 1; or 0 */
    Exactness exactness;
    double *value;
    int32_t *next, *choice;
    double *control[MAX_CONTROLS];
    Menu *menu; /* by period, of a model that recurses. Under taste shocks, the policy above is the likeliest option. */
    double *schedule[MOST_SCHEDULES]; /* [period][shocks][chosen next states] */
    double euler_mean, euler_max;
    double regret; /* the most that a state loses by keeping its peak, where that was needed to end a cycle */
    const double **expectation; /* by node, over all periods' options */
    double *mass, mass_residual;
    double *balanced;  /* the stationary distribution, if a solo has found it with the policy */
    double mass_error; /* estimated, over all states */
    double *alive;     /* by period: the share of a cohort that is left */
    double *entrants;  /* the distribution that `initial` gives */
    int64_t classes;
    bool start_mattered; /* iterating from two starts gave two distributions */
    double *aggregate;   /* [aggregate][period] */
    bool put_off;        /* of a life cycle's trial: those that no formula reads are still NaN */
    double *moment;
    Statistics *statistics; /* [states, then definitions][period] */
    double residual[MAX_UNKNOWNS];
    const char *crossing; /* what the conditions do at the equilibrium */
    double *start;        /* of a recursion: the iterate that a coarser grid gives */
    Method start_method;  /* and its search */
    Handover *handover;   /* by period, in an arena of its own */
    Arena handed;
    Milestone *history;
    int milestones;
} Solution;

/* Counts in what DO_SUMMARISE found of one period, and gives the sum of its finite values. */
double solution_add_summary(Solution *solution, const GridShape *shape, const double *sum);

/* Makes the value and the policy on the host, with nothing solved. */
Status solution_open(struct Engine *engine);
/* Each reads `count` states of period t from `first` on. `choice` may be NULL. */
Status solution_values(struct Engine *engine, int t, int64_t first, int64_t count, double *values);
Status solution_policy(struct Engine *engine, int t, int64_t first, int64_t count, int32_t *next, int32_t *choice);
/* The copies that bring both, whole, as the back end has just left them; and what is to be done after those. `choice`
 * is NULL if there is none. */
typedef struct {
    Copy copy[3];
    int copies;
} Fetch;
Fetch solution_fetch(const struct Engine *engine, double *values, int32_t *next, int32_t *choice);
void solution_fetched(const struct Engine *engine, const Fetch *fetch);
/* Any node at the optimal action, or its mean over the options; NaN where there is none. One that holds tomorrow's
 * variables is taken at the environment's draw. */
Status solution_evaluate(struct Engine *engine, int node, int t, int64_t first, int64_t count, double *values);
/* The same at every state that has mass. What is left at the others means nothing. */
Status solution_evaluate_under(struct Engine *engine, int node, int t, const double *mass, double *values);
/* As solution_evaluate, summed over the node's draws. */
Status solution_expect(struct Engine *engine, int node, int t, int64_t first, int64_t count, double *values);

/* These need the policy on the host. */
Menu solution_menu(const struct Engine *engine, int t);
Menu solution_policy_menu(const struct Engine *engine, int t); /* with one option a state, even under taste shocks */
int64_t solution_options(const struct Engine *engine);         /* of all periods */
int64_t solution_longest_menu(const struct Engine *engine);
/* As solution_expect, but at each of period t's options. */
Status solution_by_option(struct Engine *engine, int node, int t, double *values);
/* Counts in one period's values and policy, and gives the sum of the finite values. */
double solution_add_period(struct Engine *engine, int t);

/* Of a policy on the host: how many of these points of its arrays choose the next value of state x at an end. */
int64_t solution_at_end(const struct Engine *engine, int x, bool top, int64_t first, int64_t count);
/* The variables of an option and of its state. Its controls go to the instance. */
void solution_point(struct Engine *engine, const Menu *menu, int64_t option, int32_t *at);
/* Copies the policy to the host. */
Status solution_keep_policy(struct Engine *engine);
/* And the values, so that the back end is free for another engine. */
Status solution_keep_all(struct Engine *engine);

#endif
