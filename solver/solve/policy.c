#include "solver/solve/policy.h"

#include "solver/expr/lattice.h"

typedef struct {
    Lattice lattice;
    const Policy *policy;
    Uses uses;
    int64_t first, count;
    double *values;
} Evaluation;

static void place_indices(Interpreter *interpreter, int variable, const int32_t *flat, int n) {
    const int32_t *size = interpreter->closure->size;
    int last = variable + MAX_AXES - 1;
    while (last > variable && size[last] == 1)
        last--;
    for (int i = 0; i < n; i++) {
        int32_t rest = flat[i] < 0 ? 0 : flat[i];
        for (int v = last; v > variable; v--) {
            interpreter->at[v][i] = rest % size[v];
            rest /= size[v];
        }
        interpreter->at[variable][i] = rest;
    }
}

static void evaluate_task(void *context, int64_t task, int worker) {
    const Evaluation *job = context;
    const Policy *policy = job->policy;
    for (int64_t at = task * LATTICE_TASK; at < least((task + 1) * LATTICE_TASK, job->count); at += LANES) {
        int n = (int)least(LANES, job->count - at);
        Interpreter *interpreter = lattice_seek(&job->lattice, worker, job->first + at, n);
        if (job->uses & USES_AXES(NEXT))
            place_indices(interpreter, NEXT, policy->next + at, n);
        if (policy->choice && job->uses & USES_AXES(CHOICE))
            place_indices(interpreter, CHOICE, policy->choice + at, n);
        for (int k = 0; k < MAX_CONTROLS && policy->control[k]; k++)
            interpreter->input[INPUT_CONTROL + k] = policy->control[k] + at;
        interpreter->expectation = policy->expectation;
        interpreter->first = policy->period_start + job->first + at;
        const double *values = interpreter_run(interpreter, n);
        for (int i = 0; i < n; i++)
            job->values[at + i] = policy->next[at + i] < 0 ? NAN : values[i];
    }
}

Status policy_evaluate(Environment *environment, int node, const Policy *policy, int64_t first, int64_t count,
                       double *values) {
    Evaluation job = {.policy = policy, environment->graph->node[node].uses, first, count, values};
    Status status = lattice_open(&job.lattice, environment, (Goal){node, NO_NODE, COMPILE_FAST, NULL}, USES_TODAY, -1);
    if (status == OK)
        pool_for(environment->pool, tasks_for(count, LATTICE_TASK), evaluate_task, &job);
    lattice_close(&job.lattice);
    return status;
}
