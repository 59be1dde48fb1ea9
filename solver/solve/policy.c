#include "solver/solve/policy.h"

#include "solver/expr/lattice.h"
#include "solver/kernel/choose.h"

#include <string.h>

typedef struct {
    Lattice lattice;
    const Policy *policy;
    Uses uses;
    int64_t first, count;
    double *values;
} Evaluation;

/* Among the variables from `first` to before `end`. */
static void place_indices(Interpreter *interpreter, int first, int end, const int32_t *flat, int n) {
    int32_t *rest = interpreter->at[first];
    for (int i = 0; i < n; i++)
        rest[i] = flat[i] < 0 ? 0 : flat[i];
    for (int v = end - 1; v > first; v--)
        if (interpreter->closure->size[v] > 1)
            split_index(rest, interpreter->at[v], interpreter->closure->size[v], n);
}

static void evaluate_task(void *context, int64_t task, int worker) {
    const Evaluation *job = context;
    const Policy *policy = job->policy;
    for (int64_t at = task * LATTICE_TASK; at < least((task + 1) * LATTICE_TASK, job->count); at += LANES) {
        int n = (int)least(LANES, job->count - at);
        if (policy->mass && !has_mass(policy->mass + at, n))
            continue;
        Interpreter *interpreter =
            policy->state ? &job->lattice.interpreter[worker] : lattice_seek(&job->lattice, worker, job->first + at, n);
        if (policy->state && job->uses & USES_TODAY)
            place_indices(interpreter, SHOCK, NEXT, policy->state + at, n);
        if (job->uses & USES_AXES(NEXT))
            place_indices(interpreter, NEXT, CHOICE, policy->next + at, n);
        if (policy->choice && job->uses & USES_AXES(CHOICE))
            place_indices(interpreter, CHOICE, TOMORROW, policy->choice + at, n);
        for (int k = 0; k < MAX_CONTROLS && policy->control[k]; k++)
            interpreter->input[INPUT_CONTROL + k] = policy->control[k] + at;
        interpreter->expectation = policy->expectation;
        interpreter->first = policy->period_start + job->first + at;
        const double *values = interpreter_run(interpreter, n);
        memcpy(job->values + at, values, (size_t)n * sizeof *values);
        for (int i = all_have_actions(policy->next + at, n) ? n : 0; i < n; i++)
            job->values[at + i] = policy->next[at + i] < 0 ? NAN : values[i];
    }
}

Status policy_evaluate(Environment *environment, int node, const Policy *policy, int64_t first, int64_t count,
                       double *values) {
    Evaluation job = {.policy = policy, environment->graph->node[node].uses, first, count, values};
    Uses over = USES_TODAY | (policy->state ? USES_ACTION : 0); /* which says how many threads may be of use */
    Status status = lattice_open(&job.lattice, environment, (Goal){node, NO_NODE, COMPILE_FAST, NULL}, over, -1);
    if (status == OK)
        pool_for(environment->pool, tasks_for(count, LATTICE_TASK), evaluate_task, &job);
    lattice_close(&job.lattice);
    return status;
}
