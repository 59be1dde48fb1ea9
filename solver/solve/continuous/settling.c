#include "solver/solve/continuous/settling.h"

#include "solver/kernel/optimise.h"
#include "solver/solve/continuous/newton.h"

enum { CYCLING_ROUNDS = 2, MOST_PEAK_ROUNDS = 30, FRUITLESS_ROUNDS = 4, STEPS_A_ROUND = 150, HAIRS = 4 };
enum { MOST_ATTEMPTS = 4, NEAR_MISS = 1000 };
/* By how much the residual is cut between global steps that find something. */
static const double GLOBAL_GAIN = 1e-2;
/* Of the values' spread: a cycle no larger than this is put down to choices that nearly tie. Between the points of
 * several smooth states, values stray further from their slopes. */
static const double SMALL_CYCLE[] = {1e-3, 1e-2};

void settling_measure(Settling *job) {
    Measure measure =
        snapshot_measure(&job->now, job->stepper.rank, &job->engine->instance, job->engine->backend->pool);
    job->stepper.work.smooth.scale = measure.scale;
    job->spread = measure.spread, job->noise = measure.noise, job->tol = measure.tol, job->reach = measure.reach;
    job->diverged |= measure.top > 1e90;
    job->valued = true, job->stepped = false;
}

double settling_estimate(const Settling *job) {
    return job->died            ? INFINITY
           : job->residual == 0 ? 0
           : job->rate < 1      ? job->residual * fmax(job->rate, 0.5) / (1 - job->rate)
                                : INFINITY;
}

/* The residual at which the estimate is within the tolerance. */
static double target(const Settling *job) {
    return residual_for(job->tol * job->engine->sharpening, fmin(job->rate, 1 - 1e-9), job->noise);
}

double settling_goal(const Settling *job) { return fmax(target(job) / 2, job->enough); }

static void record(Settling *job, int64_t steps) {
    Solution *solution = &job->engine->solution;
    job->steps += steps;
    const double before = job->stepper.work.smooth.scale;
    settling_measure(job);
    job->residual = rescaled(job->residual, job->reach, before);
    job->stepper.residual = job->died ? INFINITY : job->residual;
    solution->milestones -= solution->milestones == LONGEST_HISTORY;
    solution->history[solution->milestones++] = (Milestone){settling_estimate(job), job->now.states};
    job->engine->monitor.progress = (Progress){"value", job->steps, settling_estimate(job), NAN, NULL};
}

Status settling_step(Settling *job, Thoroughness how) {
    job->stepper.exactness = (Exactness){0};
    job->stepper.slack = job->valued ? target(job) : 0;
    TRY(stepper_step(&job->stepper, &job->now, &job->now, how, &job->now));
    const double *reduced = job->stepper.reduced, discount = reduced[REDUCED_DISCOUNT] * job->stepper.work.discount;
    job->residual = fmax(reduced[REDUCED_RESIDUAL], 0);
    job->died = reduced[REDUCED_DIED] > 0;
    job->rate = discount < 1 ? fmax(discount, 0) : job->engine->period.work.modulus < 1 ? 1 : job->rate;
    job->engine->period.work.modulus = discount;
    record(job, 1);
    job->stepped = true;
    return OK;
}

Status settling_iterate(Settling *job, double goal, int64_t most) {
    const Mixing *done = &job->stepper.script.mixing;
    TRY(stepper_iterate(&job->stepper, &job->now, (Mixing){goal, .max_steps = most, job->plain ? most : 0}));
    job->residual = done->residual;
    job->died = done->died;
    job->rate = done->discount < 1 ? fmax(done->discount, 0) : done->steps > STEPS_A_RATE ? done->rate : job->rate;
    job->engine->period.work.modulus = done->discount;
    record(job, done->steps);
    return OK;
}

bool settling_has_one_peak_a_piece(const Settling *job) {
    const Stepper *stepper = &job->stepper;
    bool one = action_count(&stepper->work.shape) == 1 && option_count(&stepper->work) <= FEW_OPTIONS;
    for (int k = 0; k < stepper->rank.controls; k++)
        one &= !stepper->hump[k].obstacle;
    return one;
}

bool settling_has_one_peak(const Settling *job) {
    return option_count(&job->stepper.work) == 1 && !job->stepper.controls->bends && settling_has_one_peak_a_piece(job);
}

/* A climb finds the best choice only if there is one peak, and few options. */
static bool climbs_suffice(const Stepper *stepper) {
    return !stepper->work.smooth.unproved && option_count(&stepper->work) <= FEW_OPTIONS;
}

/* With several smooth states, V is interpolated as if concave until a global step finds otherwise. Where there are
 * options that is soon worth asking. */
static bool may_be_dented(const Stepper *stepper) { return stepper->rank.axes > 1 && option_count(&stepper->work) > 1; }

int64_t settling_steps_left(const Settling *job, bool final) {
    int64_t cap = job->engine->options.max_iterations;
    return cap && final ? cap - job->steps : INT32_MAX;
}

/* Where a round gains nothing, what is left is rounding, a cycle, or values that grow without end. A thin mesh only
 * gives a start, so it is left sooner. */
typedef struct {
    double least;
    int fruitless;
} Patience;

static bool is_exhausted(const Settling *job, Patience *patience, bool final) {
    patience->fruitless = job->died || job->residual < 0.9 * patience->least ? 0 : patience->fruitless + 1;
    patience->least = job->died ? INFINITY : fmin(patience->least, job->residual);
    return job->diverged ||
           patience->fruitless > (!final ? CYCLING_ROUNDS : FRUITLESS_ROUNDS * (climbs_suffice(&job->stepper) ? 1 : 3));
}

static bool is_within_tol(const Settling *job) {
    return !job->died && job->residual <= 1.5 * target(job) &&
           (settling_estimate(job) <= job->tol * fmax(job->engine->sharpening, 1) || job->residual <= 2 * job->noise);
}

void settling_adopt(Settling *job, int64_t steps, double residual) {
    job->residual = residual, job->died = false;
    job->rate = job->engine->period.work.modulus = job->stepper.work.discount;
    job->stepper.exactness = (Exactness){.concave = true};
    job->steps = 0;
    job->stepper.work.smooth.scale = INFINITY; /* the residual has been rescaled */
    record(job, steps);
    job->settled = is_within_tol(job);
}

static bool is_small_cycle(const Settling *job, double size) {
    return size < SMALL_CYCLE[job->stepper.rank.axes > 1] * job->spread;
}

/* The residual does not fall at every step, so the exact one that follows may just miss. */
static Status approach_fixed_point(Settling *job) {
    for (int attempt = 1;; attempt++) {
        const double goal = target(job) / (1 << attempt);
        TRY(settling_iterate(job, goal, STEPS_A_ROUND + (int64_t)(20 / fmax(1 - job->rate, 1e-3))));
        TRY(settling_step(job, STEP_NEAR));
        if (is_within_tol(job) || job->residual > NEAR_MISS * goal || attempt == MOST_ATTEMPTS)
            return OK;
    }
}

/* Where only V's dents speak against one peak, a rough step has it interpolated without them. */
static Status settle_peaks(Settling *job, bool frozen) {
    if (job->stepper.rank.axes > 1 && settling_has_one_peak(job))
        TRY(settling_step(job, STEP_ROUGH));
    job->stepper.work.smooth.frozen = frozen;
    Status status = approach_fixed_point(job);
    job->stepper.work.smooth.frozen = false;
    return status;
}

void settling_swap(Settling *job) {
    Snapshot old = job->now;
    job->now = job->spare, job->spare = old;
}

/* A choice that stops against doom is placed only to a hair of its range, and beside a pole V is steep enough to show
 * that. It has settled if no state moves by more than that, or than the tolerance allows. */
static Status settle_beside_doom(Settling *job) {
    const Rank rank = job->stepper.rank;
    const Snapshot *now = &job->now;
    TRY(snapshot_open(&job->spare, now->mesh, rank));
    TRY(stepper_step(&job->stepper, now, now, STEP_FINAL, &job->spare));
    job->settled = job->stepper.reduced[REDUCED_DIED] <= 0 && job->rate < 1;
    for (int64_t state = 0; state < now->states; state++) {
        const double *own = now->value + state * (1 + rank.axes), fresh = job->spare.value[state * (1 + rank.axes)];
        double blur = 0;
        for (int d = 0; d < rank.axes && !is_unbounded(own[1 + d], 0); d++)
            blur += HAIRS * HAIR * knot_extent(now->mesh, d) * fabs(own[1 + d]);
        job->settled &= is_penalty(*own) || fabs(fresh - *own) <= blur ||
                        fabs(residual_of(fresh, *own, job->stepper.work.smooth.scale)) <= 1.5 * target(job);
    }
    return OK;
}

/* Policy iteration on the choice of peak. Where two nearly tie, V's slopes leap with that choice, and may undo it:
 * there is then no fixed point, and once rounds have stopped gaining each state keeps the peak that it has. */
static Status break_cycle(Settling *job, bool frozen) {
    double least = INFINITY;
    for (int round = 0, fruitless = 0; round < MOST_PEAK_ROUNDS; round++) {
        TRY(settle_peaks(job, frozen));
        if (!is_within_tol(job) && !frozen)
            return break_cycle(job, true);
        if (!is_within_tol(job))
            return OK;
        TRY(snapshot_open(&job->spare, job->now.mesh, job->stepper.rank));
        TRY(stepper_step(&job->stepper, &job->now, &job->now, STEP_FINAL, &job->spare));
        double regret = job->stepper.reduced[REDUCED_RESIDUAL];
        if (job->stepper.reduced[REDUCED_DIED] > 0)
            return OK;
        fruitless = regret < 0.9 * least ? 0 : fruitless + 1;
        const bool cycles = fruitless >= FRUITLESS_ROUNDS || fabs(regret - least) < 1e-3 * regret;
        least = fmin(least, regret);
        if (regret <= 1.5 * target(job) || (cycles && is_small_cycle(job, regret))) {
            job->settled = true;
            job->engine->solution.regret = regret;
            return OK;
        }
        settling_swap(job);
    }
    return OK;
}

Status settle(Settling *job, double gain, bool trusted) {
    bool final = gain == 0;
    Patience patience = {INFINITY, 0};
    job->steps = job->setbacks = job->shortened = 0;
    TRY(settling_step(job, settling_steps_left(job, final) == 1 ? STEP_FINAL : trusted ? STEP_ROUGH : STEP_GLOBAL));
    for (job->enough = gain * job->residual; settling_steps_left(job, final) > 0;) {
        double gap = fmax(1 - job->engine->period.work.modulus, 1e-4);
        const bool doubts = final && may_be_dented(&job->stepper) && !job->stepper.dented;
        int64_t most = (doubts ? 0 : STEPS_A_ROUND) + (int64_t)((patience.fruitless ? 10 : 2) / gap);
        most = least(most, settling_steps_left(job, final) - 1);
        trusted |= climbs_suffice(&job->stepper);
        for (int k = 0; trusted && job->died && settling_bears_doom(job) && newton_suits(job) && k < STEPS_A_ROUND;
             k++) /* until doom has spread */
            TRY(settling_step(job, STEP_ROUGH));
        if (trusted && !job->died && job->residual > settling_goal(job))
            TRY(newton_iterate(job));
        const double goal = settling_goal(job);
        if (most > 0 && (job->died || job->residual > goal))
            TRY(settling_iterate(job, trusted ? goal : fmax(goal, GLOBAL_GAIN * job->residual),
                                 trusted ? most : least(most, STEPS_A_ROUND)));
        double climbed = job->residual;
        bool near = !job->died && climbed <= fmax(target(job), job->enough),
             exhausted = is_exhausted(job, &patience, final);
        bool last = final && (near || exhausted || settling_steps_left(job, final) == 1);
        if (!final && (exhausted || (snapshot_has_doom(&job->now) && !settling_bears_doom(job)) || (near && trusted)))
            return OK;
        if (last || !trusted || patience.fruitless || doubts)
            TRY(settling_step(job, last ? STEP_FINAL : STEP_GLOBAL));
        trusted = job->residual <= 2 * climbed;
        job->stepper.dented = final && may_be_dented(&job->stepper) && job->stepper.work.smooth.unproved;
        job->settled = last && is_within_tol(job);
        if (last && !job->settled && !job->died && patience.fruitless && !job->engine->options.max_iterations &&
            snapshot_has_doom(&job->now))
            TRY(settle_beside_doom(job));
        if (final && !job->settled && patience.fruitless == CYCLING_ROUNDS && !job->engine->options.max_iterations &&
            is_small_cycle(job, job->residual) &&
            (job->stepper.work.smooth.unproved || option_count(&job->stepper.work) > 1))
            TRY(break_cycle(job, !near || job->stepper.rank.axes < 2));
        if (job->settled || exhausted)
            return OK;
    }
    return OK;
}
