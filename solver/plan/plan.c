#include "solver/plan/plan.h"

/* Topkis's theorem needs a future that is the same from every point of the state. */
static Status find_form(Plan *plan, Model *model, int axis, Log *log) {
    const char *obstacle = law_given(&model->state[axis].law) ? "no state is chosen on a grid of several points"
                           : plan->motion.uses & USES(STATE + axis)
                               ? "a law of motion or the discount depends on the state that is chosen"
                               : NULL;
    plan->form[axis] = (Form){.obstacle = obstacle, .axis = axis};
    return obstacle ? OK : form_find(model, axis, &plan->form[axis], log);
}

static StageNeeds needs_of(const Model *model, const Motion *motion) {
    bool exits = field_given(model->survival);
    StageNeeds needs = {.looks_ahead = motion->exists,
                        .lottery = motion->moves || exits || model_has_taste(model),
                        .entry = exits && !field_given(model->horizon)};
    for (int s = 0; s < model->shocks; s++)
        needs.chains |= !model->shock[s].foreseen;
    return needs;
}

static Status plan_controls(Plan *plan, Model *model, Log *log) {
    TRY(forecasts_find(&plan->forecasts, model, log));
    TRY(controls_find(&plan->controls, model, &plan->motion, log));
    const bool offsets = !plan->motion.varies && !model_recurses(model) && !model_has_taste(model);
    plan->reward_offset = offsets ? offset_take(&model->graph, &plan->controls.reward) : NO_NODE;
    Optimisation period = {plan->controls, plan->motion.search, model_ahead(model), .discounts = true,
                           .forecasts = &plan->forecasts};
    objective_add(&plan->objective, model, &period);
    objective_terminal(plan->terminal, model, &plan->controls);
    plan->terminal_offset = offsets ? offset_take(&model->graph, plan->terminal) : NO_NODE;
    plan->reward = objective_goal(&plan->objective);
    for (int k = 0; k < plan->objective.count && !model->graph.failed; k++)
        plan->reward_ages |= (model->graph.node[plan->objective.node[k]].uses & USES_PERIOD) != 0;
    forecasts_differentiate(&plan->forecasts, model, &plan->controls);
    if (!model->graph.failed)
        means_find(&plan->means, model, &plan->motion, &plan->indices);
    humps_find(plan->hump, model, &plan->motion, &plan->controls);
    if (model->has_objective || model->forecasts) {
        plan->endogenous.obstacle = "the future is not simply added to the reward";
        return OK;
    }
    TRY(cuts_find(&plan->cuts, model, &period, log));
    endogenous_find(&plan->endogenous, model, plan->cuts.count ? &plan->cuts.first : &period, &plan->cuts);
    return OK;
}

/* With controls the checks are made under the policy, where each E(...) is known as the file wrote it. So the equation
 * is rewritten only after they have been found. */
Status plan_create(Plan *plan, Model *model, Log *log) {
    const Motion *motion = &plan->motion;
    *plan = (Plan){.model = model, .reward_offset = NO_NODE, .terminal_offset = NO_NODE};
    if (!model->controls)
        TRY(forecasts_find(&plan->forecasts, model, log));
    int feasible = field_given(model->feasible) ? model->feasible.node : NO_NODE;
    motion_find(&plan->motion, model);
    if (model->graph.failed)
        return OUT_OF_MEMORY(log);
    plan->stages = stages_plan(needs_of(model, motion));
    plan->iteration = stages_iteration(&plan->stages);
    plan->reward = (Goal){model->reward.node, feasible, plan->forecasts.simple ? COMPILE_PRICED : COMPILE_SEARCH,
                          motion->exists ? &motion->search : NULL};
    plan->reward_ages =
        (field_uses(model, model->reward) | field_uses(model, model->feasible) | motion->uses) & USES_PERIOD;
    plan->open_discount =
        motion->varies && motion->open != NO_NODE
            ? graph_apply(&model->graph, OP_IF, motion->open, motion->discount, graph_number(&model->graph, NAN))
            : motion->discount;
    const Routine *round = &plan->iteration.measure_step;
    if (round->operation[round->count - 1].feed != DO_VALUE) /* no other is measured, so there would be no bound */
        return FAIL(log, MACHINE_FAULT, "%s: the stages of a period do not fuse into one product", model->source);

    TRY(bunching_find(plan->bunching, model, motion, log));
    TRY(index_checks_find(&plan->indices, model, motion, log));
    if (model->controls)
        TRY(plan_controls(plan, model, log));
    TRY(schedules_find(&plan->schedules, model, &plan->forecasts, log));
    for (int axis = 0; axis < model->states && !model->controls; axis++)
        TRY(find_form(plan, model, axis, log));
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
