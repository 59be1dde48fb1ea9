#include "solver/solve/continuous/stepper.h"

#include "solver/kernel/optimise.h"
#include "solver/solve/fault.h"
#include "solver/solve/footprint.h"
#include "solver/solve/index_checks.h"
#include "solver/solve/scan.h"

#include <string.h>

Status snapshot_open(Snapshot *snapshot, Mesh *mesh, Rank rank) {
    Log *log = mesh->environment.log;
    arena_free(&snapshot->arena);
    *snapshot = (Snapshot){.mesh = mesh, .states = mesh->states};
    NEW(&snapshot->arena, snapshot->value, mesh->states * (1 + rank.axes), log);
    NEW(&snapshot->arena, snapshot->place, mesh->states * rank.controls, log);
    NEW(&snapshot->arena, snapshot->control, mesh->states * rank.controls, log);
    NEW(&snapshot->arena, snapshot->option, mesh->states, log);
    for (int64_t state = 0; state < mesh->states; state++)
        snapshot->option[state] = UNSEARCHED;
    return OK;
}

static Status lay_out(Stepper *stepper) {
    Period *period = stepper->period;
    Workspace *work = &stepper->work;
    Smooth *smooth = &work->smooth;
    double planes = 1 + stepper->rank.axes, options = (double)action_count(&work->shape) * piece_count(smooth);
    if ((double)stepper->full.states * planes > INT32_MAX || options > INT32_MAX)
        return FAIL(period->instance->log, BAD_INPUT,
                    "%s: the model has %s %s; with continuous choices, the limit is %s", period->plan->model->source,
                    word_count(options > INT32_MAX ? options : (double)stepper->full.states).s,
                    options > INT32_MAX ? "choices and pieces of their ranges" : "states",
                    word_count(options > INT32_MAX ? INT32_MAX : floor(INT32_MAX / planes)).s);
    SmoothBytes bytes = smooth_bytes((double)stepper->full.states, stepper->rank, period->instance->horizon);
    double *memory;
    TRY(period->backend->operations->hold(period->backend, STORE_VALUES, (size_t)bytes.total, (void **)&memory));
    int64_t pitch = smooth->pitch = (int64_t)bytes.pitch, array = pitch * (int64_t)planes;
    work->w = memory;
    work->w_next = memory += array;
    work->scratch = memory += array;
    smooth->image = memory += array;
    smooth->residual = memory += array * bytes.slots;
    smooth->place = memory += pitch * bytes.slots;
    smooth->control = memory += pitch * stepper->rank.controls;
    smooth->option = (int32_t *)(memory + pitch * stepper->rank.controls);
    return OK;
}

Status stepper_open(Stepper *stepper, Period *period) {
    const Controls *controls = &period->plan->controls;
    *stepper = (Stepper){period, controls, .rank = controls->rank, .residual = INFINITY};
    Workspace *work = &stepper->work;
    *work = (Workspace){
        .shape = period->work.shape, .blas = period->work.blas, .smooth = {.rank = controls->rank, .scale = 1e300}};
    memcpy(work->matrix, period->work.matrix, sizeof work->matrix);
    memcpy(work->smooth.axis, controls->axis, sizeof controls->axis);
    for (int k = 0; k < MAX_CONTROLS; k++)
        work->smooth.pieces[k] = k < controls->rank.controls ? 2 * controls->level[k].stops + 1 : 1;
    TRY(mesh_with_kinks(&stepper->full, period));
    return lay_out(stepper);
}

void stepper_close(Stepper *stepper) {
    mesh_free(&stepper->full);
    arena_free(&stepper->numbers);
}

Status find_obstacles(Period *period, Hump *hump) {
    const Plan *plan = period->plan;
    memcpy(hump, plan->hump, sizeof plan->hump);
    TRY(humps_prove(hump, &plan->controls, &period->environment));
    for (int k = 0; k < plan->controls.rank.controls; k++) {
        int32_t at[VARIABLES];
        bool found = false;
        if (!hump[k].obstacle && hump[k].risk != NO_NODE)
            TRY(scan_for(period, hump[k].risk, at, &found));
        hump[k].obstacle = found ? "a law of motion may pass the bottom of its grid" : hump[k].obstacle;
    }
    return OK;
}

Status stepper_age(Stepper *stepper) {
    Period *period = stepper->period;
    const Plan *plan = period->plan;
    stepper->work.discount = plan->motion.varies ? 1 : instance_value(period->instance, plan->model->discount, 0);
    TRY(period_age_matrices(period, &stepper->work, false));
    if (stepper->bound && !plan->reward_ages)
        return OK;
    stepper->bound = NULL;
    TRY(check_choice_indices(period));
    TRY(check_demands(period));
    return find_obstacles(period, stepper->hump);
}

static Status bind(Stepper *stepper, Mesh *mesh) {
    Backend *backend = stepper->period->backend;
    Workspace *work = &stepper->work;
    memcpy(work->smooth.size, mesh->size + STATE, sizeof work->smooth.size);
    work->smooth.states = mesh->states;
    if (stepper->bound == mesh)
        return OK;
    arena_free(&stepper->numbers);
    TRY(closure_bind(&stepper->closure, &stepper->numbers, &mesh->environment, stepper->period->plan->reward));
    const Program *program = stepper->closure.program;
    double options = (double)action_count(&work->shape) * piece_count(&work->smooth);
    double each =
        40 + (program->draw - program->action) / 4.0 + work->shape.draws * (8 + (program->steps - program->draw) / 4.0);
    work->search.cost = each * (options <= FEW_OPTIONS ? 4 * options : 4);
    TRY(backend->operations->load(backend, program, work));
    stepper->bound = mesh;
    return backend->operations->set(backend, &stepper->closure);
}

/* The knots follow the options, since what is shared stays until the solve ends. */
static Status put_values(Stepper *stepper, const Snapshot *from, double *where) {
    Backend *backend = stepper->period->backend;
    Workspace *work = &stepper->work;
    const Mesh *mesh = from->mesh;
    double *list = (double *)work->smooth.option + work->smooth.pitch / 2;
    for (int d = 0; d < stepper->rank.axes; d++) {
        int x = stepper->controls->axis[d];
        size_t numbers = LIST_ENTRIES + (size_t)mesh->size[STATE + x];
        TRY(backend->operations->put(backend, list, mesh->knots[d], numbers * sizeof *list));
        work->shape.size[STATE + x] = work->shape.full[x] = mesh->size[STATE + x];
        work->smooth.knots[d] = list;
        list += numbers;
    }
    int64_t numbers = mesh->states * (1 + stepper->rank.axes);
    work->shape.nx = (int32_t)(numbers / work->shape.nz);
    return backend->operations->put(backend, where, from->value, (size_t)numbers * sizeof(double));
}

static Status put_policy(Stepper *stepper, const Snapshot *policy) {
    Backend *backend = stepper->period->backend;
    const Smooth *smooth = &stepper->work.smooth;
    size_t states = (size_t)policy->states;
    for (int k = 0; k < stepper->rank.controls; k++)
        TRY(backend->operations->put(backend, smooth->place + k * smooth->pitch, policy->place + k * states,
                                     states * sizeof(double)));
    return backend->operations->put(backend, smooth->option, policy->option, states * sizeof(int32_t));
}

static Status carry_policy(const Snapshot *from, Snapshot *to, Rank rank) {
    Arena scratch = {0};
    int64_t *nearest;
    TRY(mesh_nearest(&from->mesh->environment, &to->mesh->environment, &scratch, &nearest));
    for (int64_t state = 0; state < to->states; state++) {
        to->option[state] = from->option[nearest[state]];
        for (int k = 0; k < rank.controls; k++)
            to->place[k * to->states + state] = from->place[k * from->states + nearest[state]];
    }
    arena_free(&scratch);
    return OK;
}

static Status explain(Stepper *stepper, const Snapshot *at_fault, int64_t state) {
    Instance instance = *stepper->period->instance;
    int32_t at[VARIABLES] = {0}, action = at_fault->option[state] / piece_count(&stepper->work.smooth);
    memcpy(instance.grid, at_fault->mesh->grid, sizeof instance.grid);
    place_variables(at_fault->mesh->size, USES_TODAY, state, at);
    place_variables(instance.size, USES_ACTION, action, at);
    for (int k = 0; k < stepper->rank.controls; k++)
        instance.control[stepper->controls->level[k].control] = at_fault->control[k * at_fault->states + state];
    return explain_choice(stepper->period->plan, &instance, at);
}

static Status fetch(Stepper *stepper, const double *image, Snapshot *to) {
    Backend *backend = stepper->period->backend;
    const Smooth *smooth = &stepper->work.smooth;
    size_t states = (size_t)to->states, bytes = states * sizeof(double);
    double fault = -stepper->script.reduced[REDUCED_MINUS_FAULT];
    TRY(backend->operations->get(backend, to->value, image, bytes * (size_t)(1 + stepper->rank.axes)));
    TRY(backend->operations->get(backend, to->option, smooth->option, states * sizeof(int32_t)));
    for (int k = 0; k < stepper->rank.controls; k++) {
        TRY(backend->operations->get(backend, to->place + k * states, smooth->place + k * smooth->pitch, bytes));
        TRY(backend->operations->get(backend, to->control + k * states, smooth->control + k * smooth->pitch, bytes));
    }
    return fault < INFINITY ? explain(stepper, to, (int64_t)fault) : OK;
}

/* An outer level's needs include those of the levels inside it. */
static void choose_walks(Stepper *stepper, const Snapshot *from, bool checks, bool notes) {
    Smooth *smooth = &stepper->work.smooth;
    double options = (double)action_count(&stepper->work.shape) * piece_count(smooth);
    bool concave = false;
    smooth->unproved = 0;
    smooth->walk_cost = options <= FEW_OPTIONS ? 1 : options;
    for (int k = 0; k < stepper->rank.controls; k++) {
        const Hump *hump = &stepper->hump[k];
        concave =
            !hump->obstacle && (concave || !checks ||
                                mesh_is_concave(from->mesh, stepper->controls, from->value, hump->axes, hump->rising));
        smooth->unproved |= !concave << k;
        double points = 1 / LONGEST_STRIDE;
        for (int d = 0; d < stepper->rank.axes; d++)
            points = fmax(points, hump->axes >> d & 1 ? from->mesh->size[STATE + stepper->controls->axis[d]] : 0);
        smooth->walk_cost *= concave ? 1 : points / 2;
    }
    if (notes)
        *(smooth->unproved ? &stepper->exactness.walked : &stepper->exactness.concave) = true;
}

static Routine bellman_routine(void) {
    return routine_join(routine_of(DO_EXPECT, ARRAY_VALUE, ARRAY_W), routine_of(DO_MAXIMISE, ARRAY_W, 0));
}

Status stepper_step(Stepper *stepper, const Snapshot *from, const Snapshot *start, Thoroughness how, Snapshot *to) {
    Workspace *work = &stepper->work;
    TRY(bind(stepper, to->mesh));
    TRY(put_values(stepper, from, workspace_array(work, ARRAY_VALUE)));
    if (start->mesh != to->mesh)
        TRY(carry_policy(start, to, stepper->rank));
    TRY(put_policy(stepper, start->mesh == to->mesh ? start : to));
    choose_walks(stepper, from, how >= STEP_GLOBAL, how == STEP_FINAL);
    work->search.method = how >= STEP_GLOBAL ? SEARCH_GLOBAL : SEARCH_NEAR;
    work->smooth.leeway = how == STEP_NEAR || how == STEP_FINAL ? 0 : stepper->residual;
    work->smooth.compares = from->mesh == to->mesh;
    work->smooth.slot = 0;
    stepper->script = (Script){0};
    script_add(&stepper->script, bellman_routine(), 1);
    TRY(script_run(&stepper->script, work, stepper->period->backend, stepper->period->monitor));
    return fetch(stepper, work->smooth.image, to);
}

Status stepper_iterate(Stepper *stepper, Snapshot *snapshot, Mixing rule) {
    Workspace *work = &stepper->work;
    Smooth *smooth = &work->smooth;
    TRY(bind(stepper, snapshot->mesh));
    smooth->leeway = stepper->residual, smooth->compares = true;
    smooth->slot = smooth->terms = 1;
    TRY(put_values(stepper, snapshot, image_before(smooth, 1)));
    TRY(put_policy(stepper, snapshot));
    work->search.method = SEARCH_NEAR;
    stepper->script = (Script){.rule = RULE_MIXING, .mixing = rule};
    Routine step = routine_join(routine_of(DO_MIX, 0, ARRAY_VALUE), bellman_routine());
    script_add(&stepper->script, routine_join(step, routine_of(DO_COMPARE, 0, 0)), 1);
    Status status = script_run(&stepper->script, work, stepper->period->backend, stepper->period->monitor);
    if (status == OK || (status == CANCELLED && stepper->script.mixing.steps))
        TRY(fetch(stepper, image_before(smooth, 1), snapshot));
    return status;
}
