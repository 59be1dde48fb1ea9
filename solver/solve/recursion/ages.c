/* Backward induction of a recursion. On a path, the next age of any model is that of the next date. */
#include "solver/base/host.h"
#include "solver/solve/drivers.h"
#include "solver/solve/recursion/recursion.h"

#include <float.h>

/* Each period's search is exact, so on grids the only error is rounding. That is bounded if steps are monotone. */
static void add_error(const Recursion *recursion, double magnitude, double *error) {
    Engine *engine = recursion->engine;
    Solution *solution = &engine->solution;
    const Period *period = &engine->period;
    if (solution->unproved) {
        solution->error_estimate = 4 * DBL_EPSILON * engine->instance.horizon * solution->magnitude;
        return;
    }
    *error = period->work.modulus * (1 + period_leak(period)) * *error +
             recursion_rounding(recursion, fmax(period->work.modulus, 1) * fmax(magnitude, solution->magnitude));
    solution->error_bound = fmax(solution->error_bound, *error);
}

static Status induct(Recursion *recursion) {
    Engine *engine = recursion->engine;
    Solution *solution = &engine->solution;
    int periods = solution->periods;
    double start = host_seconds(), *iterate[2], error = 0, terminal = 0;
    for (int k = 0; k < 2; k++)
        NEW(&recursion->arena, iterate[k], recursion->size, engine->log);
    solution->unproved = !recursion_is_monotone(engine->model);
    solution->error_bound = solution->unproved ? INFINITY : 0;
    for (int t = periods - 1; t >= 0; t--) {
        double *today = iterate[t % 2], *tomorrow = iterate[1 - t % 2];
        instance_set_period(&engine->instance, t);
        TRY(recursion->choosing->age(recursion));
        Rigour rigour = RIGOUR_EXACT;
        if (t == engine->instance.horizon - 1)
            TRY(recursion_start(recursion, tomorrow));
        else if (engine->tomorrow)
            TRY(recursion_resume(recursion, t, tomorrow, &rigour));
        for (int64_t state = 0; state < recursion->states && recursion->at_end && !solution->unproved; state++)
            terminal = larger(tomorrow[state] > -INFINITY ? fabs(tomorrow[state]) : 0, terminal);
        TRY(recursion_step(recursion, tomorrow, rigour, today));
        TRY(recursion_keep(recursion, today, t));
        add_error(recursion, terminal, &error);
        engine->monitor.progress =
            (Progress){"period", periods - t, 0, (host_seconds() - start) * t / (periods - t), NULL};
        if (t)
            TRY(monitor_poll(&engine->monitor));
    }
    recursion_finish(recursion);
    solution->converged = true;
    solution->iterations = periods;
    return OK;
}

Status solve_recursive_ages(Engine *engine) {
    Recursion recursion;
    Status status = recursion_open(&recursion, engine);
    if (status == OK)
        status = induct(&recursion);
    recursion_close(&recursion);
    return status;
}
