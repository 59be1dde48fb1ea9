#include "solver/solve/path/date.h"

#include "solver/model/markov.h"
#include "solver/solve/distribution/distribution.h"
#include "solver/solve/distribution/influence.h"
#include "solver/solve/distribution/moments.h"
#include "solver/solve/following.h"
#include "solver/solve/index_checks.h"

#include <string.h>

static const double NEGLIGIBLE_MASS = 1e-12;

static bool report_for(void *first, const Progress *own) {
    (void)own;
    return monitor_poll(&((Engine *)first)->monitor) == OK;
}

void date_open(Engine *date, Engine *first) {
    Monitor monitor = {.keep_going = report_for, .context = first};
    *date = (Engine){first->model,   first->plan,       first->options,  first->backend,
                     first->log,     monitor,           .sharpening = 1, .admitted = first->admitted,
                     .first = first, .hands_back = true};
}

Status date_choose(Engine *date, const double *override, const Dating *dating, Engine *tomorrow) {
    date->dating = dating, date->tomorrow = tomorrow;
    TRY(engine_step_back(date, override));
    TRY(period_rest(&date->period));
    return monitor_poll(&date->monitor);
}

Status date_renumber(Engine *date, const double *override, const Dating *dating) {
    date->dating = dating;
    TRY(engine_renumber(date, override));
    return period_rest(&date->period);
}

void date_drop_handover(Engine *date) {
    arena_free(&date->solution.handed);
    date->solution.handover = NULL;
}

/* A cohort of which nobody is left has NaN for its distribution. */
static Status add_cohort(Engine *date) {
    Solution *solution = &date->solution;
    int64_t count = date->instance.count;
    TRY(distribution_enter(date, solution->mass));
    if (!field_given(date->model->survival))
        return OK;
    NEW(&solution->arena, solution->alive, solution->periods, date->log);
    solution->alive[0] = 1;
    for (int t = 1; t < solution->periods; t++) {
        solution->alive[t] = markov_normalise(count, solution->mass + t * count);
        for (int64_t state = 0; state < count && !(solution->alive[t] > 0); state++)
            solution->mass[t * count + state] = NAN;
    }
    return OK;
}

static Status replace_leavers(Engine *date) {
    Solution *solution = &date->solution;
    int64_t count = date->instance.count;
    Total kept = {0, 0};
    if (!solution->entrants)
        NEW(&solution->arena, solution->entrants, count, date->log);
    memset(solution->entrants, 0, (size_t)count * sizeof(double));
    TRY(distribution_enter(date, solution->entrants));
    for (int64_t state = 0; state < count; state++)
        total_add(&kept, solution->mass[state]);
    for (int64_t state = 0; state < count && field_given(date->model->survival); state++)
        solution->mass[state] += fmax(1 - kept.sum, 0) * solution->entrants[state];
    return OK;
}

static Status populate(Engine *date, const double *carried, Arena *scratch) {
    Solution *solution = &date->solution;
    double stranded = 0;
    if (!solution->mass)
        NEW_ROOM(&solution->arena, solution->mass, date_points(date), date->log);
    memcpy(solution->mass, carried, (size_t)date_points(date) * sizeof *carried);
    for (int64_t point = 0, points = solution->doomed ? date_points(date) : 0; point < points; point++)
        if (solution->next[point] < 0)
            stranded += carried[point], solution->mass[point] = 0;
    if (stranded > NEGLIGIBLE_MASS)
        return FAIL(
            date->log, UNCONVERGED,
            "%s: a mass of %.2g finds itself in states of value -inf, which have no feasible choice or lead to one",
            date->model->source, stranded);
    if (date->instance.horizon || date->model->has_initial)
        TRY(date->instance.horizon ? add_cohort(date) : replace_leavers(date));
    TRY(distribution_average(date, scratch));
    TRY(check_outcome_indices(date));
    return moments_for_conditions(date);
}

Status date_populate(Engine *date, const double *carried) {
    Arena scratch = {0};
    Status status = date->model->distribution ? populate(date, carried, &scratch) : check_outcome_indices(date);
    arena_free(&scratch);
    return status;
}

Status date_without_agents(Engine *date, const double *override, const Dating *dating) {
    engine_drop_solution(date);
    TRY(instance_check_dated(&date->instance, date->model, override, dating, date->log));
    NEW(&date->solution.arena, date->solution.aggregate, date->model->aggregates, date->log);
    date->solution.periods = 1, date->solution.exists = true;
    return OK;
}

void date_assume(Engine *date, const double *aggregate, int stride) {
    for (int a = 0; a < date->model->aggregates; a++, aggregate += stride)
        date->solution.aggregate[a] = date->instance.mean[a] = *aggregate;
    instance_set_period(&date->instance, 0);
}

static Status carry(Engine *date, double *carried, Arena *scratch) {
    const Solution *solution = &date->solution;
    int64_t count = date->instance.count;
    Links links;
    TRY(links_open_near(&links, &date->period, true, scratch));
    memset(carried, 0, (size_t)date_points(date) * sizeof *carried);
    for (int t = 0, ages = date->instance.horizon > 0; t + ages < solution->periods; t++) {
        double alive = solution->alive ? solution->alive[t] : 1, *older = carried + (t + ages) * count;
        if (!(alive > 0))
            continue;
        TRY(following_push(date, &links, t, solution->mass + t * count, older));
        for (int64_t state = 0; state < count && alive != 1; state++)
            older[state] *= alive;
    }
    return period_rest(&date->period);
}

Status date_carry(Engine *date, double *carried) {
    Arena scratch = {0};
    Status status = date->model->distribution ? carry(date, carried, &scratch) : OK;
    arena_free(&scratch);
    return status;
}

double date_output(const Engine *date, const Node *output) {
    return output->op == OP_AGGREGATE ? date->instance.mean[output->index]
                                      : date->instance.measured[output - date->model->graph.node];
}

Status date_weigh(Engine *date, const Node *output, double *influence, double *unit) {
    TRY(influence_find(date, output, influence));
    *unit = fabs(date_output(date, output));
    for (int64_t point = 0; point < date_points(date); point++)
        *unit += date->solution.mass[point] > 0 ? date->solution.mass[point] * fabs(influence[point]) : 0;
    *unit = *unit > 0 && isfinite(*unit) ? *unit : 1;
    instance_set_period(&date->instance, 0);
    return OK;
}

Status date_blame(Log *log, Status status, int date) {
    if ((status == BAD_INPUT || status == UNCONVERGED) && date >= 0)
        log_error(log, "that was in period %d of the path", date);
    return status;
}
