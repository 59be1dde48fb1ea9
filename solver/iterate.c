/* Modified policy iteration up a ladder of grids. Steps guess cheaply; the one that gives the bound is exact. */
#include "solver/iterate.h"

#include "solver/base/host.h"
#include "solver/rule.h"
#include "solver/stage.h"

enum { COARSEST = 64, REFINEMENT = 4, MOST_RUNGS = 64, MOST_VERIFICATIONS = 8, PATIENCE = 12, DESPAIR = 2000 };
/* By how much the residual is cut: on the coarsest rung, on each later coarse one, and by the sweeps of one step. */
static const double FIRST_RUNG_GAIN = 500, RUNG_GAIN = 25, MOST_SWEEP_GAIN = 4, LEAST_SWEEP_GAIN = 2.5;
static const double EXACT_STEP_GAIN = 10; /* that much more, where each step pays for an exact search */

typedef struct {
    Engine *engine;
    bool final, first_rung, has_policy;
    bool guessing, verifiable;
    Search search; /* the one that gave the present policy */
    bool died;     /* in this step: so the set of doomed states is not yet known, and nothing is bounded */
    Verdict verdict;
    double magnitude;
    double start, first_quiet; /* of this rung */
    double enough;             /* where a coarse rung may stop */
    double prove_at;           /* a guess this good is worth an exact search */
    double best_quiet, last_quiet;
    int64_t steps, stalled, refuted;
} Iteration;

static void judge(Iteration *it) {
    Engine *engine = it->engine;
    const double *tally = engine->tally.of;
    it->magnitude = fmax(tally[TALLY_MAGNITUDE], 0);
    Problem problem = {engine->job.values.discount, engine->instance.tol,
                       stage_rounding(engine, it->search, it->magnitude), engine->job.values.noise,
                       engine->stage.row_error};
    it->died = tally[TALLY_DIED] > 0;
    it->verdict = it->died ? (Verdict){.bound = INFINITY, .quiet = INFINITY} : rule_judge(&problem, tally);
}

static Status search_exactly(Iteration *it, int before) {
    it->search = it->engine->stage.exact;
    return stage_search(it->engine, it->search, 0, before, DO_MEASURE);
}

static Status climb(Iteration *it, int before) {
    Engine *engine = it->engine;
    it->search = SEARCH_CLIMB;
    TRY(stage_search(engine, SEARCH_CLIMB, 0, before, DO_MEASURE));
    double lost = engine->tally.of[TALLY_LOST], share = lost / (double)level_count(&engine->job.level);
    if (lost == 0)
        return OK;
    if (share * stage_search_work(engine, SEARCH_ALL) > stage_search_work(engine, engine->stage.exact) / 2)
        return search_exactly(it, 0);
    TRY(stage_search(engine, SEARCH_LOST, lost, 0, DO_MEASURE));
    engine->tally.of[TALLY_FLAT] = 1; /* not known of the states that were lost */
    return OK;
}

/* Makes a guessed step exact. Verifying chains comparisons from state to state, so it is trusted only where the
 * objective's curvature stands clear of rounding. */
static Status prove(Iteration *it) {
    Engine *engine = it->engine;
    Tally guessed = engine->tally;
    for (int pass = 0; it->verifiable && guessed.of[TALLY_FLAT] <= 0 && pass < MOST_VERIFICATIONS; pass++) {
        TRY(stage_search(engine, SEARCH_VERIFY, 0, 0, 0));
        if (engine->tally.of[TALLY_CHANGED] > 0)
            continue;
        it->search = SEARCH_VERIFY;
        engine->tally = guessed;
        return pass ? stage_run(engine, DO_MEASURE) : OK;
    }
    return search_exactly(it, 0);
}

/* The residual may rise for as long as good news takes to travel across the states, so only one that is mere noise
 * is given up on soon. Floats always end in noise; doubles rarely do, and can be given longer. */
static bool is_stuck(const Iteration *it) {
    const Engine *engine = it->engine;
    double periods = 1 / (1 - engine->job.values.discount), patience = engine->job.single ? PATIENCE : 10 * PATIENCE;
    return (double)it->stalled >
           (it->verdict.in_noise ? patience + (engine->options.textbook ? 2 * periods : 0) : DESPAIR + 20 * periods);
}

static bool is_finished(const Iteration *it) {
    return it->verdict.done || is_stuck(it) || (!it->final && it->verdict.quiet <= it->enough);
}

/* The first residual on a rung is mostly the last rung's discretisation error, which tells the size of its own. */
static void track(Iteration *it) {
    double quiet = it->verdict.quiet;
    if (it->died)
        return;
    if (isnan(it->first_quiet)) {
        it->first_quiet = quiet;
        it->enough =
            it->final ? 0 : fmax(quiet / (it->first_rung ? FIRST_RUNG_GAIN : RUNG_GAIN), it->engine->instance.tol / 2);
    }
    if (!it->final && it->engine->job.single) /* floats resolve nothing finer */
        it->enough = fmax(it->enough, it->verdict.floor);
    it->stalled = quiet < it->best_quiet ? 0 : it->stalled + 1;
    it->best_quiet = fmin(it->best_quiet, quiet);
}

static Status step(Iteration *it, int before, bool last) {
    bool guess = it->guessing && it->has_policy;
    TRY(guess ? climb(it, before) : search_exactly(it, before));
    it->has_policy = true;
    judge(it);
    track(it);
    /* A coarse rung needs no proof, but a state stuck on a lesser peak would leave a dent in every finer one. */
    bool wants_proof = last || ((is_finished(it) || it->verdict.quiet <= it->prove_at) && (it->final || it->steps > 1));
    if (it->search != SEARCH_CLIMB || !wants_proof || it->died)
        return OK;
    double hoped = it->verdict.quiet;
    TRY(prove(it));
    judge(it);
    bool stuck = is_stuck(it);
    if (it->verdict.quiet > 2 * hoped && (!is_finished(it) || (stuck && it->final && !it->verdict.done))) {
        it->prove_at = it->verdict.quiet / 1000;
        it->best_quiet = INFINITY; /* it was the guesses that stalled, not the iteration */
        it->stalled = 0;
        it->refuted += it->verifiable || it->verdict.at_floor || stuck;
        it->guessing = it->refuted < (it->verifiable ? 2 : PATIENCE);
    }
    return OK;
}

/* Moves W on, and returns the operators that should precede the next search. */
static Status advance(Iteration *it, int *before) {
    Engine *engine = it->engine;
    Values *values = &engine->job.values;
    *before = 0;
    if (it->died) {
        TRY(stage_run(engine, DO_DOOM));
        values->doomed = true;
    } else if (!engine->options.textbook) {
        double gap = 1 - values->discount, span = quiet_span(engine->tally.of);
        double work = (double)level_count(&engine->job.level) * (1 + engine->job.level.nz / 16.0);
        double ratio = it->verdict.quiet / it->last_quiet;
        /* If the last step gained little, the policy is still moving, and its value is not worth knowing well. */
        double forcing = fmin(fmax(ratio * ratio, 1 / MOST_SWEEP_GAIN), 1 / LEAST_SWEEP_GAIN);
        forcing /= it->guessing ? 1 : EXACT_STEP_GAIN;
        it->last_quiet = it->verdict.quiet;
        values->goal = fmax(span * forcing, fmax(it->verdict.span_goal, 2 * gap * it->enough) / 1.5);
        values->sweeps =
            (int32_t)fmax(SWEEPS_A_CHECK, fmin(fmin(4 / gap + 16, 4096), engine->backend->sweep_limit / work));
        *before = span > values->goal ? DO_SWEEP : 0;
    }
    stage_swap(engine);
    values->shift = it->verdict.recentre * values->discount;
    *before |= values->shift != 0 ? DO_SHIFT : 0;
    return OK;
}

static void record(Iteration *it) {
    Engine *engine = it->engine;
    Solution *solution = &engine->solution;
    int64_t states = level_count(&engine->job.level);
    if (solution->milestones == LONGEST_HISTORY)
        solution->milestones--;
    solution->history[solution->milestones++] = (Milestone){it->verdict.bound, states};
    double target = fmax(it->enough, engine->instance.tol), ahead = (double)engine->instance.count / (double)states - 1;
    double share = log(it->first_quiet / it->verdict.quiet) / log(it->first_quiet / target);
    double rung = (host_seconds() - it->start) / fmin(share, 1);
    engine->progress =
        (Progress){"value", it->steps, it->verdict.bound, share > 0 ? rung * (fmax(1 - share, 0) + ahead) : NAN, NULL};
}

static Status solve_rung(Iteration *it, int before) {
    Engine *engine = it->engine;
    it->guessing = search_is_guessed(&engine->instance, &engine->options);
    it->start = host_seconds();
    it->first_quiet = NAN;
    it->best_quiet = it->last_quiet = INFINITY;
    it->enough = it->prove_at = 0;
    it->stalled = it->refuted = 0;
    for (it->steps = 1;; it->steps++) {
        bool last = it->final && it->steps == engine->options.max_iterations;
        TRY(step(it, before, last));
        record(it);
        if (last || (is_finished(it) && !(it->final && it->search == SEARCH_CLIMB)))
            return OK;
        TRY(engine_poll(engine));
        TRY(advance(it, &before));
    }
}

/* From the full grids down: each rung thins the axis that is then longest. Returns how many rungs lie below the top. */
static int plan_ladder(const Level *level, int32_t *stride, int *axes) {
    for (int rungs = 0;; rungs++) {
        int longest = 0;
        for (int x = 1; x < level->states; x++)
            longest = level->full[x] / stride[x] > level->full[longest] / stride[longest] ? x : longest;
        if (level->full[longest] / stride[longest] < COARSEST * REFINEMENT || rungs == MOST_RUNGS)
            return rungs;
        stride[axes[rungs] = longest] *= REFINEMENT;
    }
}

/* Also run, to no finer grid, on a warm start: -inf sustains itself, so it is never inherited. */
static Status refine(Iteration *it, int32_t *stride, int axis, int factor) {
    Engine *engine = it->engine;
    Values *values = &engine->job.values;
    values->refined_axis = axis;
    values->coarse_size = engine->job.level.size[STATE + axis];
    values->coarse_stride = stride[axis];
    values->floor = -it->magnitude;
    stride[axis] /= factor;
    TRY(stage_set_level(engine, stride));
    TRY(stage_run(engine, DO_REFINE));
    values->doomed = false;
    stage_swap(engine);
    it->has_policy = true;
    return OK;
}

static Status start_from_guess(Engine *engine) {
    Arena scratch = {0};
    double *values;
    Status status = guess_resample(engine->guess, &engine->instance, &scratch, &values);
    if (status == OK)
        status = stage_put_values(engine, values);
    arena_free(&scratch);
    TRY(status);
    TRY(stage_run(engine, DO_MEASURE));
    stage_swap(engine);
    return OK;
}

/* Brings an interrupted iterate to the full grid, with a bound if one more exact step is quick. */
static Status wind_up(Iteration *it, int32_t *stride, const int *axes, int rungs) {
    Engine *engine = it->engine;
    Monitor monitor = engine->monitor;
    engine->monitor = (Monitor){0};
    Status status = OK;
    for (int rung = rungs; rung > 0 && status == OK; rung--)
        status = refine(it, stride, axes[rung - 1], REFINEMENT);
    it->verdict = (Verdict){.bound = INFINITY};
    if (status == OK && stage_search_work(engine, engine->stage.exact) < engine->backend->pace / 4) {
        status = search_exactly(it, 0);
        judge(it);
    } else if (status == OK && rungs) {
        status = stage_search(engine, SEARCH_CLIMB, 0, 0, 0);
    }
    engine->monitor = monitor;
    return status == OK ? CANCELLED : status;
}

static Status climb_ladder(Iteration *it) {
    Engine *engine = it->engine;
    int32_t stride[MAX_AXES] = {1, 1, 1, 1, 1, 1, 1, 1};
    int axes[MOST_RUNGS] = {0}, rungs = 0, before = 0;
    bool warm = engine->warm && !engine->guess && !engine->options.textbook;
    engine->warm = false;
    if (!warm && !engine->guess && !engine->options.textbook)
        rungs = plan_ladder(&engine->job.level, stride, axes);
    TRY(warm ? refine(it, stride, 0, 1) : stage_set_level(engine, stride));
    if (engine->guess)
        TRY(start_from_guess(engine));
    if (!warm) {
        engine->job.values.shift = 0;
        engine->job.values.doomed = false;
        before = DO_FORGET | (engine->guess ? 0 : DO_SHIFT);
    }
    for (it->first_rung = true;; it->first_rung = false, before = 0) {
        it->final = !rungs;
        Status status = solve_rung(it, before);
        if (status != OK || it->final)
            return status == CANCELLED ? wind_up(it, stride, axes, rungs) : status;
        if (!it->died) /* spare is one step further on */
            stage_swap(engine);
        TRY(refine(it, stride, axes[--rungs], REFINEMENT));
    }
}

Status solve_infinite(Engine *engine) {
    Solution *solution = &engine->solution;
    const Model *model = engine->model;
    NEW(&solution->arena, solution->history, LONGEST_HISTORY, engine->log);
    TRY(stage_prepare(engine));
    engine->job.values.discount = instance_value(&engine->instance, model->discount, 0);
    Iteration it = {.engine = engine, .magnitude = -engine->job.values.floor};
    it.verifiable = engine->stage.exact == SEARCH_DIVIDE && model->states == 1 && !model->choices;
    Status status = climb_ladder(&it);
    if (status != OK && status != CANCELLED)
        return status;
    double sum;
    TRY(stage_check_magnitude(engine, it.magnitude));
    TRY(stage_finish(engine, &sum));
    engine->job.values.floor = -it.magnitude;
    engine->warm = solution->exists = true;
    solution->iterations = it.final ? it.steps : 0;
    solution->error_bound = it.verdict.bound;
    solution->shift = it.verdict.shift;
    solution->value_mean = sum / (double)(engine->instance.count - solution->doomed) + solution->shift;
    solution->converged = status == OK && (it.verdict.done || (it.verdict.in_noise && is_stuck(&it)));
    if (status == OK && !solution->converged)
        return FAIL(engine->log, UNCONVERGED,
                    "not converged after %lld iteration%s: the error bound is %.3g, and tol is %.3g",
                    (long long)it.steps, it.steps == 1 ? "" : "s", solution->error_bound, engine->instance.tol);
    return status;
}
