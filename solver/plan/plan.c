#include "solver/plan/plan.h"

Status plan_create(Plan *plan, Model *model, Log *log) {
    int feasible = field_given(model->feasible) ? model->feasible.node : NO_NODE;
    Uses uses = field_uses(model, model->reward) | field_uses(model, model->feasible);
    *plan = (Plan){.model = model,
                   .stages = stages_plan(model->shocks),
                   .reward = {model->reward.node, feasible, COMPILE_SEARCH},
                   .reward_ages = uses & USES_PERIOD};
    Routine round = stages_evaluate(&plan->stages, ARRAY_W, ARRAY_W_NEXT, true);
    if (round.count != 1 || round.operation[0].feed != DO_VALUE) /* no other is measured, so there would be no bound */
        return FAIL(log, MACHINE_FAULT, "%s: the stages of a period do not fuse into one product", model->source);
    TRY(index_checks_find(&plan->indices, model, log));
    for (int axis = 0; axis < model->states; axis++)
        TRY(form_find(model, axis, &plan->form[axis], log));
    return model->graph.failed ? OUT_OF_MEMORY(log) : programs_open(&plan->programs, &model->graph, log);
}

void plan_free(Plan *plan) { programs_close(&plan->programs); }

Status plan_environment(Plan *plan, Instance *instance, Pool *pool, Environment *environment) {
    *environment = (Environment){.graph = &plan->model->graph,
                                 .programs = &plan->programs,
                                 .pool = pool,
                                 .log = instance->log,
                                 .scalar = instance->scalar,
                                 .list = instance->list,
                                 .grid = instance->grid,
                                 .size = instance->size,
                                 .period = &instance->period};
    NEW(&environment->arena, environment->term, plan->model->graph.count, instance->log);
    return OK;
}
