/* Solves one model, again and again, on one back end. */
#ifndef BELLMAN_ENGINE_H
#define BELLMAN_ENGINE_H

#include "solver/solve/continuous/stepper.h"
#include "solver/solve/distribution/precedent.h"
#include "solver/solve/guess.h"
#include "solver/solve/period.h"
#include "solver/solve/solution.h"

/* A stationary distribution, known by the policy and the chains that gave it. */
typedef struct {
    Hash key;
    double *mass; /* NULL if there is none */
    int64_t classes;
    double error;
} Remembered;

/* What one solve leaves for the next to start from. */
typedef struct {
    bool values;       /* the back end holds W and a policy */
    double magnitude;  /* of those values */
    Snapshot snapshot; /* in their place, of a model that has controls; its mesh is gone */
    double *knots[MAX_SMOOTH],
        *trend; /* in its arena: its mesh's lists, if those were thinned; its V less the one before */
    /* The latest first. Closing in on a step of the grid, trials go back and forth between two policies. */
    Remembered distribution[2];
    Precedent precedent;
    Arena arena;
} WarmStart;

/* Set the first six members, and leave the rest zero. It must then stay where it is. */
typedef struct Engine {
    const Model *model;
    Plan *plan;
    Options options;
    Backend *backend;
    Log *log;
    Monitor monitor;
    const Guess *guess; /* for the next solve only */
    Instance instance;
    Period period;
    Solution solution;
    WarmStart warm;
    bool moments_only;    /* nothing reads its Euler errors, schedules or other statistics */
    bool provisional;     /* a trial, whose distribution need not be confirmed from a second start */
    bool steers;          /* a search for a smooth root, which checks its trials against the last */
    double sharpening;    /* what multiplies the tolerances of a trial with controls */
    double laxity;        /* above 1, what multiplies the error that a trial's distribution may have */
    double momentum;      /* how much of the last change in V it expects again */
    int thinning;         /* above 1, how many times fewer cells the smooth states get */
    const int32_t *rung;  /* unless it is NULL, the points that each state gets in place of its own; 0 for those */
    double admitted;      /* the most bytes that the back end has agreed to */
    bool too_large;       /* the last solve was refused for its size, and the back end is unharmed */
    double setup_seconds; /* spent on making instances, which solve_seconds leaves out */
    /* Of an engine that is part of a path. */
    const Dating *dating;
    struct Engine *first;    /* the first steady state, unless it is that */
    struct Engine *tomorrow; /* NULL in a steady state */
    Arena room;              /* what each solution's arena starts as */
    bool hands_back;         /* it keeps what a date before it would need */
    bool keeps_peaks;        /* its controls stay on the peaks of tomorrow's */
    double finesse; /* unless it is 0, what multiplies the tolerances, none of which is then looser than usual */
} Engine;

/* The whole job: equilibrium if there is one, distribution, statistics and warnings. Starts from the last solution
 * where that fits. After OK, UNCONVERGED or CANCELLED, `solution.exists` says whether there is a result. */
Status engine_solve(Engine *engine, const double *override);
/* One solve at given parameters, as far as the aggregates. */
Status engine_trial(Engine *engine, const double *override);
/* The first part of that. */
Status engine_find_policy(Engine *engine, const double *override);
/* One date of a path, as far as the policy: a step of each age back from `tomorrow`. */
Status engine_step_back(Engine *engine, const double *override);
/* The first part of that, which makes the instance and leaves the solution as it is. */
Status engine_renumber(Engine *engine, const double *override);
/* What only a result needs: the schedules, and the statistics of the distribution. */
Status engine_describe(Engine *engine);
/* Refuses an instance that there is no room for. It need only have been checked. */
Status engine_admit(Engine *engine, const Instance *instance);
enum { THINNING = 4 };
/* The greatest power of that which leaves the instance's smooth states points enough. */
int engine_most_thinning(const Engine *engine, const Instance *instance);
void engine_drop_solution(Engine *engine); /* before the model goes away; the next solve may still start warm */
void engine_forget(Engine *engine);        /* the next solve starts cold */
void engine_free(Engine *engine);          /* leaves the back end to its owner */

/* Whether a solve may turn out to be the answer: a trial that can start warm is made again once it is known to be. */
static inline bool engine_wants_details(const Engine *engine) {
    return engine->thinning <= 1 && !engine->tomorrow && !engine->moments_only &&
           (!engine->provisional || !engine->model->distribution || engine->instance.horizon);
}

#endif
