/* The limit of ever longer horizons, where some choice's expected discount is 1 or more. No bound holds, so the error
 * is estimated from how fast the steps shrink. They are taken in blocks, since they may swing from one to the next. */
#include "solver/solve/drivers.h"

enum { STEPS_A_BLOCK = 16, BLOCKS_WITHOUT_GAIN = 200 };

typedef struct {
    Engine *engine;
    double step, last_step,
        least_step; /* the largest change in this block, in the one before, and the least of those */
    double gain;    /* the changes to come, in steps; 0 until they have been seen to shrink */
    int stalled;
    bool settled, diverged;
} Horizons;

static void judge_block(Horizons *job, const double *reduced) {
    Solution *solution = &job->engine->solution;
    const Instance *instance = &job->engine->instance;
    double rate = pow(job->step / job->last_step, 1.0 / STEPS_A_BLOCK);
    double noise = STEPS_A_BLOCK * job->engine->period.work.noise * solution->magnitude;
    double top = reduced[REDUCED_TOP], bottom = -reduced[REDUCED_MINUS_BOTTOM];
    bool in_noise = job->step <= noise, shrinks = rate < 1 && job->last_step < INFINITY;
    bool telling = job->gain == 0 || job->last_step - job->step > noise; /* or rounding makes the rate */
    job->gain = shrinks && !in_noise && telling ? 1 / (1 - rate) : job->gain;
    solution->tol = instance->tol * (instance->tol_given || top < bottom ? 1 : fmin(value_scale(bottom, top), 1));
    solution->error_estimate = shrinks || in_noise ? job->step * fmax(job->gain, 1) : INFINITY;
    job->settled = in_noise || solution->error_estimate <= solution->tol;
    job->stalled = job->step < 0.99 * job->least_step ? 0 : job->stalled + 1;
    job->least_step = job->stalled ? job->least_step : job->step;
    job->diverged = job->stalled > BLOCKS_WITHOUT_GAIN;
    job->last_step = job->step;
    job->step = 0;
}

/* Leaves the policy that is best for W. */
static Status take_step(Horizons *job, Routine opening, bool *died) {
    Engine *engine = job->engine;
    Solution *solution = &engine->solution;
    Period *period = &engine->period;
    Script script;
    TRY(period_run(period, routine_join(opening, stages_bellman(&engine->plan->stages)), period->method.exact,
                   &script));
    *died = script.reduced[REDUCED_DIED] > 0;
    solution->magnitude = fmax(script.reduced[REDUCED_MAGNITUDE], 0);
    job->step =
        *died ? INFINITY : fmax(job->step, fmax(script.reduced[REDUCED_HIGH], script.reduced[REDUCED_MINUS_LOW]));
    if (++solution->iterations % STEPS_A_BLOCK == 0)
        judge_block(job, script.reduced);
    job->diverged |= solution->magnitude > reward_limit(period->work.single) / 1e6;
    engine->monitor.progress = (Progress){"value", solution->iterations, solution->error_estimate, NAN, NULL};
    return monitor_poll(&engine->monitor);
}

static Status iterate(Horizons *job) {
    Engine *engine = job->engine;
    const Routine swap = routine_of(DO_SWAP, 0, 0);
    Routine opening = routine_join(routine_of(DO_CLEAR, ARRAY_W, ARRAY_W), routine_of(DO_FORGET, 0, 0));
    engine->period.work.doomed = false;
    for (bool died;; opening = died ? routine_join(stages_doom(&engine->plan->stages), swap) : swap) {
        TRY(take_step(job, opening, &died));
        if (job->settled || job->diverged || engine->solution.iterations == engine->options.max_iterations)
            return OK;
        engine->period.work.doomed |= died;
    }
}

Status solve_unproved(Engine *engine) {
    Solution *solution = &engine->solution;
    Period *period = &engine->period;
    Horizons job = {engine, .last_step = INFINITY, .least_step = INFINITY};
    Script script;
    engine->warm.values = false;
    solution->error_bound = solution->error_estimate = INFINITY;
    solution->unproved = true;
    if (engine->guess) /* there may be other solutions, and a start could lead to one of those */
        log_warning(engine->log, "the expected discount reaches 1, so the result to start from is not used");
    TRY(period_set_grids(period, NULL));
    Status status = iterate(&job);
    if (status != OK && (status != CANCELLED || !solution->iterations))
        return status;

    period->monitor = &(Monitor){0}; /* what is left is short */
    Status ended = period_run(period, routine_summarised(stages_value(&engine->plan->stages)), SEARCH_ALL, &script);
    period->monitor = &engine->monitor;
    TRY(ended);
    double sum = solution_add_summary(solution, &period->work.shape, script.sum);
    solution->value_mean = sum / (double)(engine->instance.count - solution->doomed);
    solution->exists = true;
    solution->converged = job.settled && status == OK;
    if (status == OK && !job.settled)
        return FAIL(engine->log, UNCONVERGED,
                    "not converged after %lld iterations: %sthe expected discount reaches %.6g%s",
                    (long long)solution->iterations, job.diverged ? "the values grow without end, or cycle; " : "",
                    period->work.modulus, job.diverged ? ". Lower it, or give a \"horizon\"" : "");
    return status;
}
