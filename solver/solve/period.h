/* One period of one instance, as a back end holds it. */
#ifndef BELLMAN_PERIOD_H
#define BELLMAN_PERIOD_H

#include "solver/plan/method.h"
#include "solver/solve/roofs.h"
#include "solver/solve/scripts.h"

static const double UNDECIDED = 1e-4; /* an error of this share of the values' scale may decide a policy */

/* Set the first six members, and leave the rest zero. */
typedef struct Period {
    Plan *plan;
    Instance *instance;
    const Options *options;
    Backend *backend;
    Monitor *monitor;
    Instance *tomorrow; /* on a path; otherwise NULL */
    Environment environment;
    Closure reward;
    Method method;
    double row_error, discount_error; /* together they are Problem's row_error */
    Workspace work;
    Roofing roofing;
    Arena matrices, numbers, bound; /* the last two are the reward's and the method's */
} Period;

GridShape shape_of(const Instance *instance);

/* Lays out the arrays for the instance, which has been built. `kept` comes in true if they hold a solution, and stays
 * true if that is still of the right shape. Call period_close whatever the status. */
Status period_open(Period *period, bool *kept);
void period_close(Period *period); /* leaves the arrays as they are */
/* Frees all that can be worked out again. The policy can still be followed. */
Status period_rest(Period *period);
/* Gives the back end the reward, at the instance's present age. */
Status period_set_reward(Period *period);
/* The two halves of that, between which `reward` may be changed. */
Status period_find_reward(Period *period);
Status period_send_reward(Period *period);
/* Sets the reward, and chooses the method. */
Status period_bind(Period *period);
/* Sets the search up for `method`, once there is a reward. */
void period_take_method(Period *period);
/* Takes every stride[x]-th point of state x; all of them if `stride` is NULL. */
Status period_set_grids(Period *period, const int32_t *stride);
/* The host's part of that, once the workspace has its grids; and whether there may be any. */
Status period_follow_grids(Period *period);
bool period_grids_need_host(const Period *period);
/* Makes the grids in use the instance's own, for a result. Nothing can be searched afterwards. */
Status period_keep_grids(Period *period);
/* Gives a workspace on a back end the shocks' matrices, or their transposes. */
Status period_share_matrices(Period *period, Backend *backend, Workspace *work, bool transposed);

/* Replaces those that depend on the age by the instance's present ones. One workspace at a time can have them. */
Status period_age_matrices(Period *period, Backend *backend, Workspace *work, bool transposed);
/* Of all shocks together. */
double period_chance(const Period *period, int32_t z, int32_t z_next);
/* Makes V these values, and rounds them as it does. */
Status period_put_values(Period *period, double *values);
/* Runs one routine, with this search wherever it maximises. */
Status period_run(Period *period, Routine routine, SearchMethod method, Script *script);
/* Evaluates the policy until a step would move W by no more than `goal`, but for a constant. */
Status period_evaluate(Period *period, double goal);
/* After that: adds the constant, and gives V. */
Routine period_settled_values(const Period *period);
/* Reports a reward of NaN or +inf, if the script met one. */
Status period_check_rewards(Period *period, const Script *script);
/* Whether rounding may have decided some choice, where `bound` is not small beside the scale of the values. */
Status period_find_ties(Period *period, double bound, double scale, bool *tied);
Status period_check_magnitude(const Period *period, double magnitude);

static inline double period_leak(const Period *period) { return period->row_error + period->discount_error; }

#endif
