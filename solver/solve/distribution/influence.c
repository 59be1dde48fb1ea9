#include "solver/solve/distribution/influence.h"

#include "solver/solve/distribution/pooling.h"

#include <string.h>

typedef struct {
    Pooling pooling;
    Statistic statistic;
    double value, total;
    double mean[2], sd[2]; /* of x, and of y */
    double edge, excess;   /* of the top; the mean of what lies above that */
    Atom *below;           /* by sorted atom: the mass before it, and their part of the mean */
} Influence;

/* The mean distance of x from the atoms. */
static double distance_from(const Influence *job, double x) {
    int64_t low = 0;
    for (int64_t high = job->pooling.atoms; low < high;) {
        int64_t middle = (low + high) / 2;
        if (job->pooling.atom[middle].value < x)
            low = middle + 1;
        else
            high = middle;
    }
    return x * (2 * job->below[low].mass - 1) + job->mean[0] - 2 * job->below[low].value;
}

/* A percentile stays on its atom, and no mass moves the entrants. */
static double influence_at(const Influence *job, double x, double y) {
    double off = x - job->mean[0], u = off / job->sd[0], v = (y - job->mean[1]) / job->sd[1];
    switch (job->statistic) {
    case STAT_MEAN: return off;
    case STAT_SD: return job->sd[0] * (u * u - 1) / 2;
    case STAT_CORR: return u * v - job->value * (u * u + v * v) / 2;
    case STAT_GINI: return (distance_from(job, x) - job->value * (x + job->mean[0])) / job->mean[0];
    case STAT_TOP_SHARE: return (fmax(x - job->edge, 0) - job->excess - job->value * off) / job->mean[0];
    default: return 0;
    }
}

static Status describe_atoms(Influence *job, const Node *statistic) {
    Pooling *pooling = &job->pooling;
    const Atom *atom = pooling->atom;
    int64_t n = pooling->atoms;
    for (int k = 0; k <= (job->statistic == STAT_CORR); k++) {
        job->mean[k] = atoms_mean(atom + k * pooling->points, n);
        job->sd[k] = atoms_sd(atom + k * pooling->points, n, job->mean[k]);
    }
    NEW(&pooling->scratch, job->below, n + 1, pooling->engine->log);
    for (int64_t i = 0; i < n; i++)
        job->below[i + 1] =
            (Atom){job->below[i].value + atom[i].mass * atom[i].value, job->below[i].mass + atom[i].mass};
    if (job->statistic != STAT_TOP_SHARE)
        return OK;
    atoms_percentiles(atom, n, &(double){100 - pooling->engine->instance.scalar[statistic->operand[1]]}, 1, &job->edge);
    for (int64_t i = 0; i < n; i++)
        job->excess += atom[i].mass * fmax(atom[i].value - job->edge, 0);
    return OK;
}

static Status find(Influence *job, const Node *output, double *influence) {
    Pooling *pooling = &job->pooling;
    Engine *engine = pooling->engine;
    const Model *model = engine->model;
    Node statistic =
        output->op == OP_STATISTIC
            ? *output
            : (Node){OP_STATISTIC, {model->aggregate[output->index].field.node, NO_NODE, NO_NODE}, .index = STAT_MEAN};
    job->statistic = (Statistic)statistic.index;
    TRY(pooling_open(pooling));
    TRY(pooling_measure(pooling, &statistic, &job->total, &job->value));
    TRY(describe_atoms(job, &statistic));
    memset(influence, 0, (size_t)(engine->solution.periods * engine->instance.count) * sizeof *influence);
    for (int t = 0; t < engine->solution.periods; t++, influence += engine->instance.count) {
        const Menu menu = solution_menu(engine, t);
        TRY(pooling_evaluate(pooling, &statistic, t));
        double weight = instance_value(&engine->instance, model->population, 1) / job->total;
        for (int64_t option = 0; option < menu.count; option++) {
            double own = influence_at(job, pooling->values[0][option], pooling->values[1][option]);
            if (isfinite(own * weight) && pooling->values[2][option] != 0)
                influence[menu_state(&menu, option)] += weight * menu_chance(&menu, option) * own;
        }
    }
    return OK;
}

Status influence_find(Engine *engine, const Node *output, double *influence) {
    Influence job = {.pooling = {.engine = engine}};
    Status status = find(&job, output, influence);
    arena_free(&job.pooling.scratch);
    return status;
}
