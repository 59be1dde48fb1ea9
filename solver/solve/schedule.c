#include "solver/solve/schedule.h"

#include "solver/expr/lattice.h"

enum { STATES_SAMPLED = 1 << 16 };
static const double LARGEST_SCHEDULE = 2e7;

/* The choice under which the next state varies most often: to repay, say, where default leaves no debt to choose. */
static Status find_free_choice(Engine *engine, int t, Arena *scratch, int32_t *found) {
    const Instance *instance = &engine->instance;
    int32_t *last;
    int64_t *changes;
    *found = 0;
    if (instance->nh == 1)
        return OK;
    NEW(scratch, last, instance->nh, engine->log);
    NEW(scratch, changes, instance->nh, engine->log);
    TRY(solution_keep_policy(engine));
    const Menu policy = solution_policy_menu(engine, t);
    const int32_t *next = policy.next, *choice = policy.choice;
    for (int64_t stride = least(tasks_for(instance->count, STATES_SAMPLED), instance->nz), z = stride / 2;
         z < instance->nz; z += stride)
        for (int64_t state = z * instance->nx; state < (z + 1) * instance->nx; state++) {
            int32_t h = choice[state];
            changes[h] += next[state] >= 0 && next[state] != last[h];
            last[h] = next[state];
        }
    for (int32_t h = 1; h < instance->nh; h++)
        *found = changes[h] > changes[*found] ? h : *found;
    return OK;
}

static Status tabulate(Engine *engine, int t, int64_t points, Arena *scratch) {
    const Schedules *schedules = &engine->plan->schedules;
    Solution *solution = &engine->solution;
    Environment *environment = &engine->period.environment;
    int32_t choice;
    TRY(find_free_choice(engine, t, scratch, &choice));
    place_variables(environment->size, USES_AXES(CHOICE), choice, environment->draw);
    instance_set_period(&engine->instance, t);
    for (int s = 0; s < schedules->count; s++) {
        if (!solution->schedule[s])
            NEW(&solution->arena, solution->schedule[s], solution->periods * points, engine->log);
        TRY(lattice_tabulate(environment, schedules->node[s], USES_AXES(SHOCK) | USES_AXES(NEXT), COMPILE_FAST,
                             solution->schedule[s] + t * points));
    }
    return OK;
}

Status schedule_keep(Engine *engine, int t) {
    double points = instance_points(&engine->instance, USES_AXES(SHOCK) | USES_AXES(NEXT));
    if (!engine->plan->schedules.count || points * engine->solution.periods > LARGEST_SCHEDULE ||
        engine->instance.count > INT32_MAX)
        return OK;
    Arena scratch = {0};
    Status status = tabulate(engine, t, (int64_t)points, &scratch);
    place_variables(engine->instance.size, USES_AXES(CHOICE), 0, engine->period.environment.draw);
    arena_free(&scratch);
    return status;
}
