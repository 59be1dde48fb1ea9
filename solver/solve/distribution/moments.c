#include "solver/solve/distribution/moments.h"

#include "solver/solve/distribution/atoms.h"

#include <string.h>

typedef struct {
    Engine *engine;
    Arena scratch;
    double *share; /* of the population, by period */
    bool *wanted;  /* by node */
    Atom *atom;    /* twice as many as there are points, to sort them or to hold a second variable */
    int64_t atoms, points;
    double *values[3]; /* of a statistic's operands, in one period */
} Pooling;

static void weigh_ages(Pooling *job) {
    Instance *instance = &job->engine->instance;
    const Solution *solution = &job->engine->solution;
    const Model *model = instance->model;
    double population = 0;
    memset(instance->mean, 0, (size_t)model->aggregates * sizeof *instance->mean);
    for (int t = 0; t < solution->periods; t++) {
        instance_set_period(instance, t);
        population += job->share[t] =
            instance_value(instance, model->population, 1) * (solution->alive ? solution->alive[t] : 1);
        for (int a = 0; a < model->aggregates && job->share[t] > 0; a++)
            instance->mean[a] += job->share[t] * solution->aggregate[a * solution->periods + t];
    }
    for (int a = 0; a < model->aggregates; a++)
        instance->mean[a] /= population;
}

/* Lists the points that have mass and meet the condition. A condition that is NaN makes their total NaN. */
static Status gather(Pooling *job, const Node *node, double *total) {
    Engine *engine = job->engine;
    int64_t count = engine->instance.count;
    bool entrants = node->index == STAT_ENTRANTS;
    const double *masses = entrants ? engine->solution.entrants : engine->solution.mass;
    Total sum = {0, 0};
    job->atoms = 0;
    for (int t = 0; t < (entrants ? 1 : engine->solution.periods); t++) {
        double share = entrants ? 1 : job->share[t];
        const Menu menu = solution_menu(engine, t);
        for (int k = 0; k < 3 && share > 0; k++)
            if (k != 1 || node->index == STAT_CORR)
                TRY(solution_by_option(engine, node->operand[k], t, job->values[k]));
        for (int64_t option = 0; option < menu.count && share > 0; option++) {
            double mass = share * masses[t * count + menu_state(&menu, option)] * menu_chance(&menu, option);
            double condition = job->values[2][option];
            if (!(mass > 0) || condition == 0)
                continue;
            total_add(&sum, isnan(condition) ? NAN : mass);
            job->atom[job->points + job->atoms].value = job->values[1][option];
            job->atom[job->atoms++] = (Atom){job->values[0][option], mass};
        }
    }
    for (int64_t i = 0; i < job->atoms; i++)
        job->atom[job->points + i].mass = job->atom[i].mass /= sum.sum;
    *total = sum.sum;
    return OK;
}

/* NaN if either varies by no more than rounding. */
static double correlation(const Atom *x, const Atom *y, int64_t n) {
    double mean_x = atoms_mean(x, n), mean_y = atoms_mean(y, n), covariance = 0;
    double sd_x = atoms_sd(x, n, mean_x), sd_y = atoms_sd(y, n, mean_y);
    if (!(sd_x > 1e-14 * fabs(mean_x) && sd_y > 1e-14 * fabs(mean_y)))
        return NAN;
    for (int64_t i = 0; i < n; i++)
        covariance += x[i].mass * (x[i].value - mean_x) * (y[i].value - mean_y);
    return fmin(fmax(covariance / sd_x / sd_y, -1), 1);
}

static double statistic_of(Pooling *job, Statistic statistic, double percent) {
    Atom *atom = job->atom;
    int64_t n = job->atoms;
    double mean = atoms_mean(atom, n), value;
    if (statistic == STAT_MEAN || statistic == STAT_ENTRANTS)
        return mean;
    if (statistic == STAT_SD || statistic == STAT_CORR)
        return statistic == STAT_SD ? atoms_sd(atom, n, mean) : correlation(atom, atom + job->points, n);
    for (int64_t i = 0; i < n; i++)
        if (isnan(atom[i].value))
            return NAN;
    atoms_sort(atom, n);
    if (statistic != STAT_PERCENTILE)
        return (statistic == STAT_GINI ? atoms_spread(atom, n, mean) : atoms_top(atom, n, percent)) /
               atoms_whole(atom, n, mean);
    atoms_percentiles(atom, n, &percent, 1, &value);
    return value;
}

static Status measure(Pooling *job, int i) {
    Engine *engine = job->engine;
    const Node *node = &engine->model->graph.node[i];
    double total;
    job->points = solution_options(engine);
    for (int k = 0; k < 3 && !job->atom; k++)
        NEW(&job->scratch, job->values[k], solution_longest_menu(engine), engine->log);
    if (!job->atom)
        NEW(&job->scratch, job->atom, 2 * job->points, engine->log);
    TRY(gather(job, node, &total));
    engine->instance.measured[i] =
        total > 0 ? statistic_of(job, (Statistic)node->index, engine->instance.scalar[node->operand[1]]) : NAN;
    return monitor_poll(&engine->monitor);
}

static Status pool_population(Pooling *job, bool all) {
    Engine *engine = job->engine;
    const Model *model = engine->model;
    NEW(&job->scratch, job->share, engine->solution.periods, engine->log);
    NEW(&job->scratch, job->wanted, model->graph.count, engine->log);
    weigh_ages(job);
    for (int u = 0; u < model->unknowns; u++)
        job->wanted[model->unknown[u].zero.node] = true;
    graph_mark_operands(&model->graph, job->wanted);
    for (int i = 0; i < model->graph.count; i++)
        if (model->graph.node[i].op == OP_STATISTIC && (all || job->wanted[i]))
            TRY(measure(job, i));
    instance_set_period(&engine->instance, 0);
    for (int u = 0; u < model->unknowns; u++)
        TRY(instance_check_indices(&engine->instance, model->unknown[u].zero));
    for (int m = 0; m < model->moments && all; m++)
        TRY(instance_check_indices(&engine->instance, model->moment[m].field));
    return OK;
}

static Status pool_and_free(Engine *engine, bool all) {
    Pooling job = {.engine = engine};
    Status status = pool_population(&job, all);
    arena_free(&job.scratch);
    return status;
}

Status moments_for_conditions(Engine *engine) { return pool_and_free(engine, false); }

Status moments_for_result(Engine *engine) {
    const Model *model = engine->model;
    Solution *solution = &engine->solution;
    if (!model->moments)
        return OK;
    TRY(pool_and_free(engine, true));
    NEW(&solution->arena, solution->moment, model->moments, engine->log);
    for (int m = 0; m < model->moments; m++)
        if (isnan(solution->moment[m] = instance_value(&engine->instance, model->moment[m].field, NAN)))
            log_warning(engine->log,
                        "%s is NaN: nobody meets its condition, or it is not defined for some who do, or it takes a "
                        "share of a mean that is not positive",
                        model->moment[m].field.path);
    return OK;
}
