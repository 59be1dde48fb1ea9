#include "solver/solve/following.h"

#include "solver/solve/index_checks.h"

static Status build(Engine *engine, LotterySource *source, int t, bool exits, Arena *scratch, Lottery *lottery) {
    if (exits) {
        double *survival;
        NEW(scratch, survival, engine->instance.count, engine->log);
        TRY(solution_evaluate(engine, engine->model->survival.node, t, 0, engine->instance.count, survival));
        TRY(check_survival(engine, t, survival));
        source->survival = survival;
    }
    return lottery_build(lottery, source);
}

Status following_find(Engine *engine, const Links *links, int t, Uses fixed, Lottery *lottery) {
    const Solution *solution = &engine->solution;
    int64_t first = t * engine->instance.count;
    instance_set_period(&engine->instance, t);
    if (!has_lottery(engine->plan))
        return OK;
    LotterySource source = {engine->plan,
                            &engine->period.environment,
                            links->work.shape,
                            solution->next + first,
                            solution->choice ? solution->choice + first : NULL,
                            .fixed = fixed,
                            .monitor = engine->period.monitor,
                            .instance = &engine->instance};
    lottery_add_controls(&source, solution->control, solution->periods);
    Arena scratch = {0};
    Status status =
        build(engine, &source, t, links->forward && field_given(engine->model->survival), &scratch, lottery);
    arena_free(&scratch);
    return status;
}

Status following_load(Engine *engine, Links *links, int t, const Lottery *lottery) {
    const Solution *solution = &engine->solution;
    TRY(period_age_matrices(&engine->period, &links->work, links->forward));
    return has_lottery(engine->plan)
               ? links_set_lottery(links, lottery,
                                   links->forward && !engine->instance.horizon ? solution->entrants : NULL)
               : links_set_policy(links, solution->next + t * engine->instance.count);
}
