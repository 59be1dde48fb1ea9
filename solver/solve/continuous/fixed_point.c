/* The stationary problem with controls: V settles on each rung of a ladder of meshes, or from the last solve's. */
#include "solver/kernel/optimise.h"
#include "solver/solve/continuous/linearised.h"
#include "solver/solve/continuous/newton.h"
#include "solver/solve/continuous/solo.h"
#include "solver/solve/drivers.h"

#include <float.h>
#include <string.h>

static const double WIDELY_CONVEX = 0.25; /* of the states */

/* From the full mesh down. The smooth states that are long enough are thinned together. On the thinnest meshes cells
 * are steep and steps dear, which pays only where Newton's method needs few. */
static Status plan_ladder(Settling *job) {
    const Controls *controls = job->stepper.controls;
    const bool few_steps = settling_has_one_peak(job) && linearised_suits(&job->stepper, &job->stepper.full);
    int32_t stride[MAX_SMOOTH] = {1, 1, 1}, factor = controls->rank.axes > 1 ? 2 : LADDER_FACTOR,
            shortest = controls->rank.axes > 1 ? 16
                       : few_steps             ? SHORTEST_RUNG
                                               : 32;
    while (job->rungs < MOST_RUNGS) {
        bool thinner = false;
        for (int d = 0; d < controls->rank.axes && d < MAX_SMOOTH; d++)
            if (job->engine->instance.size[STATE + controls->axis[d]] / stride[d] >= factor * shortest)
                stride[d] *= factor, thinner = true;
        if (!thinner)
            break;
        TRY(mesh_thinned(&job->rung[job->rungs++], &job->engine->period, stride));
    }
    return OK;
}

static Status move_to(Settling *job, Mesh *mesh, Thoroughness how) {
    job->stepper.residual = INFINITY;
    TRY(snapshot_open(&job->spare, mesh, job->stepper.rank));
    TRY(stepper_step(&job->stepper, &job->now, &job->now, how, &job->spare));
    settling_swap(job);
    return OK;
}

static Status start_cold(Settling *job, Mesh *mesh) {
    job->valued = false;
    job->stepper.residual = INFINITY;
    job->stepper.work.smooth.scale = 1e300;
    return snapshot_open(&job->now, mesh, job->stepper.rank);
}

static Status find_scale(Settling *job) {
    const double *scale = &job->stepper.work.smooth.scale;
    for (int steps = 0; steps < MOST_FIRST_STEPS; steps++) {
        double before = *scale;
        TRY(settling_step(job, steps ? STEP_ROUGH : STEP_GLOBAL));
        if (is_steady(*scale, before))
            break;
    }
    return OK;
}

/* From the last solve's V, if that had this mesh or was a trial on a thinner one. */
static Status start_warm(Settling *job, bool *warmed) {
    Engine *engine = job->engine;
    const WarmStart *warm = &engine->warm;
    Mesh *full = &job->stepper.full, *mesh = full;
    if (!warm->snapshot.states || job->plain)
        return OK;
    if (warm->knots[0] && warm->snapshot.states < full->states)
        TRY(mesh_of_knots(mesh = &job->rung[job->rungs++], &engine->period, warm->knots));
    if (!(*warmed = warm->snapshot.states == mesh->states))
        return OK;
    TRY(snapshot_copy(&job->now, mesh, job->stepper.rank, &warm->snapshot));
    for (int64_t i = 0; i < mesh->states * (1 + job->stepper.rank.axes) && warm->trend; i++)
        job->now.value[i] += engine->momentum * warm->trend[i];
    settling_measure(job);
    return mesh == full ? OK : move_to(job, full, STEP_ROUGH);
}

/* -inf sustains itself, so it is never inherited: not from the last solve, nor from a thinner mesh. */
static bool can_start_from(Settling *job) {
    if (snapshot_has_doom(&job->now) && settling_bears_doom(job))
        snapshot_revive(&job->now, job->stepper.controls->axis[0]);
    return !snapshot_has_doom(&job->now);
}

static Status keep_warm(Settling *job) {
    Engine *engine = job->engine;
    WarmStart *warm = &engine->warm;
    Snapshot before = warm->snapshot;
    int64_t numbers = job->now.states * (1 + job->stepper.rank.axes);
    bool keeps = engine->period.work.modulus < 1 && can_start_from(job), failed = false;
    warm->trend =
        keeps && before.states == job->now.states ? arena_alloc(&job->now.arena, numbers, sizeof(double)) : NULL;
    for (int64_t i = 0; i < numbers && warm->trend; i++)
        warm->trend[i] =
            fabs(job->now.value[i] - before.value[i]) < STEEP / 2 ? job->now.value[i] - before.value[i] : 0;
    memset(warm->knots, 0, sizeof warm->knots);
    for (int d = 0; d < job->stepper.rank.axes && keeps && engine->thinning > 1; d++) {
        const double *list = job->stepper.full.knots[d];
        size_t bytes = (LIST_ENTRIES + (size_t)list[LIST_COLUMNS]) * sizeof *list;
        warm->knots[d] = (void *)arena_copy(&job->now.arena, (const char *)list, bytes);
        failed |= !warm->knots[d];
    }
    arena_free(&before.arena);
    warm->snapshot = keeps ? job->now : (Snapshot){0};
    job->now = keeps ? (Snapshot){0} : job->now;
    warm->values = !failed;
    return failed ? OUT_OF_MEMORY(engine->log) : OK;
}

static Status climb_ladder(Settling *job) {
    Mesh *full = &job->stepper.full;
    bool few = option_count(&job->stepper.work) <= FEW_OPTIONS, warmed = false;
    bool alone = solo_suits(job);
    if (!alone || job->engine->warm.snapshot.states == full->states) /* a solo has a ladder of its own */
        TRY(start_warm(job, &warmed));
    if (alone)
        TRY(solo_settle(job, &warmed));
    if (warmed)
        return job->settled ? OK : settle(job, 0, few);
    while (job->rungs)
        mesh_free(&job->rung[--job->rungs]);
    if (!job->plain)
        TRY(plan_ladder(job));
    TRY(start_cold(job, job->rungs ? &job->rung[job->rungs - 1] : full));
    if (job->rungs)
        TRY(find_scale(job));
    for (int r = job->rungs - 1; r >= 0; r--) {
        bool first = r == job->rungs - 1; /* mixing may leave dents on it, which only scans remove */
        TRY(settle(job, first ? FIRST_GAIN : LATER_GAIN,
                   first ? settling_has_one_peak_a_piece(job) && newton_suits(job) : few));
        if (job->diverged || !can_start_from(job)) {
            job->diverged = false;
            TRY(start_cold(job, full));
            return settle(job, 0, false);
        }
        TRY(move_to(job, r ? &job->rung[r - 1] : full, STEP_ROUGH));
    }
    return settle(job, 0, few && job->rungs);
}

/* One more step gives the values in hand a policy on the full mesh, if that is quick. */
static Status wind_up(Settling *job) {
    Period *period = &job->engine->period;
    if (!job->valued || (double)job->stepper.full.states * job->stepper.work.search.cost > period->backend->pace / 2)
        return OK;
    period->monitor = &(Monitor){0};
    Status status = move_to(job, &job->stepper.full, STEP_NEAR);
    period->monitor = &job->engine->monitor;
    job->engine->solution.exists = status == OK;
    return status;
}

/* The textbook's steps from 0 gather it only gradually. */
static double offset_of_values(const Settling *job) {
    const Engine *engine = job->engine;
    const double offset = offset_value(&engine->instance, engine->plan->reward_offset);
    const double discount = job->stepper.work.discount;
    const double steps = engine->options.textbook && !job->settled ? (double)job->steps : INFINITY;
    return offset == 0 ? 0 : offset * (1 - pow(discount, steps)) / (1 - discount);
}

static Status conclude(Settling *job, Status status) {
    Engine *engine = job->engine;
    Solution *solution = &engine->solution;
    solution->offset = offset_of_values(job);
    TRY(harvest_period(&job->harvest, &job->now, 0));
    solution->iterations = job->steps;
    solution->error_estimate = status == OK ? settling_estimate(job) + DBL_EPSILON * fabs(solution->offset) : INFINITY;
    solution->converged =
        status == OK && (job->settled || (!job->died && job->residual <= 1e3 * job->noise && job->rate < 1));
    solution->tol =
        solution->converged ? fmax(job->tol, fmin(solution->error_estimate, engine->instance.tol)) : job->tol;
    TRY(status);
    if (engine_wants_details(engine) && !job->diverged)
        TRY(harvest_euler_errors(&job->harvest, &job->now, &job->now, 0));
    if (!solution->converged)
        return FAIL(engine->log, UNCONVERGED,
                    "not converged after %lld iteration%s: the error is estimated at %.3g, and tol is %.3g%s",
                    (long long)job->steps, job->steps == 1 ? "" : "s", solution->error_estimate, solution->tol,
                    settling_steps_left(job, true) <= 0 ? ""
                    : engine->period.work.modulus >= 1
                        ? "; the expected discount reaches 1, so the values may have no limit"
                        : "; the iteration has stopped gaining, as it may where choices jump or pass an end of a grid: "
                          "try another size or range of grid, or a looser tol");
    return keep_warm(job);
}

/* Where nothing in the model would make any. A V that is convex far and wide, as in a logarithm of wealth, has none. */
static bool has_stray_dents(const Settling *job) {
    const Stepper *stepper = &job->stepper;
    const int x = stepper->controls->axis[0];
    return stepper->rank.axes == 1 && settling_has_one_peak(job) && stepper->work.smooth.unproved &&
           snapshot_convex_share(&job->now, axis_step(&stepper->work.shape, x), job->now.mesh->size[STATE + x]) <
               WIDELY_CONVEX;
}

/* Mixing can overshoot into doom or overflow, or settle on a V that plain steps would never reach. */
static bool is_suspect(const Settling *job, Status status) {
    bool lives = false;
    for (int64_t state = 0; state < job->now.states && status == OK && !lives; state++)
        lives = job->now.option[state] != DOOMED;
    if (job->plain || job->engine->options.max_iterations)
        return false;
    return status == BAD_INPUT || (status == OK && (!lives || job->diverged || has_stray_dents(job)));
}

static Status start_again(Settling *job) {
    log_forget_errors(job->engine->log);
    job->plain = true, job->diverged = job->settled = false;
    job->stepper.bound = NULL, job->stepper.substages.laid = NULL;
    return climb_ladder(job);
}

static Status solve(Settling *job) {
    Engine *engine = job->engine;
    NEW_ROOM(&engine->solution.arena, engine->solution.history, LONGEST_HISTORY, engine->log);
    engine->period.work.modulus = 0;
    TRY(stepper_open(&job->stepper, &engine->period));
    TRY(harvest_open(&job->harvest, engine, &job->stepper));
    TRY(stepper_age(&job->stepper));
    Status status = climb_ladder(job);
    if (is_suspect(job, status))
        status = start_again(job);
    engine->solution.exists = status == OK;
    if (status == CANCELLED)
        TRY(wind_up(job));
    return engine->solution.exists ? conclude(job, status) : status;
}

Status solve_continuous_fixed_point(Engine *engine) {
    Settling job = {.engine = engine, .plain = engine->options.textbook};
    Status status = solve(&job);
    for (int r = 0; r < job.rungs; r++)
        mesh_free(&job.rung[r]);
    arena_free(&job.now.arena);
    arena_free(&job.spare.arena);
    harvest_close(&job.harvest);
    stepper_close(&job.stepper);
    return status;
}
