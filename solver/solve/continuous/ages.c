/* Backward induction with controls. */
#include "solver/base/host.h"
#include "solver/expr/lattice.h"
#include "solver/kernel/optimise.h"
#include "solver/solve/continuous/harvest.h"
#include "solver/solve/drivers.h"
#include "solver/solve/fault.h"
#include "solver/solve/index_checks.h"

#include <string.h>

typedef struct {
    Engine *engine;
    Stepper stepper;
    Harvest harvest;
    Snapshot snapshot[2];
} Life;

static Status explain_terminal_at(Life *life, int64_t state) {
    Instance instance = life->engine->instance;
    memcpy(instance.grid, life->stepper.full.grid, sizeof instance.grid);
    memcpy(instance.size, life->stepper.full.size, sizeof instance.size);
    GridShape shape = shape_of(&instance);
    return explain_terminal(&instance, &shape, state);
}

/* The value is taken to fall to -inf at the first point that has it. Those beyond say how far that is: see jet.h. */
static void locate_doom(const Mesh *mesh, const GridShape *shape, int axis, double *value) {
    const double *knot = mesh->knots[0] + LIST_ENTRIES;
    int32_t n = mesh->size[STATE + axis], step = axis_step(shape, axis);
    for (int64_t line = 0; line < mesh->states / n; line++)
        for (int way = -1; way <= 1; way += 2) {
            double edge = NAN;
            for (int32_t k = 1, i = way > 0 ? 1 : n - 2; k < n; k++, i += way) {
                double *at = value + 2 * (line_start(line, n, step) + (int64_t)i * step),
                       stored = -DOOM_SLOPE * fabs(knot[i] - edge);
                if (!is_penalty(at[-2LL * way * step]))
                    edge = knot[i];
                else if (is_penalty(*at) && !isnan(edge) && (!is_well_doomed(*at) || stored > *at))
                    at[0] = stored, at[1] = -way * DOOM_SLOPE;
            }
        }
}

/* The other snapshot is not yet in use, so each plane passes through it. */
static Status find_terminal(Life *life, Snapshot *terminal, double *plane) {
    Mesh *mesh = &life->stepper.full;
    int planes = 1 + life->stepper.rank.axes;
    TRY(check_terminal_indices(&life->engine->period));
    for (int p = 0; p < planes; p++) {
        TRY(lattice_tabulate(&mesh->environment, life->engine->plan->terminal[p], USES_TODAY, COMPILE_EXACT, plane));
        for (int64_t state = 0; state < mesh->states; state++) {
            double *at = terminal->value + state * planes, x = plane[state];
            if (!p && !(x < INFINITY))
                return explain_terminal_at(life, state);
            at[p] = !p ? (is_penalty(x) ? BARELY_DOOMED : x) : is_penalty(*at) ? 0 : stored_slope(x);
        }
    }
    if (planes == 2)
        locate_doom(mesh, &life->stepper.work.shape, life->stepper.controls->axis[0], terminal->value);
    return OK;
}

static Status induct(Life *life) {
    Engine *engine = life->engine;
    int periods = engine->instance.horizon;
    double start = host_seconds();
    for (int t = periods - 1; t >= 0; t--) {
        Snapshot *today = &life->snapshot[t % 2], *tomorrow = &life->snapshot[1 - t % 2];
        instance_set_period(&engine->instance, t);
        TRY(stepper_age(&life->stepper));
        if (t == periods - 1)
            TRY(find_terminal(life, tomorrow, today->value));
        TRY(stepper_step(&life->stepper, tomorrow, tomorrow, STEP_FINAL, today));
        harvest_period(&life->harvest, today, t);
        if (engine_wants_details(engine))
            TRY(harvest_euler_errors(&life->harvest, tomorrow, today, t));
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
    TRY(harvest_open(&life->harvest, engine, &life->stepper));
    for (int k = 0; k < 2; k++)
        TRY(snapshot_open(&life->snapshot[k], &life->stepper.full, life->stepper.rank));
    Status status = induct(life);
    solution->exists = status == OK || status == CANCELLED;
    solution->converged = status == OK;
    solution->iterations = life->harvest.periods;
    double noise = snapshot_measure(&life->snapshot[0], life->stepper.rank, &engine->instance).noise;
    solution->error_estimate = status == OK ? engine->instance.horizon * noise / 16 : INFINITY;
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
