/* Solves one model, again and again, on one back end. */
#ifndef BELLMAN_ENGINE_H
#define BELLMAN_ENGINE_H

#include "solver/backend.h"
#include "solver/proof/proof.h"
#include "solver/solution.h"

enum { SMALLEST_TRUE_GRID = 5 }; /* fewer points are labels, such as employed or not, and their ends are no limit */

typedef struct {
    bool textbook, exhaustive, blas, single;
    int64_t max_iterations; /* 0 for no cap */
} Options;

typedef struct {
    const char *task; /* "value", "period", "distribution" or "trial" */
    int64_t step;
    double error;        /* the bound, residual or condition that the task is driving to zero */
    double seconds_left; /* NaN if unknown */
    const char *note;    /* of a finished trial: the unknowns and their conditions; otherwise NULL */
} Progress;

typedef struct {
    bool (*keep_going)(void *context, const Progress *progress); /* may be NULL */
    void *context;
} Monitor;

/* A value function to start from, on grids of its own. Axes are the model's shocks, then its states. */
typedef struct {
    int64_t size[2 * MAX_AXES];
    const double *grid[2 * MAX_AXES];
    const double *value;
} Guess;

/* One period's problem, as the back end holds it. */
typedef struct {
    Arena arena;
    Program reward;
    Proof proof;
    Search exact;     /* the search that is sure to find the best action */
    double cost;      /* of one reward, against the simplest */
    double row_error; /* how far a row of the joint transition may be from summing to 1 */
} Stage;

/* Set the first five members, and leave the rest zero. */
typedef struct Engine {
    const Model *model;
    Options options;
    Backend *backend;
    Log *log;
    Monitor monitor;
    const Guess *guess; /* for the next solve only */
    Instance instance;
    Solution solution;
    Stage stage;
    Job job;
    Tally tally;
    Progress progress;
    bool provisional; /* a trial, whose distribution need not be confirmed from a second start */
    bool warm;        /* the back end holds a solution of the size in `job` */
    Arena mass_arena;
    double *last_mass;    /* likewise the last stationary distribution, or NULL */
    double admitted;      /* the most bytes that the back end has agreed to */
    bool too_large;       /* the last solve was refused for its size, and the back end is unharmed */
    double setup_seconds; /* spent on making instances, which solve_seconds leaves out */
} Engine;

/* The whole job: equilibrium if there is one, distribution, statistics and warnings. Starts from the last solution
 * where that fits. After OK, UNCONVERGED or CANCELLED, `solution.exists` says whether there is a result. */
Status engine_solve(Engine *engine, const double *override);
/* One solve at given parameters, as far as the aggregates. */
Status engine_trial(Engine *engine, const double *override);
void engine_drop_solution(Engine *engine); /* before the model goes away; the next solve may still start warm */
void engine_forget(Engine *engine);        /* the next solve starts cold */
void engine_free(Engine *engine);          /* leaves the back end to its owner */

/* Reports `engine->progress`, and returns CANCELLED if told to stop. */
Status engine_poll(Engine *engine);

#endif
