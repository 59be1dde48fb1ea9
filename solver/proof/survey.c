#include "solver/proof/survey.h"

#include "solver/cpu/isa.h"
#include "solver/expr/lattice.h"

static const Survey EMPTY = {{INFINITY, -INFINITY, false}, INFINITY, -INFINITY};

typedef struct {
    Lattice lattice;
    int variable;
    Survey *partial; /* one a thread */
} Surveyor;

static void merge(Survey *into, const Survey *other) {
    into->range = (Interval){fmin(into->range.low, other->range.low), fmax(into->range.high, other->range.high),
                             into->range.nan || other->range.nan};
    into->least_step = fmin(into->least_step, other->least_step);
    into->greatest_step = fmax(into->greatest_step, other->greatest_step);
}

/* Blocks overlap by one point, so that no step is missed. */
static void survey_task(void *context, int64_t task, int worker) {
    Surveyor *surveyor = context;
    Survey total = EMPTY, block;
    int64_t end = least((task + 1) * LATTICE_TASK + 1, surveyor->lattice.points);
    for (int64_t first = task * LATTICE_TASK; first < end; first += LANES - 1) {
        int n = (int)least(LANES, end - first);
        Machine *machine = lattice_seek(&surveyor->lattice, worker, first, n);
        machine->isa->survey(machine_run(machine, n), machine->at[surveyor->variable], n, &block);
        merge(&total, &block);
    }
    merge(&surveyor->partial[worker], &total);
}

static Status run_survey(Surveyor *surveyor, const Instance *instance, Pool *pool, int node, Survey *survey) {
    Uses uses = instance->model->graph.node[node].uses;
    TRY(lattice_open(&surveyor->lattice, instance, pool, node, uses | USES(surveyor->variable), surveyor->variable,
                     COMPILE_EXACT));
    NEW(&surveyor->lattice.arena, surveyor->partial, pool_size(pool), instance->log);
    for (int worker = 0; worker < pool_size(pool); worker++)
        surveyor->partial[worker] = EMPTY;
    pool_for(pool, tasks_for(surveyor->lattice.points, LATTICE_TASK), survey_task, surveyor);
    *survey = EMPTY;
    for (int worker = 0; worker < pool_size(pool); worker++)
        merge(survey, &surveyor->partial[worker]);
    return OK;
}

Status survey_node(const Instance *instance, Pool *pool, int node, int variable, Survey *survey) {
    Surveyor surveyor = {.variable = variable};
    Status status = run_survey(&surveyor, instance, pool, node, survey);
    lattice_close(&surveyor.lattice);
    return status;
}
