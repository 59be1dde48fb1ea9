/* All that follows from a model's structure, whatever its numbers. It is made once, and threads share it. */
#ifndef BELLMAN_PLAN_H
#define BELLMAN_PLAN_H

#include "solver/expr/closure.h"
#include "solver/model/instance.h"
#include "solver/plan/bunching.h"
#include "solver/plan/concavity.h"
#include "solver/plan/endogenous.h"
#include "solver/plan/forecasts.h"
#include "solver/plan/form.h"
#include "solver/plan/indices.h"
#include "solver/plan/means.h"
#include "solver/plan/objective.h"
#include "solver/plan/offset.h"
#include "solver/plan/schedules.h"
#include "solver/plan/stage.h"

typedef struct {
    const Model *model;
    Stages stages;
    PolicyIteration iteration;
    Goal reward;
    Forecasts forecasts;
    Schedules schedules;
    Motion motion;
    int open_discount; /* the motion's, but NaN at a choice that is ruled out */
    bool reward_ages;  /* the reward, a constraint or the motion depends on t */
    Bunching bunching[MAX_AXES];
    IndexChecks indices;
    Form form[MAX_AXES];
    /* These only if the model has controls. The reward is then the objective of the general search. */
    Controls controls;
    Outputs objective;
    int terminal[1 + MAX_SMOOTH];
    int reward_offset, terminal_offset; /* which those two lack */
    Hump hump[MAX_CONTROLS];
    Cuts cuts;
    Endogenous endogenous;
    Means means;
    Programs programs;
} Plan;

/* Adds nodes to the model's graph, so make instances afterwards. The plan must then stay where it is. Call plan_free
 * whatever the status. */
Status plan_create(Plan *plan, Model *model, Log *log);
void plan_free(Plan *plan);

/* The numbers of a built instance, for evaluating expressions. Free the environment's arena whatever the status. */
Status plan_environment(Plan *plan, Instance *instance, Pool *pool, Environment *environment);

#endif
