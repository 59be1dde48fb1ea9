/* The stationary problem of a recursion. It need be no contraction, and may have several solutions or none. So it is
 * tried in up to three ways, each from the start, and only a whole exact step says that it has settled. */
#include "solver/solve/drivers.h"
#include "solver/solve/recursion/hasten.h"
#include "solver/solve/recursion/level.h"

typedef enum { WAY_HASTENED, WAY_PLAIN, WAY_DAMPED } Way;
typedef enum { FATE_OPEN, FATE_SETTLED, FATE_CYCLES, FATE_GROWS, FATE_STALLS, FATE_ROUNDS, FATE_CAPPED } Fate;

enum { STEPS_A_SIGHTING = 8, LONGEST_CYCLE = 128, FIRST_CALM = 4, LONGEST_CALM = 16 };
static const double DAMPING = 0.2; /* the share of a damped step that is taken */
/* An iterate that comes back to within this share of a step from where it was has gone round a cycle. */
static const double SAME_PLACE = 1e-4;

/* An iteration that stalls with steps this small beside the values has met the rounding of the objective. */
static const double ROUNDING_LEVEL = 1e-9;

/* Of one way. */
typedef struct {
    Way way;
    Fate fate;
    int64_t steps, marked, sighted; /* the last two: when `mark` and `anchor` were taken */
    int64_t stalled, cycle;
    int64_t calm; /* steps since the set of doomed states last changed */
    Distance step;
    double anchor_residual;
    double gain[2]; /* the distance covered for each unit by which the residual fell, in the last two sightings */
    double least[2], first_size; /* of the residuals, all and V's; of the values */
    double peak[2];              /* of the residuals */
    double highest;              /* size of the values, on their way up to the level */
    double estimate;
    double finest; /* the least spread of the values so far, against which progress is measured */
    double rate;   /* as probed */
    bool near;     /* a guess has settled */
    bool mixed;    /* it has left the path of plain steps. Doom sustains itself, so none that appears after that is
                      believed */
    bool ahead;    /* it started from a coarser grid's solution, or from a sprint */
    bool probed;
    bool refuted; /* an exact step has shown up a guess that had settled */
} Attempt;

typedef struct {
    Engine *engine;
    Recursion recursion;
    Yardstick yardstick;
    Haste haste;
    Arena resampled;
    double *iterate, *image, *mark, *anchor;
    double *guess;      /* where each way starts, or NULL */
    double level;       /* of an objective's values, or NaN */
    double discount;    /* what is known of how fast steps shrink, or 0 */
    int64_t wait;       /* how many calm steps come before the first mix */
    bool proved, whole; /* the latter: the menu and `image` are those of one finished search */
    Attempt attempt;
} Recurrence;

static void copy_iterate(const Recurrence *job, double *to, const double *from) {
    pool_copy(job->engine->backend->pool, to, from, (size_t)job->recursion.size * sizeof *to);
}

static double size_of(Measure measure) { return measure.top > -INFINITY ? fabs(measure.top) + measure.spread : 0; }

/* ---- How far the solution is ---- */

static bool sights(const Attempt *attempt) {
    return !attempt->sighted || attempt->way == WAY_HASTENED || attempt->steps >= attempt->sighted + STEPS_A_SIGHTING;
}

static void sight(Recurrence *job) {
    Attempt *attempt = &job->attempt;
    double fall = attempt->anchor_residual - attempt->step.all;
    if (attempt->sighted && sights(attempt) && fall > 20 * job->yardstick.measure.noise && !attempt->step.died) {
        attempt->gain[1] = attempt->gain[0];
        attempt->gain[0] = yardstick_distance(&job->yardstick, job->anchor, job->iterate).all / fall;
    }
}

static double gain_of(const Recurrence *job) {
    double seen = job->proved ? 0 : 2 * fmax(job->attempt.gain[0], job->attempt.gain[1]);
    double rate = fmax(job->discount, job->attempt.rate);
    return rate > 0 || job->proved ? fmax(1 / (1 - rate), seen) : seen > 0 ? fmax(seen, 1) : INFINITY;
}

static double bound_of(const Recurrence *job) {
    const Period *period = &job->engine->period;
    Distance step = job->attempt.step;
    double magnitude = 0;
    for (int64_t state = 0; state < job->recursion.states; state++)
        magnitude = larger(job->image[state] > -INFINITY ? fabs(job->image[state]) : 0, magnitude);
    if (step.low > step.high) /* every state is doomed */
        return 0;
    magnitude += fmax(step.high, -step.low);
    Problem problem = {job->discount, 0, recursion_rounding(&job->recursion, magnitude), period->work.noise,
                       period_leak(period)};
    return bound_about(&problem, step.low, step.high, 0, magnitude);
}

static double tolerance(const Recurrence *job) { return job->yardstick.measure.tol * fmin(job->engine->sharpening, 1); }

/* The most steps that may pass without a gain. */
static double patience(const Recurrence *job) {
    double steps = 100 + (job->discount > 0 ? 5 / (1 - job->discount) : 200);
    return job->attempt.way == WAY_HASTENED ? ROUNDS_WITHOUT_GAIN : job->attempt.way == WAY_PLAIN ? steps : 3 * steps;
}

/* Where rounding keeps the estimate above the tolerance, what is left to gain decides. */
static bool has_settled(const Recurrence *job) {
    const Attempt *attempt = &job->attempt;
    double noise = job->yardstick.measure.noise, residual = attempt->step.all;
    bool resting = (double)attempt->stalled > patience(job) / 5;
    return !attempt->step.died &&
           (attempt->estimate <= tolerance(job) || residual * gain_of(job) <= tolerance(job) / 20 ||
            residual <= noise / 8 || (resting && residual <= 1e3 * noise));
}

/* ---- Whether it is getting anywhere ---- */

static bool has_come_round(Recurrence *job) {
    Attempt *attempt = &job->attempt;
    int64_t since = attempt->steps - attempt->marked;
    if (attempt->marked && attempt->stalled && attempt->step.all > 1e3 * job->yardstick.measure.noise) {
        Distance apart = yardstick_distance(&job->yardstick, job->mark, job->image);
        attempt->cycle = !apart.died && apart.all <= SAME_PLACE * attempt->step.all ? since : 0;
    }
    return attempt->cycle;
}

static void count_stalls(Recurrence *job) {
    Attempt *attempt = &job->attempt;
    double residual[2] = {attempt->step.all, attempt->step.value}, share = attempt->way == WAY_HASTENED ? 0.9 : 0.99;
    attempt->stalled++;
    if (job->yardstick.measure.spread > 0)
        attempt->finest = fmin(attempt->finest, job->yardstick.measure.spread);
    for (int k = 0; k < 2; k++) {
        residual[k] = attempt->step.died ? INFINITY : residual[k] / attempt->finest;
        if (residual[k] < share * attempt->least[k] || attempt->step.died || attempt->steps <= 2)
            attempt->least[k] = residual[k], attempt->stalled = 0;
        /* Steps may start small and grow, as when debt is at first taken to be safe. Gains then count from the top. */
        if (residual[k] > attempt->peak[k] && !attempt->step.died && (double)attempt->steps <= patience(job))
            attempt->least[k] = attempt->peak[k] = residual[k];
    }
}

/* Whether anything but the discount carries a change in the iterate round to itself. */
static bool feeds_back(const Recurrence *job) {
    const Model *model = job->engine->model;
    bool feeds = model->has_objective || job->discount == 0;
    for (int k = 0; k < job->recursion.forecasts->count; k++)
        feeds |= job->recursion.forecasts->forecast[k].valued;
    for (int e = 0; e < model->expectations; e++)
        feeds |= model->expectation[e].decides && model->expectation[e].recurs;
    return feeds && !job->proved;
}

static Fate judge(Recurrence *job) {
    Attempt *attempt = &job->attempt;
    yardstick_set(&job->yardstick, job->image);
    attempt->step = yardstick_distance(&job->yardstick, job->iterate, job->image);
    attempt->calm = attempt->step.died ? 0 : attempt->calm + 1;
    count_stalls(job);
    sight(job);
    attempt->estimate = attempt->step.died       ? INFINITY
                        : job->proved            ? bound_of(job)
                        : attempt->step.all == 0 ? 0
                                                 : attempt->step.all * gain_of(job);
    double size = size_of(job->yardstick.measure);
    if (size < 4 * fabs(job->level) && size > 1.001 * attempt->highest) /* steps may grow all that way */
        attempt->highest = size, attempt->stalled = 0, attempt->least[0] = attempt->least[1] = INFINITY;
    attempt->first_size = attempt->stalled ? attempt->first_size : size;
    bool hoped = attempt->near;
    attempt->near = has_settled(job);
    if (hoped && !attempt->near) /* the gains so far were the guesses' */
        attempt->refuted = true, attempt->least[0] = attempt->least[1] = INFINITY;
    bool last = job->engine->solution.iterations + 1 == job->engine->options.max_iterations;
    if (attempt->step.died && attempt->mixed && !last)
        return FATE_STALLS;
    bool vouched = attempt->way != WAY_HASTENED || attempt->probed || !feeds_back(job);
    if (attempt->near && vouched && !job->recursion.guessed)
        return FATE_SETTLED;
    if (last)
        return FATE_CAPPED;
    if (has_come_round(job))
        return FATE_CYCLES;
    bool stalls = (double)attempt->stalled > patience(job);
    if (size > 1e90 || (attempt->first_size > 0 && size > (stalls ? 4 : 1e12) * attempt->first_size))
        return FATE_GROWS;
    return !stalls ? FATE_OPEN : attempt->step.all < ROUNDING_LEVEL * size ? FATE_ROUNDS : FATE_STALLS;
}

/* ---- The ways ---- */

/* Keeps what later steps are held against. A solve that ends at its first step needs no room for that. */
static Status remember(Recurrence *job) {
    Attempt *attempt = &job->attempt;
    Recursion *recursion = &job->recursion;
    if (!job->mark) {
        NEW(&recursion->arena, job->mark, recursion->size, job->engine->log);
        NEW(&recursion->arena, job->anchor, recursion->size, job->engine->log);
        if (!job->engine->options.textbook)
            TRY(hasten_open(&job->haste, recursion, &job->yardstick));
    }
    if (sights(attempt)) {
        copy_iterate(job, job->anchor, job->iterate);
        attempt->sighted = attempt->steps;
        attempt->anchor_residual = attempt->step.died ? 0 : attempt->step.all;
    }
    if (attempt->steps - attempt->marked >= least(attempt->marked, LONGEST_CYCLE)) {
        copy_iterate(job, job->mark, job->image);
        attempt->marked = attempt->steps;
    }
    return OK;
}

static Status move_on(Recurrence *job) {
    Attempt *attempt = &job->attempt;
    Recursion *recursion = &job->recursion;
    bool steady = !attempt->step.died && attempt->steps > 1;
    bool damps = attempt->way == WAY_DAMPED && steady;
    for (int64_t i = 0; i < recursion->size && damps; i++) {
        double change = job->image[i] - job->iterate[i];
        job->iterate[i] = fabs(change) < 1e-20 * STEEP ? job->iterate[i] + DAMPING * change : job->image[i];
    }
    if (!damps)
        copy_iterate(job, job->iterate, job->image);
    if (attempt->way != WAY_HASTENED)
        return OK;
    if (attempt->calm <= job->wait) {
        attempt->stalled = 0;
        return OK;
    }
    attempt->mixed = true;
    if (!steady || attempt->near)
        return OK;
    bool smooth = recursion->nests.levels || job->engine->model->controls;
    double enough = fmax(tolerance(job) / fmin(gain_of(job), 1e6) / 4, job->yardstick.measure.noise / 8);
    job->whole = false;
    if (!smooth && !feeds_back(job) && job->haste.passed > 0) {
        bool moved = attempt->step.operands > 0;
        return recursion->choosing->evaluate(recursion, job->iterate, moved,
                                             fmax(enough, (moved ? KINKED_GAIN : UNMOVED_GAIN) * attempt->step.value));
    }
    return hasten(&job->haste, job->iterate, fmax(enough, (smooth ? SMOOTH_GAIN : KINKED_GAIN) * attempt->step.value));
}

/* The attempt goes on, since the probe has used the menu, and its rate may ask for more steps. */
static Status probe(Recurrence *job) {
    Attempt *attempt = &job->attempt;
    job->whole = false, attempt->probed = true;
    TRY(hasten_probe(&job->haste, job->image, &attempt->rate));
    attempt->fate = attempt->rate < 1 - 1e-7 ? FATE_OPEN : FATE_STALLS;
    attempt->near &= attempt->fate == FATE_OPEN && has_settled(job);
    return OK;
}

static bool is_finite(const double *x, int64_t count) {
    while (count && isfinite(x[count - 1]))
        count--;
    return !count;
}

/* A coarser grid's solution is already where the iterate lies. */
static Status find_start(Recurrence *job, bool shortcuts) {
    Engine *engine = job->engine;
    Recursion *recursion = &job->recursion;
    Attempt *attempt = &job->attempt;
    attempt->ahead = shortcuts && engine->solution.start;
    if (!attempt->ahead)
        TRY(isnan(job->level) || engine->options.textbook ? recursion_start(recursion, job->iterate)
                                                          : level_start(recursion, job->level, job->iterate));
    if (job->guess)
        copy_iterate(job, job->iterate, job->guess);
    if (shortcuts && recursion->forecasts->simple && job->discount > 0 && engine->options.max_iterations != 1 &&
        (attempt->ahead || is_finite(job->iterate, recursion->size)))
        TRY(recursion->choosing->sprint(recursion, job->iterate, &attempt->near));
    attempt->mixed = attempt->ahead |= attempt->near;
    recursion->at_end &= !attempt->ahead;
    if (!attempt->near)
        yardstick_set(&job->yardstick, job->iterate);
    return OK;
}

static Status try_way(Recurrence *job, Way way, bool shortcuts) {
    Engine *engine = job->engine;
    Attempt *attempt = &job->attempt;
    *attempt = (Attempt){way, .estimate = INFINITY, .finest = 1};
    job->whole = false;
    TRY(find_start(job, shortcuts));
    if (attempt->near && engine->rung) { /* it is only a start */
        attempt->fate = FATE_SETTLED;
        return handover_keep(engine, 0, job->iterate, job->recursion.size, NULL, 0);
    }
    for (;;) {
        bool guesses = attempt->mixed || (engine->model->controls && !engine->options.textbook && attempt->steps > 1 &&
                                          !attempt->step.died);
        job->whole = false;
        TRY(recursion_step(&job->recursion, job->iterate,
                           guesses && !attempt->near && !attempt->refuted ? RIGOUR_GUESS : RIGOUR_EXACT, job->image));
        job->whole = true;
        attempt->steps++;
        attempt->fate = judge(job);
        recursion_count_step(&job->recursion, attempt->estimate);
        if (attempt->fate == FATE_OPEN)
            TRY(remember(job));
        if (way == WAY_HASTENED && attempt->near && !attempt->probed && attempt->fate == FATE_OPEN && feeds_back(job))
            TRY(probe(job));
        if (attempt->fate != FATE_OPEN)
            return OK;
        TRY(monitor_poll(&engine->monitor));
        TRY(move_on(job));
    }
}

/* A mix may leave the range in which the objective has a value, so only a plain step's fault is the model's. Values
 * that have long been running away are the cause of any fault that they run into. */
static Status try_ways(Recurrence *job) {
    Engine *engine = job->engine;
    Attempt *attempt = &job->attempt;
    bool hastens = !engine->options.textbook && !(engine->period.work.modulus >= 1);
    for (bool first = true; hastens; first = false) {
        Status status = try_way(job, WAY_HASTENED, first);
        if (status == BAD_INPUT && (attempt->steps > 1 || attempt->ahead))
            log_forget_errors(engine->log);
        else if (status != OK || attempt->fate >= FATE_ROUNDS || attempt->fate == FATE_SETTLED)
            return status;
        if (attempt->ahead)
            continue;
        hastens = status == OK && attempt->step.died && job->wait < LONGEST_CALM; /* doom may yet stop spreading */
        job->wait = job->wait ? 4 * job->wait : FIRST_CALM;
    }
    Status status = try_way(job, WAY_PLAIN, false);
    if (status == BAD_INPUT && attempt->stalled > 2 * STEPS_A_SIGHTING) {
        log_forget_errors(engine->log);
        attempt->fate = FATE_GROWS;
        return OK;
    }
    if (status != OK || engine->options.textbook || (attempt->fate != FATE_CYCLES && attempt->fate != FATE_STALLS))
        return status;
    Attempt plain = *attempt;
    TRY(try_way(job, WAY_DAMPED, false));
    if (attempt->fate != FATE_SETTLED && attempt->fate < FATE_ROUNDS)
        attempt->fate = plain.fate, attempt->cycle = plain.cycle;
    return OK;
}

static Status explain_failure(const Recurrence *job) {
    const Engine *engine = job->engine;
    const Attempt *attempt = &job->attempt;
    Text why = {0};
    if (attempt->fate == FATE_CAPPED)
        text_printf(&why, "the error is %s %.3g, and tol is %.3g", job->proved ? "at most" : "estimated at",
                    attempt->estimate, engine->solution.tol);
    else if (attempt->fate == FATE_GROWS)
        text_printf(&why, "the values run away, so the model may have no solution. Lower the discount or the growth of "
                          "the payoffs, or give a \"horizon\"");
    else if (attempt->fate == FATE_ROUNDS)
        text_printf(&why,
                    "steps stay at about %.1g, which looks like rounding; write the equation without a difference of "
                    "nearly equal terms, or loosen tol",
                    attempt->step.all);
    else if (attempt->fate == FATE_CYCLES)
        text_printf(&why, "the iteration goes round a cycle of %lld steps", (long long)attempt->cycle);
    else
        text_printf(&why, "the iteration has stopped gaining, with steps of about %.1g", attempt->step.all);
    if (attempt->fate == FATE_CYCLES || attempt->fate == FATE_STALLS)
        text_printf(&why,
                    ", as it may where a choice jumps with a price. It may help to %s \"taste\" shocks, to change "
                    "the grids or the start in \"terminal\", to loosen tol, or to give a \"horizon\"",
                    job->recursion.nests.levels ? "have larger" : "put the choices on grids with");
    log_error(engine->log, "not converged after %lld iteration%s: %s", (long long)engine->solution.iterations,
              engine->solution.iterations == 1 ? "" : "s", log_part(engine->log, &why));
    text_free(&why);
    return UNCONVERGED;
}

/* What is left of a solve that has not settled is short, and must not be cut off. */
static Status conclude(Recurrence *job, bool cancelled) {
    Engine *engine = job->engine;
    Solution *solution = &engine->solution;
    const Attempt *attempt = &job->attempt;
    bool settled = !cancelled && attempt->fate == FATE_SETTLED;
    bool bounded = settled || (!cancelled && attempt->fate == FATE_CAPPED && !job->recursion.guessed);
    solution->unproved = !job->proved;
    solution->error_estimate = bounded ? attempt->estimate : INFINITY;
    solution->error_bound = job->proved ? solution->error_estimate : INFINITY;
    solution->tol = settled ? fmax(job->yardstick.measure.tol, fmin(attempt->estimate, engine->instance.tol))
                            : job->yardstick.measure.tol;
    solution->unresolved = engine->model->controls || !(job->yardstick.measure.spread > 0)
                               ? 0
                               : attempt->step.all * fmin(gain_of(job), 1e6) / size_of(job->yardstick.measure);
    if (job->whole) {
        engine->period.monitor = settled ? &engine->monitor : &(Monitor){0};
        Status kept = recursion_keep(&job->recursion, job->image, 0);
        engine->period.monitor = &engine->monitor;
        TRY(kept);
        recursion_finish(&job->recursion);
    }
    solution->converged = settled;
    return cancelled ? CANCELLED : settled ? OK : explain_failure(job);
}

/* Without a contraction there may be other solutions, and a start could lead to one of those. */
static Status take_guess(Recurrence *job) {
    Engine *engine = job->engine;
    if (engine->guess && !job->proved)
        log_warning(engine->log, "this model may have several solutions, so the result to start from is not used");
    return engine->guess && job->proved ? guess_resample(engine->guess, &engine->instance, &job->resampled, &job->guess)
                                        : OK;
}

static Status solve(Recurrence *job) {
    Engine *engine = job->engine;
    const Model *model = engine->model;
    Recursion *recursion = &job->recursion;
    engine->period.work.modulus = 0;
    TRY(recursion_open(recursion, engine));
    TRY(yardstick_open(&job->yardstick, recursion));
    if (!(job->iterate = engine->solution.start))
        NEW(&recursion->arena, job->iterate, recursion->size, engine->log);
    NEW(&recursion->arena, job->image, recursion->size, engine->log);
    NEW(&engine->solution.arena, engine->solution.history, LONGEST_HISTORY, engine->log);
    TRY(recursion->choosing->age(recursion));
    double modulus = engine->plan->motion.varies ? engine->period.work.modulus
                                                 : instance_value(&engine->instance, model->discount, 0);
    bool contracts = modulus + period_leak(&engine->period) < 1;
    job->discount = contracts ? modulus : 0;
    job->proved = contracts && recursion_is_monotone(model);
    TRY(take_guess(job));
    if (model->free_start && model->forecasts)
        TRY(level_find(recursion, job->iterate, job->image, &job->level));
    Status status = try_ways(job);
    return status == OK || status == CANCELLED ? conclude(job, status == CANCELLED) : status;
}

Status solve_recursive_fixed_point(Engine *engine) {
    Recurrence job = {.engine = engine, .level = NAN};
    Status status = solve(&job);
    recursion_close(&job.recursion);
    arena_free(&job.resampled);
    return status;
}
