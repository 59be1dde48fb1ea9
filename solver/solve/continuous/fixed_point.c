/* The stationary problem with controls: accelerated iteration on each rung of a ladder of meshes. Most steps only climb
 * from the last policy. The last is global and exact, and it alone says how far the fixed point is. */
#include "solver/kernel/optimise.h"
#include "solver/solve/continuous/harvest.h"
#include "solver/solve/drivers.h"

#include <string.h>

enum { MOST_RUNGS = 16, CYCLING_ROUNDS = 2, FRUITLESS_ROUNDS = 4, STEPS_A_ROUND = 150, FIRST_STEPS = 8 };
/* By how much the residual is cut: on the first rung; on later ones; between global steps that find something. */
static const double FIRST_GAIN = 1e-3, LATER_GAIN = 2e-2, GLOBAL_GAIN = 1e-2;
/* Of the values' spread: a cycle no larger than this is put down to choices that nearly tie. */
static const double SMALL_CYCLE = 1e-3;

typedef struct {
    Engine *engine;
    Stepper stepper;
    Harvest harvest;
    Mesh rung[MOST_RUNGS]; /* each thinner than the one before */
    int rungs;
    Snapshot now, spare;
    int64_t steps;
    double residual, rate; /* of the last step; by which steps shrink it, at worst */
    double tol, noise;     /* for the values in hand; the residual that rounding leaves in them */
    double spread;
    bool died, valued, settled, diverged;
    bool plain; /* no ladder and no mixing */
} Settling;

static void take_measure(Settling *job) {
    Measure measure = snapshot_measure(&job->now, job->stepper.rank, &job->engine->instance);
    job->stepper.work.smooth.scale = measure.scale;
    job->spread = measure.spread, job->noise = measure.noise, job->tol = measure.tol;
    job->diverged |= measure.top > 1e90;
    job->valued = true;
}

static double estimate(const Settling *job) {
    return job->died            ? INFINITY
           : job->residual == 0 ? 0
           : job->rate < 1      ? job->residual * fmax(job->rate, 0.5) / (1 - job->rate)
                                : INFINITY;
}

/* The residual at which the estimate is within the tolerance. */
static double target(const Settling *job) {
    double rate = fmin(job->rate, 1 - 1e-9);
    return fmax(job->tol * job->engine->sharpening * (1 - rate) / fmax(rate, 0.5), job->noise);
}

static void record(Settling *job, int64_t steps) {
    Solution *solution = &job->engine->solution;
    job->steps += steps;
    job->stepper.residual = job->died ? INFINITY : job->residual;
    take_measure(job);
    solution->milestones -= solution->milestones == LONGEST_HISTORY;
    solution->history[solution->milestones++] = (Milestone){estimate(job), job->now.states};
    job->engine->monitor.progress = (Progress){"value", job->steps, estimate(job), NAN, NULL};
}

static Status step(Settling *job, Thoroughness how) {
    job->stepper.exactness = (Exactness){0};
    TRY(stepper_step(&job->stepper, &job->now, &job->now, how, &job->now));
    const double *reduced = job->stepper.reduced, discount = reduced[REDUCED_DISCOUNT] * job->stepper.work.discount;
    job->residual = fmax(reduced[REDUCED_RESIDUAL], 0);
    job->died = reduced[REDUCED_DIED] > 0;
    job->rate = discount < 1 ? fmax(discount, 0) : job->engine->period.work.modulus < 1 ? 1 : job->rate;
    job->engine->period.work.modulus = discount;
    record(job, 1);
    return OK;
}

static Status iterate(Settling *job, double goal, int64_t most) {
    const Mixing *done = &job->stepper.script.mixing;
    TRY(stepper_iterate(&job->stepper, &job->now, (Mixing){goal, .max_steps = most, job->plain ? most : 0}));
    job->residual = done->residual;
    job->died = done->died;
    job->rate = done->discount < 1 ? fmax(done->discount, 0) : done->steps > STEPS_A_RATE ? done->rate : job->rate;
    job->engine->period.work.modulus = done->discount;
    record(job, done->steps);
    return OK;
}

/* A climb finds the best choice only if there is one peak, and few options. */
static bool climbs_suffice(const Stepper *stepper) {
    return !stepper->work.smooth.unproved && option_count(&stepper->work) <= FEW_OPTIONS;
}

static int64_t steps_left(const Settling *job, bool final) {
    int64_t cap = job->engine->options.max_iterations;
    return cap && final ? cap - job->steps : INT32_MAX;
}

/* Where a round gains nothing, what is left is rounding, a cycle, or values that grow without end. */
typedef struct {
    double least;
    int fruitless;
} Patience;

static bool is_exhausted(const Settling *job, Patience *patience) {
    patience->fruitless = job->died || job->residual < 0.9 * patience->least ? 0 : patience->fruitless + 1;
    patience->least = job->died ? INFINITY : fmin(patience->least, job->residual);
    return job->diverged || patience->fruitless > FRUITLESS_ROUNDS * (climbs_suffice(&job->stepper) ? 1 : 3);
}

static bool is_within_tol(const Settling *job) {
    return !job->died && job->residual <= 1.5 * target(job) &&
           (estimate(job) <= job->tol * fmax(job->engine->sharpening, 1) || job->residual <= 2 * job->noise);
}

/* Where two peaks nearly tie, V's slopes leap with the choice between them, and that may undo the choice: there is then
 * no fixed point. So each state keeps its peak, if a global step afterwards gains no more than the cycle did. */
static Status break_cycle(Settling *job) {
    Stepper *stepper = &job->stepper;
    double cycle = job->residual;
    stepper->work.smooth.frozen = true;
    Status status = iterate(job, target(job) / 2, STEPS_A_ROUND + (int64_t)(20 / fmax(1 - job->rate, 1e-3)));
    if (status == OK)
        status = step(job, STEP_NEAR);
    stepper->work.smooth.frozen = false;
    TRY(status);
    if (!is_within_tol(job))
        return OK;
    TRY(snapshot_open(&job->spare, job->now.mesh, stepper->rank));
    TRY(stepper_step(stepper, &job->now, &job->now, STEP_FINAL, &job->spare));
    double regret = stepper->reduced[REDUCED_RESIDUAL];
    job->settled = regret <= 3 * cycle && stepper->reduced[REDUCED_DIED] <= 0;
    job->engine->solution.regret = job->settled ? regret : 0;
    return OK;
}

/* Until the residual is `gain` times the first one or, if that is 0, until the estimate is within the tolerance. */
static Status settle(Settling *job, double gain, bool trusted) {
    bool final = gain == 0;
    Patience patience = {INFINITY, 0};
    job->steps = 0;
    TRY(step(job, steps_left(job, final) == 1 ? STEP_FINAL : trusted ? STEP_ROUGH : STEP_GLOBAL));
    for (double enough = gain * job->residual; steps_left(job, final) > 0;) {
        double goal = fmax(target(job) / 2, enough), gap = fmax(1 - job->engine->period.work.modulus, 1e-4);
        int64_t most =
            least(STEPS_A_ROUND + (int64_t)((patience.fruitless ? 10 : 2) / gap), steps_left(job, final) - 1);
        trusted |= climbs_suffice(&job->stepper);
        if (most > 0 && (job->died || job->residual > goal))
            TRY(iterate(job, trusted ? goal : fmax(goal, GLOBAL_GAIN * job->residual),
                        trusted ? most : least(most, STEPS_A_ROUND)));
        double climbed = job->residual;
        bool near = !job->died && climbed <= fmax(target(job), enough), exhausted = is_exhausted(job, &patience);
        bool last = final && (near || exhausted || steps_left(job, final) == 1);
        if (!final && (exhausted || snapshot_has_doom(&job->now) || (near && trusted)))
            return OK;
        if (last || !trusted || patience.fruitless)
            TRY(step(job, last ? STEP_FINAL : STEP_GLOBAL));
        trusted = job->residual <= 2 * climbed;
        job->settled = last && is_within_tol(job);
        if (final && !job->settled && patience.fruitless == CYCLING_ROUNDS && !job->engine->options.max_iterations &&
            job->residual < SMALL_CYCLE * job->spread &&
            (job->stepper.work.smooth.unproved || option_count(&job->stepper.work) > 1))
            TRY(break_cycle(job));
        if (job->settled || exhausted)
            return OK;
    }
    return OK;
}

/* From the full mesh down. The smooth states that are long enough are thinned together. */
static Status plan_ladder(Settling *job) {
    const Controls *controls = job->stepper.controls;
    int32_t stride[MAX_SMOOTH] = {1, 1, 1}, factor = controls->rank.axes > 1 ? 2 : 4,
            shortest = controls->rank.axes > 1 ? 16 : 32;
    while (job->rungs < MOST_RUNGS) {
        bool thinner = false;
        for (int d = 0; d < controls->rank.axes; d++)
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
    Snapshot old = job->now;
    job->now = job->spare, job->spare = old;
    return OK;
}

static Status start_cold(Settling *job, Mesh *mesh) {
    job->valued = false;
    job->stepper.residual = INFINITY;
    job->stepper.work.smooth.scale = 1e300;
    return snapshot_open(&job->now, mesh, job->stepper.rank);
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
    for (int64_t i = 0; i < mesh->states * (1 + job->stepper.rank.axes) && warm->trend && mesh == full; i++)
        job->now.value[i] += engine->momentum * warm->trend[i];
    take_measure(job);
    return mesh == full ? OK : move_to(job, full, STEP_ROUGH);
}

/* -inf sustains itself, so it is never inherited: not from the last solve, nor from a thinner mesh. */
static Status keep_warm(Settling *job) {
    Engine *engine = job->engine;
    WarmStart *warm = &engine->warm;
    Snapshot before = warm->snapshot;
    int64_t numbers = job->now.states * (1 + job->stepper.rank.axes);
    bool keeps = !snapshot_has_doom(&job->now) && engine->period.work.modulus < 1, failed = false;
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
    TRY(start_warm(job, &warmed));
    if (warmed)
        return settle(job, 0, few);
    while (job->rungs)
        mesh_free(&job->rung[--job->rungs]);
    if (!job->plain)
        TRY(plan_ladder(job));
    TRY(start_cold(job, job->rungs ? &job->rung[job->rungs - 1] : full));
    for (int round = 0; round < 2 && job->rungs; round++) /* until then the values do not show their scale */
        TRY(round ? iterate(job, 0, FIRST_STEPS) : step(job, STEP_GLOBAL));
    for (int r = job->rungs - 1; r >= 0; r--) {
        TRY(settle(job, r == job->rungs - 1 ? FIRST_GAIN : LATER_GAIN, few && r < job->rungs - 1));
        if (snapshot_has_doom(&job->now) || job->diverged) {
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

static Status conclude(Settling *job, Status status) {
    Engine *engine = job->engine;
    Solution *solution = &engine->solution;
    harvest_period(&job->harvest, &job->now, 0);
    solution->iterations = job->steps;
    solution->error_estimate = status == OK ? estimate(job) : INFINITY;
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
                    steps_left(job, true) <= 0 ? ""
                    : engine->period.work.modulus >= 1
                        ? "; the expected discount reaches 1, so the values may have no limit"
                        : "; the iteration has stopped gaining, as it may where choices jump or pass an end of a grid: "
                          "try another size or range of grid, or a looser tol");
    return keep_warm(job);
}

/* Mixing can overshoot into doom or overflow, or settle on a V that plain steps would never reach. That shows as dents
 * where nothing in the model would make any. */
static bool is_suspect(const Settling *job, Status status) {
    const Stepper *stepper = &job->stepper;
    bool smooth = stepper->rank.axes == 1 && option_count(&stepper->work) == 1 && !stepper->controls->bends,
         lives = false;
    for (int k = 0; k < stepper->rank.controls; k++)
        smooth &= !stepper->hump[k].obstacle;
    for (int64_t state = 0; state < job->now.states && status == OK; state++)
        lives |= job->now.option[state] != DOOMED;
    if (job->plain || job->engine->options.max_iterations)
        return false;
    return status == BAD_INPUT ||
           (status == OK && (!lives || job->diverged || (smooth && stepper->work.smooth.unproved)));
}

static Status start_again(Settling *job) {
    text_truncate(&job->engine->log->errors, 0);
    job->engine->log->error_count = 0;
    job->plain = true, job->diverged = job->settled = false;
    job->stepper.bound = NULL, job->stepper.substages.laid = NULL;
    return climb_ladder(job);
}

static Status solve(Settling *job) {
    Engine *engine = job->engine;
    NEW(&engine->solution.arena, engine->solution.history, LONGEST_HISTORY, engine->log);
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
