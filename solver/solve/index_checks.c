#include "solver/solve/index_checks.h"

#include "solver/solve/fault.h"
#include "solver/solve/scan.h"

static bool needs_policy(const Period *period, int condition) {
    return condition != NO_NODE && period->plan->model->graph.node[condition].uses & (USES_EXPECTATION | USES_CONTROLS);
}

/* One that follows the policy may hold, for all that can be told from its variables. */
static Status find_point(Period *period, int condition, int32_t *at, bool *found) {
    *found = needs_policy(period, condition);
    return *found ? OK : scan_for(period, condition, at, found);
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
    if (needs_policy(period, condition))
        return OK;
    TRY(may_hold(period, condition, &found));
    if (found)
        TRY(find_point(period, condition, at, &found));
    return found ? explain_index(period->instance, &period->plan->indices, field, at, known) : OK;
}

static const Uses OF_A_CHOICE = USES_VARIABLES | USES_PERIOD;

Status check_choice_indices(Period *period) {
    const Plan *plan = period->plan;
    TRY(check_everywhere(period, plan->model->reward, plan->indices.choice, OF_A_CHOICE));
    for (int d = 0; d < plan->motion.demands; d++)
        TRY(check_everywhere(period, plan->motion.demand[d].field, plan->indices.demand[d].missed, OF_A_CHOICE));
    return OK;
}

/* Only the monotone search leaves choices untried. */
Status check_demands(Period *period) {
    const Plan *plan = period->plan;
    for (int d = 0; d < plan->motion.demands; d++) {
        int32_t at[VARIABLES] = {0};
        bool found = false;
        if (needs_policy(period, plan->indices.demand[d].broken))
            continue;
        if (!plan->motion.demand[d].sensed || period->method.exact == SEARCH_DIVIDE)
            TRY(scan_for(period, plan->indices.demand[d].possibly, at, &found));
        if (found)
            TRY(scan_for(period, plan->indices.demand[d].broken, at, &found));
        if (found)
            return explain_demand(period->instance, &plan->motion.demand[d], at);
    }
    return OK;
}

Status check_terminal_indices(Period *period) {
    Field terminal = period->plan->model->terminal;
    return field_given(terminal)
               ? check_everywhere(period, terminal, period->plan->indices.missed[terminal.node], USES_TODAY)
               : OK;
}

typedef struct {
    Engine *engine;
    Arena scratch;
    double *holds;
    int32_t at[VARIABLES];
    bool found, of_entrants;
} Outcomes;

/* The first option of a period at which a condition holds in some draw, among those of states with mass, if given. */
static Status find_option(Outcomes *job, int condition, int t, const double *mass) {
    Engine *engine = job->engine;
    TRY(solution_keep_policy(engine));
    const Menu menu = solution_menu(engine, t);
    if (!job->holds)
        NEW(&job->scratch, job->holds, solution_longest_menu(engine), engine->log);
    TRY(solution_by_option(engine, condition, t, job->holds));
    for (int64_t option = 0; option < menu.count && !job->found; option++)
        if ((job->found = job->holds[option] > 0 && (!mass || mass[menu_state(&menu, option)] > 0)))
            solution_point(engine, &menu, option, job->at);
    return OK;
}

/* The first state at which a condition holds under the policy, among those with mass if `weighed`. */
static Status find_outcome(Outcomes *job, int condition, bool weighed, bool screened) {
    Engine *engine = job->engine;
    const double *mass = job->of_entrants ? engine->solution.entrants : engine->solution.mass;
    int periods = job->of_entrants ? 1 : engine->solution.periods;
    job->found = false;
    for (int t = 0; t < periods && condition != NO_NODE && (mass || !weighed) && !job->found; t++) {
        bool suspect = true;
        instance_set_period(&engine->instance, t);
        if (screened)
            TRY(may_hold(&engine->period, condition, &suspect));
        if (suspect)
            TRY(find_option(job, condition, t, weighed ? mass + t * engine->instance.count : NULL));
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

/* The first moment or condition that takes the statistic. */
static Status name_statistic(Outcomes *job, int i, const char **path) {
    const Model *model = job->engine->model;
    for (int k = 0; k < model->moments + model->unknowns; k++) {
        Field field = k < model->moments ? model->moment[k].field : model->unknown[k - model->moments].zero;
        bool *needed;
        NEW(&job->scratch, needed, model->graph.count, job->engine->log);
        needed[field.node] = true;
        graph_mark_operands(&model->graph, needed);
        *path = field.path;
        if (needed[i])
            break;
    }
    return OK;
}

static Status check_statistic(Outcomes *job, int i) {
    const IndexChecks *checks = &job->engine->plan->indices;
    Field field = {i, NULL};
    job->of_entrants = job->engine->model->graph.node[i].index == STAT_ENTRANTS;
    TRY(find_outcome(job, checks->within[i], true, true));
    if (!job->found)
        return OK;
    TRY(name_statistic(job, i, &field.path));
    return explain_index(&job->engine->instance, checks, field, job->at, USES_TODAY | USES_ACTION | USES_PERIOD);
}

Status check_outcome_indices(Engine *engine) {
    const Model *model = engine->model;
    Outcomes job = {.engine = engine};
    Status status = OK;
    for (int d = 0; d < model->definitions && status == OK; d++)
        status = check_outcome(&job, model->definition[d].field, false);
    for (int a = 0; a < model->aggregates && status == OK; a++)
        status = check_outcome(&job, model->aggregate[a].field, true);
    if (status == OK && field_given(model->survival))
        status = check_outcome(&job, model->survival, true);
    for (int i = 0; i < engine->plan->indices.nodes && status == OK; i++)
        status = engine->plan->indices.within[i] == NO_NODE ? OK : check_statistic(&job, i);
    arena_free(&job.scratch);
    return status;
}

/* The first state at which a condition holds under the policy, in any draw. */
static Status find_in_draws(Outcomes *job, int condition, bool screened) {
    Engine *engine = job->engine;
    bool suspect = needs_policy(&engine->period, condition);
    for (int t = 0; t < engine->solution.periods && needs_policy(&engine->period, condition) && !job->found; t++) {
        instance_set_period(&engine->instance, t);
        if (screened)
            TRY(may_hold(&engine->period, condition, &suspect));
        if (suspect)
            TRY(find_option(job, condition, t, NULL));
    }
    return OK;
}

static Status find_broken_demand(Outcomes *job) {
    const Plan *plan = job->engine->plan;
    TRY(find_in_draws(job, plan->indices.choice, true));
    for (int d = 0; d < plan->motion.demands; d++) {
        int32_t at[VARIABLES];
        int possibly = plan->indices.demand[d].possibly;
        bool suspect = !plan->motion.demand[d].sensed;
        if (suspect && !(plan->model->graph.node[possibly].uses & USES_PERIOD))
            TRY(find_point(&job->engine->period, possibly, at, &suspect));
        TRY(find_in_draws(job, plan->indices.demand[d].missed, true));
        TRY(find_in_draws(job, suspect ? plan->indices.demand[d].broken : NO_NODE, false));
    }
    return job->found ? explain_choice(plan, &job->engine->instance, job->at) : OK;
}

Status check_policy_demands(Engine *engine) {
    Outcomes job = {.engine = engine};
    Status status = find_broken_demand(&job);
    arena_free(&job.scratch);
    return status;
}

Status check_survival(Engine *engine, int t, const double *survival) {
    Field field = engine->model->survival;
    const IndexChecks *checks = &engine->plan->indices;
    const Menu menu = solution_menu(engine, t);
    for (int64_t option = 0; option < menu.count; option++) {
        if ((survival[option] >= 0 && survival[option] <= 1) || menu.next[option] < 0)
            continue;
        int32_t at[VARIABLES] = {0};
        int64_t state = menu_state(&menu, option);
        double missed = 0;
        solution_point(engine, &menu, option, at);
        if (checks->missed[field.node] != NO_NODE)
            TRY(solution_evaluate(engine, checks->missed[field.node], t, state, 1, &missed));
        return missed > 0 ? explain_index(&engine->instance, checks, field, at, USES_TODAY | USES_ACTION | USES_PERIOD)
                          : explain_number(&engine->instance, field, "must be a chance from 0 to 1, but is",
                                           survival[option], at, USES_TODAY | USES_ACTION | USES_PERIOD);
    }
    return OK;
}
