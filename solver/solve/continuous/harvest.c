#include "solver/solve/continuous/harvest.h"

#include "solver/kernel/choose.h"
#include "solver/kernel/optimise.h"
#include "solver/solve/footprint.h"
#include "solver/solve/policy.h"

#include <string.h>

/* The period's workspace gets the first age's arrays, and the stepper's the last's. */
static Status hold_policies(Harvest *harvest) {
    Engine *engine = harvest->engine;
    const Controls *controls = harvest->stepper->controls;
    const int64_t count = engine->instance.count;
    Backend *backend = engine->backend;
    Workspace *first = &engine->period.work, *last = &harvest->stepper->work;
    Cohort cohort = {controls->rank.controls, .states = count, .pitch = engine->solution.periods * count};
    for (int k = 0; k < cohort.controls; k++)
        cohort.of_level[k] = controls->level[k].control;
    TRY(backend->operations->hold(backend, STORE_POLICIES, (size_t)policy_bytes(&engine->instance),
                                  (void **)&cohort.control));
    if (harvest->source)
        TRY(backend->operations->share(backend, harvest->source, (size_t)count * sizeof *harvest->source,
                                       (const void **)&cohort.source));
    last->cohort = first->cohort = cohort;
    last->next = first->next = (int32_t *)(cohort.control + cohort.controls * cohort.pitch);
    last->choice = first->choice = engine->instance.nh > 1 ? first->next + cohort.pitch : NULL;
    workspace_age(last, engine->solution.periods - 1);
    return OK;
}

Status harvest_open(Harvest *harvest, Engine *engine, Stepper *stepper) {
    Solution *solution = &engine->solution;
    *harvest = (Harvest){engine, .stepper = stepper};
    if (stepper->full.states > engine->instance.count)
        TRY(mesh_nearest(&stepper->full.environment, &engine->period.environment, &harvest->arena, &harvest->source));
    solution->error_bound = solution->error_estimate = INFINITY;
    solution->unproved = true;
    solution->euler_mean = solution->euler_max = NAN;
    return solution->held ? hold_policies(harvest) : solution_open(engine);
}

void harvest_close(Harvest *harvest) {
    arena_free(&harvest->arena);
    arena_free(&harvest->response.arena);
    mesh_free(&harvest->midway);
}

/* As most have. It is then 0. */
static bool has_one_option(const Harvest *harvest, const Snapshot *snapshot) {
    return option_count(&harvest->stepper->work) == 1 && all_have_actions(snapshot->option, snapshot->states);
}

/* Most meshes are the grids themselves. */
static bool copy_plainly(const Harvest *harvest, const Snapshot *snapshot, int64_t before) {
    const Stepper *stepper = harvest->stepper;
    const Solution *solution = &harvest->engine->solution;
    const int64_t count = snapshot->states, planes = 1 + stepper->rank.axes;
    if (count != harvest->engine->instance.count || !has_one_option(harvest, snapshot))
        return false;
    memset(solution->next + before, 0, (size_t)count * sizeof *solution->next);
    for (int64_t state = 0; state < count; state++)
        solution->value[before + state] = snapshot->value[state * planes] + solution->offset;
    for (int k = 0; k < stepper->rank.controls; k++) {
        double *restrict control = solution->control[stepper->controls->level[k].control] + before;
        for (int64_t state = 0; state < count; state++) /* adding 0 turns -0 into 0 */
            control[state] = snapshot->control[k * count + state] + 0.0;
    }
    return true;
}

Status harvest_period(Harvest *harvest, const Snapshot *snapshot, int t) {
    Engine *engine = harvest->engine;
    Solution *solution = &engine->solution;
    Stepper *stepper = harvest->stepper;
    harvest->periods++;
    solution->exactness = stepper->exactness;
    solution->exactness.climbed = true;
    if (solution->held) {
        solution->doomed += (int64_t)stepper->script.sum[SUM_DOOMED];
        workspace_age(&stepper->work, t ? -1 : 0);
        return OK;
    }
    int64_t at = t * engine->instance.count, left = copy_plainly(harvest, snapshot, at) ? 0 : engine->instance.count;
    for (int64_t state = 0; state < left; state++, at++) {
        int64_t from = harvest->source ? harvest->source[state] : state;
        bool doomed = snapshot->option[from] < 0;
        solution->next[at] =
            split_option(&stepper->work, snapshot->option[from], solution->choice ? solution->choice + at : NULL);
        solution->value[at] = doomed ? -INFINITY : snapshot->value[from * (1 + stepper->rank.axes)] + solution->offset;
        for (int k = 0; k < stepper->rank.controls; k++)
            solution->control[stepper->controls->level[k].control][at] =
                doomed ? NAN : snapshot->control[k * snapshot->states + from] + 0.0;
    }
    solution->tied = !t && engine_wants_details(engine) && snapshot_is_blurred(snapshot, stepper->rank);
    harvest->sum += solution_add_period(engine, t);
    solution->value_mean = harvest->sum / (double)(harvest->periods * engine->instance.count - solution->doomed);
    return handover_keep(engine, t, snapshot->value, snapshot->states * (1 + stepper->rank.axes), snapshot, 1);
}

typedef struct {
    Policy best, interpolated;
    int32_t *next, *choice;
    double *mean[MAX_CONTROLS], *unit, *other, *gap;
} Midpoints;

/* So many cells in a row, and one corner of each, which is that state of the solution. */
static void add_corner(const Solution *solution, Rank rank, int64_t state, int64_t cell, int32_t cells,
                       Midpoints *job) {
    int32_t *restrict next = job->next + cell;
    for (int32_t i = 0; i < cells; i++)
        next[i] = solution->next[state + i] == next[i] ? next[i] : DOOMED;
    for (int32_t i = 0; i < cells && solution->choice; i++)
        next[i] = solution->choice[state + i] == job->choice[cell + i] ? next[i] : DOOMED;
    for (int k = 0; k < rank.controls; k++) {
        double *restrict mean = job->mean[k] + cell;
        const double *control = solution->control[k] + state, weight = 1.0 / (1 << rank.axes);
        for (int32_t i = 0; i < cells; i++)
            mean[i] += weight * control[i];
    }
}

/* A cell counts only if its corners and its middle all take the same action on the grids. */
static void interpolate(const Harvest *harvest, int t, Midpoints *job) {
    const Engine *engine = harvest->engine;
    const Controls *controls = harvest->stepper->controls;
    const GridShape *shape = &engine->period.work.shape;
    const int32_t *size = harvest->midway.size + STATE, last = shape->states - 1;
    int32_t corners = 1 << controls->rank.axes, offset[1 << MAX_SMOOTH] = {0}, at[MAX_AXES] = {0};
    for (int corner = 0; corner < corners; corner++)
        for (int d = 0; d < controls->rank.axes; d++)
            offset[corner] += corner >> d & 1 ? law_step(shape, controls->axis[d]) : 0;
    const bool plain = has_one_option(harvest, &harvest->response);
    for (int64_t cell = 0; cell < harvest->midway.states && !plain; cell++)
        job->next[cell] = split_option(&harvest->stepper->work, harvest->response.option[cell], &job->choice[cell]);
    for (int64_t cell = 0, z = 0; cell < harvest->midway.states; cell += size[last]) {
        int64_t lowest = z;
        for (int x = 0; x <= last; x++)
            lowest = lowest * shape->size[STATE + x] + at[x];
        for (int corner = 0; corner < corners; corner++)
            add_corner(&engine->solution, controls->rank, t * engine->instance.count + lowest + offset[corner], cell,
                       size[last], job);
        int x = last - 1;
        for (; x >= 0 && ++at[x] == size[x]; x--)
            at[x] = 0;
        z += x < 0;
    }
}

static Status evaluate(Harvest *harvest, int node, const Policy *policy, double *values) {
    return policy_evaluate(&harvest->midway.environment, node, policy, 0, harvest->midway.states, values);
}

static Status find_gaps(Harvest *harvest, Midpoints *job) {
    const Controls *controls = harvest->stepper->controls;
    if (controls->consumption != NO_NODE) {
        TRY(evaluate(harvest, controls->consumption, &job->best, job->unit));
        TRY(evaluate(harvest, controls->consumption, &job->interpolated, job->other));
        for (int64_t i = 0, states = harvest->midway.states; i < states; i++)
            job->gap[i] = fabs(job->other[i] / job->unit[i] - 1);
        return OK;
    }
    for (const Control *level = controls->level; level < controls->level + controls->rank.controls; level++) {
        TRY(evaluate(harvest, level->high, &job->best, job->unit));
        TRY(evaluate(harvest, level->low, &job->best, job->other));
        for (int64_t i = 0; i < harvest->midway.states; i++)
            job->gap[i] = fmax(job->gap[i], fabs(job->mean[level->control][i] - job->best.control[level->control][i]) /
                                                (job->unit[i] - job->other[i]));
    }
    return OK;
}

static Status measure_gaps(Harvest *harvest, int t, Arena *scratch) {
    Solution *solution = &harvest->engine->solution;
    const Controls *controls = harvest->stepper->controls;
    Log *log = harvest->engine->log;
    int64_t states = harvest->midway.states;
    Midpoints job;
    NEW(scratch, job.next, states, log);
    NEW(scratch, job.choice, states, log);
    NEW_ROOM(scratch, job.unit, states, log);
    NEW_ROOM(scratch, job.other, states, log);
    NEW(scratch, job.gap, states, log);
    job.best = job.interpolated = (Policy){job.next, .choice = job.choice};
    for (int k = 0; k < controls->rank.controls; k++) {
        NEW(scratch, job.mean[k], states, log);
        job.interpolated.control[k] = job.mean[k];
        job.best.control[controls->level[k].control] = harvest->response.control + k * states;
    }
    interpolate(harvest, t, &job);
    TRY(find_gaps(harvest, &job));
    double errors = harvest->errors, worst = NAN;
    int64_t counted = 0;
    for (int64_t i = 0; i < states; i++)
        if (job.next[i] >= 0 && isfinite(job.gap[i]))
            errors += job.gap[i], counted++, worst = larger(worst, job.gap[i]);
    harvest->errors = errors, harvest->midpoints += (double)counted;
    solution->euler_max = fmax(solution->euler_max, worst);
    solution->euler_mean = harvest->midpoints > 0 ? harvest->errors / harvest->midpoints : NAN;
    return OK;
}

Status harvest_open_response(Harvest *harvest) {
    if (harvest->response.mesh)
        return OK;
    TRY(mesh_midway(&harvest->midway, &harvest->engine->period));
    return snapshot_room(&harvest->response, &harvest->midway, harvest->stepper->rank);
}

Status harvest_euler_errors(Harvest *harvest, const Snapshot *future, const Snapshot *snapshot, int t) {
    TRY(harvest_open_response(harvest));
    if (!harvest->responded)
        TRY(stepper_step(harvest->stepper, future, snapshot, STEP_RESPONSE, &harvest->response));
    Arena scratch = {0};
    Status status = measure_gaps(harvest, t, &scratch);
    arena_free(&scratch);
    return status;
}
