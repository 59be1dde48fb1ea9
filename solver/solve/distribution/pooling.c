#include "solver/solve/distribution/pooling.h"

#include <string.h>

Status pooling_open(Pooling *job) {
    Instance *instance = &job->engine->instance;
    const Solution *solution = &job->engine->solution;
    const Model *model = instance->model;
    double population = 0;
    NEW(&job->scratch, job->share, solution->periods, instance->log);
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
    return OK;
}

Status pooling_evaluate(Pooling *job, const Node *statistic, int t) {
    const int64_t unconditional = statistic->operand[2] == NO_NODE ? solution_menu(job->engine, t).count : 0;
    for (int64_t option = 0; option < unconditional; option++)
        job->values[2][option] = 1;
    for (int k = 0; k < 3 && statistic->operand[k] != NO_NODE; k++)
        if (k != 1 || statistic->index == STAT_CORR)
            TRY(solution_by_option(job->engine, statistic->operand[k], t, job->values[k]));
    return OK;
}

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
        if (share > 0)
            TRY(pooling_evaluate(job, node, t));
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
        covariance += x[i].mass * ((x[i].value - mean_x) / sd_x) * ((y[i].value - mean_y) / sd_y);
    return fmin(fmax(covariance, -1), 1);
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
    if (statistic == STAT_GINI)
        value = atoms_spread(atom, n, mean);
    else
        (statistic == STAT_PERCENTILE ? atoms_percentiles : atoms_tops)(atom, n, &percent, 1, &value);
    return statistic == STAT_PERCENTILE ? value : value / atoms_whole(atom, n, mean);
}

Status pooling_measure(Pooling *job, const Node *statistic, double *total, double *value) {
    Engine *engine = job->engine;
    job->points = solution_options(engine);
    for (int k = 0; k < 3 && !job->atom; k++)
        NEW(&job->scratch, job->values[k], solution_longest_menu(engine), engine->log);
    if (!job->atom)
        NEW(&job->scratch, job->atom, 2 * job->points, engine->log);
    TRY(gather(job, statistic, total));
    double percent = statistic->operand[1] == NO_NODE ? 0 : engine->instance.scalar[statistic->operand[1]];
    *value = *total > 0 ? statistic_of(job, (Statistic)statistic->index, percent) : NAN;
    return monitor_poll(&engine->monitor);
}
