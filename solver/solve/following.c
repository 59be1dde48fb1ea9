#include "solver/solve/following.h"

#include "solver/solve/index_checks.h"
#include "solver/solve/push.h"

#include <string.h>

static Status find_source(Engine *engine, int t, bool exits, Uses fixed, Arena *scratch, LotterySource *source) {
    const Solution *solution = &engine->solution;
    const Menu menu = solution_menu(engine, t);
    double *survival;
    instance_set_period(&engine->instance, t);
    *source = (LotterySource){engine->plan,
                              &engine->period.environment,
                              engine->period.work.shape,
                              solution->next + t * engine->instance.count,
                              .fixed = fixed,
                              .monitor = engine->period.monitor,
                              .instance = &engine->instance};
    lottery_add_controls(source, solution->control, solution->periods);
    if (source->tomorrow && engine->tomorrow)
        source->tomorrow = engine->tomorrow->solution.next + (source->tomorrow - solution->next);
    if (!(engine->tomorrow ? engine->tomorrow : engine)->solution.doomed)
        source->tomorrow = NULL;
    lottery_use_menu(source, &menu);
    if (!exits || !field_given(engine->model->survival))
        return OK;
    NEW(scratch, survival, source->rows, engine->log);
    TRY(solution_by_option(engine, engine->model->survival.node, t, survival));
    source->survival = survival;
    return check_survival(engine, t, survival);
}

Status following_options(Engine *engine, int t, bool exits, Uses fixed, Lottery *lottery) {
    Arena scratch = {0};
    LotterySource source;
    Status status = find_source(engine, t, exits, fixed, &scratch, &source);
    if (status == OK)
        status = lottery_build(lottery, &source);
    arena_free(&scratch);
    return status;
}

Status following_find(Engine *engine, int t, bool exits, Uses fixed, Lottery *lottery) {
    const Menu menu = solution_menu(engine, t);
    instance_set_period(&engine->instance, t);
    if (!has_lottery(engine->plan))
        return OK;
    TRY(following_options(engine, t, exits, fixed, lottery));
    return menu.start ? lottery_mix(lottery, &menu, engine->instance.count, engine->log) : OK;
}

static Status push_options(Engine *engine, int t, const double *mass, double *moved, Arena *scratch) {
    const Menu menu = solution_menu(engine, t);
    LotterySource source;
    double *shared;
    TRY(find_source(engine, t, true, 0, scratch, &source));
    if (!menu.start)
        return push_mass(&source, mass, moved);
    NEW(scratch, shared, menu.count, engine->log);
    for (int64_t option = 0; option < menu.count; option++)
        shared[option] = mass[menu.state[option]] * menu.chance[option];
    return push_mass(&source, shared, moved);
}

static void push_policy(Engine *engine, int t, const double *mass, double *moved) {
    const Instance *instance = &engine->instance;
    const int32_t *next = engine->solution.next + t * instance->count;
    memset(moved, 0, (size_t)instance->count * sizeof *moved);
    for (int64_t row = 0; row < instance->count; row += instance->nx)
        for (int64_t state = row; state < row + instance->nx; state++)
            if (next[state] >= 0)
                moved[row + next[state]] += mass[state];
}

Status following_push(Engine *engine, Links *links, int t, const double *mass, double *moved) {
    Arena scratch = {0};
    instance_set_period(&engine->instance, t);
    if (!has_lottery(engine->plan))
        push_policy(engine, t, mass, moved);
    Status status = has_lottery(engine->plan) ? push_options(engine, t, mass, moved, &scratch) : OK;
    arena_free(&scratch);
    TRY(status);
    TRY(links_age(links));
    return links_chain(links, moved, moved);
}

Status following_load(Engine *engine, Links *links, int t, const Lottery *lottery) {
    const Solution *solution = &engine->solution;
    TRY(links_age(links));
    return has_lottery(engine->plan)
               ? links_set_lottery(links, lottery,
                                   links->forward && !engine->instance.horizon ? solution->entrants : NULL)
               : links_set_policy(links, solution->next + t * engine->instance.count);
}
