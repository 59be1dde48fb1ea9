/* Backward induction with controls. On a path, the next age of any model is that of the next date. */
#include "solver/base/host.h"
#include "solver/solve/continuous/harvest.h"
#include "solver/solve/continuous/terminal.h"
#include "solver/solve/drivers.h"

#include <float.h>

typedef struct {
    Engine *engine;
    Stepper stepper;
    Harvest harvest;
    Snapshot snapshot[2], lent;
} Life;

/* Takes V from the next date, and the policy at the same age there for a start. */
static Status resume(Life *life, int t, Snapshot **tomorrow, Thoroughness *how) {
    Engine *engine = life->engine;
    const Rank rank = life->stepper.rank;
    Mesh *mesh = &life->stepper.full;
    Handover same_age = handover_of(engine->tomorrow, t),
             older = handover_of(engine->tomorrow, engine->instance.horizon ? t + 1 : 0);
    bool lent = handover_lend(&older, &same_age, mesh, rank, &life->lent);
    if (!lent && !(*tomorrow)->mesh)
        TRY(snapshot_open(*tomorrow, mesh, rank));
    if ((lent || handover_policies(&same_age, rank, *tomorrow, 1)) && engine->keeps_peaks)
        *how = STEP_NEAR;
    engine->solution.offset = older.offset;
    *tomorrow = lent ? &life->lent : *tomorrow;
    return lent ? OK : handover_iterate(&older, engine, mesh, mesh->states * (1 + rank.axes), (*tomorrow)->value);
}

static Status induct(Life *life) {
    Engine *engine = life->engine;
    int periods = engine->solution.periods;
    double start = host_seconds(), *offset = &engine->solution.offset;
    for (int t = periods - 1; t >= 0; t--) {
        Snapshot *today = &life->snapshot[t % 2], *tomorrow = &life->snapshot[1 - t % 2];
        instance_set_period(&engine->instance, t);
        TRY(stepper_age(&life->stepper));
        Thoroughness how = STEP_FINAL;
        if (t == engine->instance.horizon - 1) {
            TRY(terminal_on_mesh(&life->stepper, tomorrow->value, today->value));
            *offset = offset_value(&engine->instance, engine->plan->terminal_offset);
        } else if (engine->tomorrow) {
            TRY(resume(life, t, &tomorrow, &how));
        }
        *offset = offset_today(&engine->instance, engine->plan->reward_offset, *offset);
        TRY(stepper_step(&life->stepper, tomorrow, tomorrow, how, today));
        TRY(harvest_period(&life->harvest, today, t));
        if (engine_wants_details(engine))
            TRY(harvest_euler_errors(&life->harvest, tomorrow, today, t));
        else if (!life->stepper.substages.cuts && !engine->tomorrow)
            life->stepper.held = today;
        engine->monitor.progress =
            (Progress){"period", periods - t, 0, (host_seconds() - start) * t / (periods - t), NULL};
        if (t)
            TRY(monitor_poll(&engine->monitor));
    }
    return OK;
}

static Status solve(Life *life) {
    Engine *engine = life->engine;
    Solution *solution = &engine->solution;
    TRY(stepper_open(&life->stepper, &engine->period));
    solution->held = engine->moments_only && !model_followers(engine->model);
    TRY(harvest_open(&life->harvest, engine, &life->stepper));
    if (!engine->instance.horizon)
        TRY(snapshot_room(life->snapshot, &life->stepper.full, life->stepper.rank));
    for (int k = 0; k < 2 && engine->instance.horizon; k++)
        TRY(snapshot_open(&life->snapshot[k], &life->stepper.full, life->stepper.rank));
    Status status = induct(life);
    solution->exists = status == OK || status == CANCELLED;
    solution->converged = status == OK;
    solution->iterations = life->harvest.periods;
    if (!engine->instance.horizon)
        solution->error_estimate = 0;
    else if (status == OK && !solution->held)
        solution->error_estimate =
            engine->instance.horizon *
            (snapshot_measure(&life->snapshot[0], life->stepper.rank, &engine->instance, NULL).noise / 16 +
             DBL_EPSILON * fabs(solution->offset));
    return status;
}

Status solve_continuous_ages(Engine *engine) {
    Life life = {.engine = engine};
    Status status = solve(&life);
    for (int k = 0; k < 2; k++)
        arena_free(&life.snapshot[k].arena);
    harvest_close(&life.harvest);
    stepper_close(&life.stepper);
    return status;
}
