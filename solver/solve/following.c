#include "solver/solve/following.h"

#include "solver/solve/index_checks.h"

static Status build(Engine *engine, LotterySource *source, int t, bool exits, Arena *scratch, Lottery *lottery) {
    if (exits) {
        double *survival;
        NEW(scratch, survival, source->rows, engine->log);
        TRY(solution_by_option(engine, engine->model->survival.node, t, survival));
        TRY(check_survival(engine, t, survival));
        source->survival = survival;
    }
    return lottery_build(lottery, source);
}

Status following_options(Engine *engine, int t, bool exits, Uses fixed, Lottery *lottery) {
    const Solution *solution = &engine->solution;
    const Menu menu = solution_menu(engine, t);
    instance_set_period(&engine->instance, t);
    LotterySource source = {engine->plan,
                            &engine->period.environment,
                            engine->period.work.shape,
                            solution->next + t * engine->instance.count,
                            .fixed = fixed,
                            .monitor = engine->period.monitor,
                            .instance = &engine->instance};
    lottery_add_controls(&source, solution->control, solution->periods);
    if (source.tomorrow && engine->tomorrow)
        source.tomorrow = engine->tomorrow->solution.next + (source.tomorrow - solution->next);
    lottery_use_menu(&source, &menu);
    Arena scratch = {0};
    Status status = build(engine, &source, t, exits && field_given(engine->model->survival), &scratch, lottery);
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

/* For a single push, a lottery is not worth transposing. */
Status following_push(Engine *engine, Links *links, int t, const Lottery *lottery, const double *mass, double *moved) {
    if (has_lottery(engine->plan)) {
        TRY(links_age(links));
        lottery_push(lottery, mass, moved);
        return links_chain(links, moved, moved);
    }
    TRY(following_load(engine, links, t, lottery));
    return links_follow(links, mass, moved);
}

Status following_load(Engine *engine, Links *links, int t, const Lottery *lottery) {
    const Solution *solution = &engine->solution;
    TRY(links_age(links));
    return has_lottery(engine->plan)
               ? links_set_lottery(links, lottery,
                                   links->forward && !engine->instance.horizon ? solution->entrants : NULL)
               : links_set_policy(links, solution->next + t * engine->instance.count);
}
