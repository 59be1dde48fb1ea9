/* A transition path: from a steady state, through changes that everyone learns of in period 0, to the last one. */
#ifndef BELLMAN_PATH_H
#define BELLMAN_PATH_H

#include "solver/solve/path/ends.h"
#include "solver/solve/path/system.h"

enum { RESUMED_EVERY = 16 }; /* dates; a pass can step back from any such */

/* Start from {0}, and call path_close whatever the status. It must stay where it is. */
typedef struct {
    Arena arena;
    Timeline timeline;
    Ends ends;
    System system;
    Responses responses;
    int searched;   /* a pass takes the inputs of so many dates; the responses stand in for the rest */
    Timeline early; /* those dates, if they are not all */
    Engine *date;
    double *carried;
    double *unknown;    /* as the system's vectors, in its units */
    double *residual;   /* likewise: each condition, less what the last steady state leaves of it */
    double error;       /* the largest of those, beside its condition's terms */
    int worst;          /* and its place */
    bool hopeless;      /* no share of the changes has a path */
    double first_error; /* the largest that an iteration has started from */
    double *away,
        share; /* of the last path found: the unknowns less the last steady state's; its share of the changes */
    int64_t passes;
    size_t warnings; /* the length of the log before any that belong to one solution */
} Path;

/* Solves the first steady state. The override must stay where it is. `passes` says that there will surely be some. */
Status path_open(Path *path, Engine *first, const double *override, bool passes);
/* `summary` says that only the single numbers are wanted of dates after 0. */
Status path_solve(Path *path, bool summary);
/* The first-order deviation is a difference of two paths, one for each of these small shares of the changes. One may be
 * 0, which needs no solving. */
Status path_small_shares(Path *path, double share[2]);
Status path_solve_small(Path *path, double share, bool summary);
/* Of a solved path: finds every date's moments and warnings, and the statistics of the first so many. Its
 * deviations are to be reported `magnified`. */
Status path_conclude(Path *path, int described, double magnified);
void path_close(Path *path);

static inline Engine *path_date(const Path *path, int date) {
    return path->ends.flat ? path->ends.first : &path->date[date];
}

/* ---- Its parts ---- */

/* Whether the outputs are sums of the responses. Only date 0 then has agents. */
static inline bool path_is_summed(const Path *path) { return !path->searched; }
static inline bool path_is_whole(const Path *path) { return path->searched == path->timeline.dates; }

void path_set_unknowns(Path *path); /* in the timeline */
/* Goes back and then forth through the dates, or sums the responses, at the present unknowns, and finds the residuals.
 * No unknown has moved from date `unmoved` on since the last pass, which succeeded; otherwise give `dates`. */
Status path_pass(Path *path, int unmoved);
/* After a pass that was not whole, gives each date its numbers, and date 0 its agents. */
Status path_fill_dates(Path *path);
/* Gives the timeline a date's aggregates and statistics. */
void path_record(const Path *path, Timeline *timeline, int date);
/* With the responses at hand, moves the unknowns most of the way, by a sum and then by passes of the early dates. If
 * those have found the path, it is left not whole. */
Status path_predict(Path *path);
/* The error that a path should come under. */
double path_goal(const Path *path);
/* Moves the unknowns until the conditions hold. A failure leaves them at the best that it found. Messages
 * multiply a residual by `magnified`. */
Status path_newton(Path *path, double magnified);

#endif
