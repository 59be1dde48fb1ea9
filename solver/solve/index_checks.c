#include "solver/solve/index_checks.h"

#include "solver/expr/lattice.h"
#include "solver/solve/fault.h"

enum { BLOCKS_A_POLL = 1 << 14 };

static Status scan_lattice(const Period *period, const Lattice *lattice, int32_t *at, bool *found) {
    for (int64_t first = 0; first < lattice->points; first += LANES) {
        int n = (int)least(LANES, lattice->points - first);
        Interpreter *interpreter = lattice_seek(lattice, 0, first, n);
        const double *holds = interpreter_run(interpreter, n);
        for (int i = 0; i < n; i++)
            if ((*found = holds[i] > 0)) {
                for (int k = 0; k < lattice->count; k++)
                    at[lattice->variable[k]] = interpreter->at[lattice->variable[k]][i];
                return OK;
            }
        if (first / LANES % BLOCKS_A_POLL == BLOCKS_A_POLL - 1)
            TRY(monitor_poll(period->monitor));
    }
    return OK;
}

/* The first point of its own variables at which a condition holds. */
static Status find_point(Period *period, int condition, int32_t *at, bool *found) {
    Uses uses = period->plan->model->graph.node[condition].uses;
    Lattice lattice;
    *found = uses & USES_EXPECTATION || (!(uses & USES_POINT) && period->instance->scalar[condition] > 0);
    if (*found || !(uses & USES_POINT))
        return OK;
    Status status = lattice_open(&lattice, &period->environment, (Goal){condition, NO_NODE, COMPILE_PLAIN}, uses, -1);
    if (status == OK)
        status = scan_lattice(period, &lattice, at, found);
    lattice_close(&lattice);
    return status;
}

static Status screen(Period *period, int condition, bool *needed, bool *suspect) {
    const Plan *plan = period->plan;
    const Graph *graph = &plan->model->graph;
    int32_t at[VARIABLES];
    needed[condition] = true;
    graph_mark_operands(graph, needed);
    for (int i = 0; i < plan->indices.nodes && !*suspect; i++)
        if (needed[i] && graph->node[i].op == OP_ITEM)
            TRY(find_point(period, plan->indices.missed[i], at, suspect));
    return OK;
}

/* Most indices hit at every point of their few variables, and then there is no need to ask where they are needed. */
static Status may_hold(Period *period, int condition, bool *suspect) {
    Arena scratch = {0};
    bool *needed;
    *suspect = false;
    if (condition == NO_NODE)
        return OK;
    NEW(&scratch, needed, period->plan->model->graph.count, period->instance->log);
    Status status = screen(period, condition, needed, suspect);
    arena_free(&scratch);
    return status;
}

static Status check_everywhere(Period *period, Field field, int condition, Uses known) {
    int32_t at[VARIABLES] = {0};
    bool found;
    TRY(may_hold(period, condition, &found));
    if (found)
        TRY(find_point(period, condition, at, &found));
    return found ? explain_index(period->instance, &period->plan->indices, field, at, known) : OK;
}

Status check_choice_indices(Period *period) {
    return check_everywhere(period, period->plan->model->reward, period->plan->indices.choice,
                            USES_TODAY | USES_ACTION | USES_PERIOD);
}

Status check_terminal_indices(Period *period) {
    Field terminal = period->plan->model->terminal;
    return field_given(terminal)
               ? check_everywhere(period, terminal, period->plan->indices.missed[terminal.node], USES_TODAY)
               : OK;
}

static void unflatten(const Instance *instance, int64_t flat, int first, int end, int32_t *at) {
    for (int v = end - 1; v >= first; flat /= instance->size[v--])
        at[v] = (int32_t)(flat % instance->size[v]);
}

typedef struct {
    Engine *engine;
    Arena scratch;
    double *holds;
    int32_t at[VARIABLES];
    bool found;
} Outcomes;

/* The first state at which a condition holds under the policy, among those with mass if `weighed`. */
static Status find_outcome(Outcomes *job, int condition, bool weighed, bool screened) {
    Engine *engine = job->engine;
    const double *mass = engine->solution.mass;
    int64_t count = engine->instance.count;
    job->found = false;
    for (int t = 0; t < engine->solution.periods && condition != NO_NODE && (mass || !weighed); t++) {
        bool suspect = true;
        instance_set_period(&engine->instance, t);
        if (screened)
            TRY(may_hold(&engine->period, condition, &suspect));
        if (!suspect)
            continue;
        if (!job->holds)
            NEW(&job->scratch, job->holds, count, engine->log);
        TRY(solution_evaluate(engine, condition, t, 0, count, job->holds));
        for (int64_t state = 0; state < count; state++)
            if (job->holds[state] > 0 && (!weighed || mass[t * count + state] > 0)) {
                int32_t next, choice;
                TRY(solution_policy(engine, t, state, 1, &next, &choice));
                unflatten(&engine->instance, state, SHOCK, NEXT, job->at);
                unflatten(&engine->instance, next, NEXT, CHOICE, job->at);
                unflatten(&engine->instance, choice, CHOICE, VARIABLES, job->at);
                job->found = true;
                return OK;
            }
    }
    return OK;
}

/* A definition is worked out at states where nobody may be, so there a NaN condition is only warned of. */
static Status check_outcome(Outcomes *job, Field field, bool weighed) {
    const IndexChecks *checks = &job->engine->plan->indices;
    TRY(find_outcome(job, checks->missed[field.node], weighed, true));
    if (job->found)
        return explain_index(&job->engine->instance, checks, field, job->at, USES_TODAY | USES_ACTION | USES_PERIOD);
    TRY(find_outcome(job, checks->undecided[field.node], weighed, false));
    return job->found ? explain_condition(&job->engine->instance, field, job->at, weighed) : OK;
}

Status check_outcome_indices(Engine *engine) {
    const Model *model = engine->model;
    Outcomes job = {.engine = engine};
    Status status = OK;
    for (int d = 0; d < model->definitions && status == OK; d++)
        status = check_outcome(&job, model->definition[d].field, false);
    for (int a = 0; a < model->aggregates && status == OK; a++)
        status = check_outcome(&job, model->aggregate[a].field, true);
    arena_free(&job.scratch);
    return status;
}
