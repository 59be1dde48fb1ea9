/* A period is a list of stages. Each takes a value back from its end to its start, and leaves a link: the linear map
 * that does so under the policy found. A link is applied to values, transposed for masses, and sampled for agents. */
#ifndef BELLMAN_STAGE_H
#define BELLMAN_STAGE_H

#include "solver/model/model.h"
#include "solver/plan/operation.h"

/* No routine is longer than policy evaluation. */
enum { MOST_STAGES = 4, LONGEST_ROUTINE = STEPS_A_CHECK * MOST_STAGES };

/* Any of the operations may be DO_NOTHING. */
typedef struct {
    int reads, writes; /* the values at its end and at its start */
    Opcode improve;    /* finds the stage's policy */
    Opcode prepare;    /* makes it ready for the next */
    Opcode evaluate;   /* its backward step under that policy */
    Opcode link, transpose;
    void (*describe)(const Model *model, Text *text);
} Stage;

/* In the order of time. */
typedef struct {
    int count;
    Stage stage[MOST_STAGES];
} Stages;

typedef struct {
    int count;
    Operation operation[LONGEST_ROUTINE];
} Routine;

typedef struct {
    bool looks_ahead; /* a choice is weighed by a sum over its outcomes */
    bool lottery;     /* a state may lead to several */
    bool chains;      /* some shock is left to draw after that */
    bool entry;       /* those who leave are replaced */
} StageNeeds;

/* The planner. */
Stages stages_plan(StageNeeds needs);
void stages_describe(const Stages *stages, const Model *model, Text *text);

/* Today's V and policy, from tomorrow's V. */
Routine stages_backward(const Stages *stages);
/* The part of that which comes before W. */
Routine stages_continuation(const Stages *stages);
/* The rest; and that under the policy in hand. */
Routine stages_choices(const Stages *stages);
Routine stages_value(const Stages *stages);
/* Every stage's policy, for W. */
Routine stages_improve(const Stages *stages);
/* Once round the period, from one W to the next, under the policy in hand. */
Routine stages_evaluate(const Stages *stages, int in, int out, Measurement measured);
/* stages_improve, and then a measured step from W to W_NEXT. */
Routine stages_bellman(const Stages *stages);
/* Puts in W_NEXT the -inf that stages_evaluate leaves out. */
Routine stages_doom(const Stages *stages);

/* The routines of modified policy iteration, as in kernel/iteration.h. */
typedef struct {
    Routine apply_bellman, improve_policy, measure_step, mark_doom, recentre, evaluate_policy, damp, carry, close;
} PolicyIteration;

PolicyIteration stages_iteration(const Stages *stages);

/* The period's link and its transpose. `between` is overwritten, where stages do not fuse. */
Routine stages_link(const Stages *stages, int in, int between, int out);
Routine stages_transpose(const Stages *stages, int in, int between, int out);

/* The part of that link which comes after the choice: the shocks that are not foreseen. */
Routine stages_chain(int in, int out);

Routine routine_of(Opcode code, int in, int out);
Routine routine_join(Routine first, Routine second);
static inline Routine routine_summarised(Routine routine) {
    return routine_join(routine, routine_of(DO_SUMMARISE, ARRAY_VALUE, 0));
}

#endif
