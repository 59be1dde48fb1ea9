/* One step of an equation that is more than a maximum of reward + discount * E[V]:
 *
 *     V(s) = the logit over options, or the maximum, of objective(s, action, E(x_1), ..., E(x_K)),
 *     x_k(s) = its mean under that choice.
 *
 * An iterate is V, with its slopes if there are controls, and then each layer of each x that depends on the choice. */
#ifndef BELLMAN_RECURSION_H
#define BELLMAN_RECURSION_H

#include "solver/solve/engine.h"
#include "solver/solve/recursion/nests.h"

typedef enum {
    RIGOUR_KEEP,  /* each option keeps its action, and its controls stay on their peak */
    RIGOUR_GUESS, /* a search that may rely on what is only nearly so */
    RIGOUR_EXACT,
} Rigour;

typedef struct Recursion Recursion;

/* How choices are found: on grids, or with controls. */
typedef struct {
    /* Sets the recursion's `environment`, `planes` and `own`. */
    Status (*open)(Recursion *recursion);
    void (*close)(Recursion *recursion);
    Status (*age)(Recursion *recursion); /* takes up the instance's present one */
    Status (*terminal)(Recursion *recursion, double *value);
    /* Fills the menu and the new V. */
    Status (*choose)(Recursion *recursion, const double *from, Rigour rigour, double *value);
    /* After a step without taste shocks, and with each x held at the iterate's, which has `moved` in that step or not:
     * takes the iterate's V toward the value of the policy, until a step would change it by no more than `goal`. May be
     * NULL. */
    Status (*evaluate)(Recursion *recursion, double *iterate, bool moved, double goal);
    /* See sprint.h. Only for simple forecasts, and an iterate that is finite. */
    Status (*sprint)(Recursion *recursion, double *iterate, bool *arrived);
    /* After the last step of period t, and once the solution has that period. */
    Status (*conclude)(Recursion *recursion, int t);
} Choosing;

extern const Choosing CHOOSING_ON_GRIDS, CHOOSING_CONTROLS;

/* It must stay where it is. */
struct Recursion {
    Engine *engine;
    const Forecasts *forecasts;
    const Choosing *choosing;
    void *own; /* of that */
    Arena arena;
    Environment *environment; /* of the grids, or of a mesh */
    const int64_t *source;    /* for each state of the grids, its place in the mesh; NULL without one */
    Snapshot *search;         /* for controls: of each action; or one, of them all */
    int32_t searches;
    Environment ahead; /* on a path: the first, with tomorrow's numbers */
    const double *ahead_grid[VARIABLES];
    int planes, layers;
    int64_t states, size;           /* the latter: of an iterate */
    int64_t offset[MOST_FORECASTS]; /* in an iterate, of each x that is iterated on */
    bool at_end;                    /* tomorrow lies after the last period, so each x is as `terminal` says */
    double leeway; /* by how much the controls of a cheap step may miss their peak, in value; 0 outside those */
    bool guessed;  /* the last step may have missed a better choice */
    bool broken;   /* an action that it kept was no longer feasible, so it has given nothing */
    Nests nests;
    Menu menu;
    int32_t *option; /* this and the next: by entry of the menu */
    double *worth;
    int32_t *alive; /* by state, as a policy's `next` */
    bool doomed;    /* some state is */
    double *plain, *spread, *lost;
    const double **expectation;
    double sum; /* of the finite values that have been kept */
};

/* Call recursion_close whatever the status. */
Status recursion_open(Recursion *recursion, Engine *engine);
void recursion_close(Recursion *recursion);
/* The iterate after the last period, or where iteration starts. */
Status recursion_start(Recursion *recursion, double *iterate);
/* On a path: the iterate that follows period t. `rigour` becomes what a step from there needs. */
Status recursion_resume(Recursion *recursion, int t, double *iterate, Rigour *rigour);
Status recursion_step(Recursion *recursion, const double *from, Rigour rigour, double *to);
/* Of a stationary problem: notes a step, and the error that it leaves. */
void recursion_count_step(Recursion *recursion, double error);
/* Makes the last step period t of the solution. */
Status recursion_keep(Recursion *recursion, const double *iterate, int t);
/* Once every period is kept. */
void recursion_finish(Recursion *recursion);

/* Whether steps are contractions whose error can be bounded, given a discount below 1. */
static inline bool recursion_is_monotone(const Model *model) {
    return !model->has_objective && !model->forecasts && !model->controls;
}
/* The most by which rounding moves a step on grids. */
double recursion_rounding(const Recursion *recursion, double magnitude);

/* ---- For a Choosing ---- */

/* On grids: between the back end's V and an array on the host. */
static inline Copy recursion_values(const Recursion *recursion, double *host) {
    return (Copy){host, workspace_array(&recursion->engine->period.work, ARRAY_VALUE),
                  (size_t)recursion->states * sizeof *host};
}
/* One layer of tomorrow's x_k, by state; NaN where that is doomed. */
Status recursion_operand(Recursion *recursion, const double *from, int k, int layer, double *values);
/* After that, any node of tomorrow's states, `value` and t, in the same layer. */
Status recursion_at_states(Recursion *recursion, int node, double *values);
/* From the options' worths: their chances, and the V of `count` states from `first` on. */
void recursion_weigh(const Recursion *recursion, int64_t first, int64_t count, double *value);

#endif
