#include "solver/solve/distribution/moments.h"

#include "solver/solve/distribution/pooling.h"

static Status pool_population(Pooling *job, bool all) {
    Engine *engine = job->engine;
    const Model *model = engine->model;
    bool *wanted;
    double ignored;
    NEW(&job->scratch, wanted, model->graph.count, engine->log);
    TRY(pooling_open(job));
    for (int u = 0; u < model->unknowns; u++)
        wanted[model->unknown[u].zero.node] = true;
    graph_mark_operands(&model->graph, wanted);
    for (int i = 0; i < model->graph.count; i++)
        if (model->graph.node[i].op == OP_STATISTIC && (all || wanted[i]))
            TRY(pooling_measure(job, &model->graph.node[i], &ignored, &engine->instance.measured[i]));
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

Status moments_for_all(Engine *engine) { return pool_and_free(engine, true); }

Status moments_keep(Engine *engine) {
    const Model *model = engine->model;
    Solution *solution = &engine->solution;
    NEW(&solution->arena, solution->moment, model->moments, engine->log);
    for (int m = 0; m < model->moments; m++)
        if (isnan(solution->moment[m] = instance_value(&engine->instance, model->moment[m].field, NAN)))
            log_warning(engine->log,
                        "%s is NaN: nobody meets its condition, or it is not defined for some who do, or it takes a "
                        "share of a mean that is not positive",
                        model->moment[m].field.path);
    return OK;
}

Status moments_for_result(Engine *engine) {
    if (!engine->model->moments && !engine->model->targets)
        return OK;
    TRY(moments_for_all(engine));
    return moments_keep(engine);
}

double moments_target(const Engine *engine, const Datum *target) {
    const Solution *solution = &engine->solution;
    return !solution->moment || target->age >= solution->periods ? NAN
           : target->is_moment                                   ? solution->moment[target->index]
           : target->age == ALL_AGES                             ? engine->instance.mean[target->index]
                                     : solution->aggregate[(int64_t)target->index * solution->periods + target->age];
}
