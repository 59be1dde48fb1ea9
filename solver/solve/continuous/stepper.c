#include "solver/solve/continuous/stepper.h"

#include "solver/kernel/optimise.h"
#include "solver/solve/continuous/envelope.h"
#include "solver/solve/fault.h"
#include "solver/solve/footprint.h"
#include "solver/solve/index_checks.h"
#include "solver/solve/scan.h"

#include <string.h>

/* So many tries take a GPU less time than the host needs for endogenous grids. */
static const double BRIEF_SCAN = 1e5;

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
    smooth->place = memory += array;
    smooth->control = memory += pitch * stepper->rank.controls;
    smooth->option = (int32_t *)(memory += pitch * stepper->rank.controls);
    /* Only mixing touches more than the first slot of these, so their other pages are often never faulted in. */
    smooth->residual = memory += (int64_t)bytes.options;
    smooth->image = memory + pitch * bytes.slots;
    return OK;
}

Status stepper_open(Stepper *stepper, Period *period) {
    const Controls *controls = &period->plan->controls;
    *stepper = (Stepper){period, controls, .rank = controls->rank, .residual = INFINITY};
    Workspace *work = &stepper->work;
    *work = (Workspace){.shape = period->work.shape,
                        .blas = period->work.blas,
                        .smooth = {.rank = controls->rank, .locates = period->instance->horizon > 0, .scale = 1e300}};
    memcpy(work->matrix, period->work.matrix, sizeof work->matrix);
    memcpy(work->smooth.axis, controls->axis, sizeof controls->axis);
    for (int k = 0; k < MAX_CONTROLS; k++)
        work->smooth.pieces[k] = k < controls->rank.controls ? 2 * controls->level[k].stops + 1 : 1;
    TRY(mesh_with_kinks(&stepper->full, period));
    work->smooth.kinked = stepper->full.states > period->instance->count;
    work->smooth.walled = controls->walled;
    TRY(lay_out(stepper));
    return substages_open(&stepper->substages, period, work);
}

void stepper_close(Stepper *stepper) {
    mesh_free(&stepper->full);
    arena_free(&stepper->numbers);
    arena_free(&stepper->substages.arena);
}

Status find_obstacles(Period *period, Hump *hump) {
    const Plan *plan = period->plan;
    memcpy(hump, plan->hump, sizeof plan->hump);
    TRY(humps_prove(hump, &plan->controls, &plan->forecasts, &period->environment));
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
    TRY(period_age_matrices(period, period->backend, &stepper->work, false));
    if (stepper->bound && !plan->reward_ages)
        return OK;
    TRY(check_choice_indices(period));
    TRY(check_demands(period));
    TRY(substages_age(&stepper->substages));
    if (stepper->held && closure_age(&stepper->closure, &stepper->bound->environment))
        TRY(period->backend->operations->set(period->backend, &stepper->closure));
    else
        stepper->bound = NULL;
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
    const Plan *plan = stepper->period->plan;
    TRY(closure_bind(&stepper->closure, &stepper->numbers, &mesh->environment,
                     stepper->substages.cuts ? objective_goal(&plan->cuts.objective) : plan->reward));
    const Program *program = stepper->closure.program;
    double each = 0;
    for (int k = 0; k < program->sections; k++)
        each = fmax(each,
                    section_cost(program, k,
                                 environment_points(&mesh->environment, (Uses)program->section[k].ahead << TOMORROW)));
    work->search.cost = 4 * each * (option_count(work) <= FEW_OPTIONS ? option_count(work) : 1);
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
    TRY(substages_lay(&stepper->substages, mesh, stepper->closure.program, work));
    return backend->operations->put(backend, where, from->value, (size_t)numbers * sizeof(double));
}

/* The image of the last step becomes V, and its policy is the start. */
static void take_up_image(Workspace *work) {
    double *value = work->smooth.image;
    work->smooth.image = work->w_next, work->w_next = value;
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

Status stepper_put(Stepper *stepper, const Snapshot *snapshot) {
    Backend *backend = stepper->period->backend;
    TRY(backend->operations->put(backend, workspace_array(&stepper->work, ARRAY_VALUE), snapshot->value,
                                 (size_t)(snapshot->states * (1 + stepper->rank.axes)) * sizeof(double)));
    return put_policy(stepper, snapshot);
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

/* Fetches those listed, which have room after them, and the controls from level `first` on. */
static Status fetch_controls(Stepper *stepper, int first, Snapshot *to, Copy *copy, int copies) {
    Backend *backend = stepper->period->backend;
    const Smooth *smooth = &stepper->work.smooth;
    size_t states = (size_t)to->states, bytes = states * sizeof(double);
    for (int k = first; k < stepper->rank.controls; k++) {
        copy[copies++] = (Copy){to->place + k * states, smooth->place + k * smooth->pitch, bytes};
        copy[copies++] = (Copy){to->control + k * states, smooth->control + k * smooth->pitch, bytes};
    }
    return backend->operations->get(backend, copy, copies);
}

static Status fetch(Stepper *stepper, const double *image, Snapshot *to) {
    size_t states = (size_t)to->states, planes = 1 + (size_t)stepper->rank.axes;
    double fault = -stepper->script.reduced[REDUCED_MINUS_FAULT];
    Copy copy[2 + 2 * MAX_CONTROLS] = {{to->value, image, states * planes * sizeof(double)},
                                       {to->option, stepper->work.smooth.option, states * sizeof(int32_t)}};
    TRY(fetch_controls(stepper, 0, to, copy, 2));
    return fault < INFINITY ? explain(stepper, to, (int64_t)fault) : OK;
}

/* An outer level's needs include those of the levels inside it. */
static void choose_walks(Stepper *stepper, const Snapshot *from, bool checks) {
    Smooth *smooth = &stepper->work.smooth;
    double options = option_count(&stepper->work);
    bool concave = false;
    smooth->unproved = 0;
    smooth->walk_cost = options <= FEW_OPTIONS ? 1 : options;
    for (int k = 0; k < stepper->rank.controls; k++) {
        const Hump *hump = &stepper->hump[k];
        concave = !hump->obstacle &&
                  (concave || !checks ||
                   mesh_is_concave(from->mesh, stepper->controls, stepper->value ? stepper->value : from->value,
                                   hump->axes, hump->rising, stepper->slack));
        smooth->unproved |= !concave << k;
        double points = 1 / LONGEST_STRIDE;
        for (int d = 0; d < stepper->rank.axes; d++)
            points = fmax(points, hump->axes >> d & 1 ? from->mesh->size[STATE + stepper->controls->axis[d]] : 0);
        smooth->walk_cost *= concave ? 1 : points / 2;
    }
}

/* Whether a step leaves V and the policy on the back end. With cuts the host has a part in each. */
static bool stays(const Stepper *stepper) { return stepper->work.cohort.states && !stepper->substages.cuts; }

/* Of a V that has stayed, the host looks only at one that its harvest has not shown to be concave. */
static Status review(Stepper *stepper, const Snapshot *from, bool *shown) {
    const double *sum = stepper->script.sum;
    *shown = true;
    for (const Hump *hump = stepper->hump; hump < stepper->hump + stepper->rank.controls; hump++)
        *shown &= hump->obstacle || (sum[SUM_BENT] == 0 && (sum[SUM_FALLING] == 0 || !hump->rising));
    return *shown ? OK
                  : backend_get(stepper->period->backend, from->value, workspace_array(&stepper->work, ARRAY_VALUE),
                                (size_t)(from->states * (1 + stepper->rank.axes)) * sizeof(double));
}

static Status run(Stepper *stepper, Routine routine) {
    if (!routine.count)
        return OK;
    stepper->script = (Script){0};
    script_add(&stepper->script, routine, 1);
    TRY(script_run(&stepper->script, &stepper->work, stepper->period->backend, stepper->period->monitor));
    for (int entry = 0; entry < REDUCTIONS; entry++)
        stepper->reduced[entry] = reduction_join(entry, stepper->reduced[entry], stepper->script.reduced[entry]);
    return OK;
}

Status stepper_expect(Stepper *stepper, double *values, double *mean) {
    Workspace *work = &stepper->work;
    TRY(bind(stepper, &stepper->full));
    TRY(put_values(stepper, &(Snapshot){.mesh = &stepper->full, .value = values}, workspace_array(work, ARRAY_VALUE)));
    Workspace own = *work;
    work->w = mean, work->discount = 1;
    Status status = run(stepper, routine_of(DO_EXPECT, ARRAY_VALUE, ARRAY_W));
    work->w = own.w, work->discount = own.discount;
    return status;
}

static Routine looking_ahead(const Stepper *stepper) {
    Routine expect =
        routine_join(routine_of(DO_EXPECT, ARRAY_VALUE, ARRAY_W), routine_of(DO_DOOM, ARRAY_VALUE, ARRAY_W));
    return routine_join(expect, substages_backward(&stepper->substages));
}

/* The general search does what the cuts cannot, and explains any fault. */
static bool keeps_cuts(Stepper *stepper, bool sound) {
    if (!sound)
        stepper->substages.cuts = 0, stepper->bound = NULL;
    return sound;
}

static Status check_cuts(Stepper *stepper, bool *sound) {
    *sound = !stepper->substages.cuts || stepper->script.reduced[REDUCED_MINUS_FAULT] == -INFINITY;
    return stepper->substages.cuts && *sound ? substages_fetch(&stepper->substages, &stepper->work, sound) : OK;
}

const char *envelope_obstacle(const Period *period, const Hump *hump) {
    return period->options->exhaustive         ? "the search is to be exhaustive"
           : period->plan->endogenous.obstacle ? period->plan->endogenous.obstacle
           : hump->bent                        ? "the reward is not shown to be concave in it"
                                               : NULL;
}

/* Starts each state's search at its best peak, so that it need not scan. */
static Status start_on_envelope(Stepper *stepper, Mesh *mesh, Arena *scratch, bool *done) {
    Backend *backend = stepper->period->backend;
    Workspace *work = &stepper->work;
    size_t states = (size_t)mesh->states;
    double *w = stepper->substages.values, *place;
    int32_t *option;
    NEW(scratch, place, mesh->states, backend->log);
    NEW(scratch, option, mesh->states, backend->log);
    if (!stepper->substages.cuts) {
        NEW(scratch, w, 2 * mesh->states, backend->log);
        TRY(backend_get(backend, w, work->w, 2 * states * sizeof *w));
    }
    const double *knots = stepper->substages.cuts ? stepper->substages.knots : mesh->knots[0];
    TRY(envelope_find(stepper->period, mesh, &work->shape, work->smooth.only, knots, w, place, option, done));
    if (!*done)
        return OK;
    work->search.method = SEARCH_NEAR;
    TRY(backend->operations->put(backend, work->smooth.place, place, states * sizeof *place));
    return backend->operations->put(backend, work->smooth.option, option, states * sizeof *option);
}

static Status choose_today(Stepper *stepper, Mesh *mesh, Thoroughness how, bool *sound) {
    const Plan *plan = stepper->period->plan;
    unsigned scans = (unsigned)stepper->work.smooth.unproved;
    const Backend *backend = stepper->period->backend;
    bool brief = how == STEP_GLOBAL && !backend_is_host(backend) &&
                 (double)mesh->states * stepper->work.smooth.walk_cost <= BRIEF_SCAN;
    bool enveloped = how >= STEP_GLOBAL && scans & 1 && !brief && !envelope_obstacle(stepper->period, stepper->hump) &&
                     stepper->substages.cuts == plan->cuts.count;
    Routine before = how == STEP_RESPONSE ? (Routine){0} : looking_ahead(stepper);
    if (enveloped) {
        TRY(run(stepper, before));
        TRY(check_cuts(stepper, sound));
        if (!*sound)
            return OK;
        Arena scratch = {0};
        Status status = start_on_envelope(stepper, mesh, &scratch, &enveloped);
        arena_free(&scratch);
        TRY(status);
        before.count = 0;
    }
    if (how == STEP_FINAL)
        *(scans > enveloped ? &stepper->exactness.walked
          : scans           ? &stepper->exactness.enveloped
                            : &stepper->exactness.concave) = true;
    Routine step = routine_join(before, routine_of(DO_MAXIMISE, ARRAY_W, 0));
    TRY(run(stepper, stays(stepper) ? routine_join(step, routine_of(DO_HARVEST, 0, 0)) : step));
    return check_cuts(stepper, sound);
}

/* The controls after the cut are known on its grid, and are wanted at each state. */
static Status choose_later(Stepper *stepper, Snapshot *to, int method, bool *sound) {
    int early = stepper->substages.substage[0].controls;
    if (stepper->rank.controls > 1)
        TRY(substages_aim(&stepper->substages, to, &stepper->work, sound));
    if (!*sound || early == stepper->rank.controls)
        return OK;
    stepper->work.search.method = method;
    TRY(run(stepper, routine_of(DO_MAXIMISE, ARRAY_W, stepper->substages.cuts + 1)));
    *sound = stepper->script.reduced[REDUCED_MINUS_FAULT] == -INFINITY;
    Copy copy[2 * MAX_CONTROLS];
    return *sound ? fetch_controls(stepper, early, to, copy, 0) : OK;
}

/* Of one smooth state. Terminal values have no policy to say so. */
static bool has_penalties(const Snapshot *snapshot) {
    int64_t any = 0;
    for (int64_t state = 0; state < snapshot->states; state++)
        any |= is_penalty(snapshot->value[2 * state]);
    return any;
}

static Status try_step(Stepper *stepper, const Snapshot *from, const Snapshot *start, Thoroughness how, Snapshot *to,
                       bool *sound) {
    Workspace *work = &stepper->work;
    int method = how >= STEP_GLOBAL ? SEARCH_GLOBAL : SEARCH_NEAR;
    bool exact = how != STEP_ROUGH && how != STEP_GLOBAL;
    TRY(bind(stepper, to->mesh));
    bool held = from == stepper->held;
    stepper->held = NULL;
    if (work->smooth.locates && stepper->rank.axes == 1 && how != STEP_RESPONSE)
        work->doomed = held && stays(stepper) ? stepper->script.sum[SUM_DOOMED] > 0 : has_penalties(from);
    if (held)
        take_up_image(work);
    else if (how != STEP_RESPONSE)
        TRY(put_values(stepper, from, workspace_array(work, ARRAY_VALUE)));
    if (start->mesh != to->mesh)
        TRY(snapshot_carry_policy(start, to, stepper->rank));
    if (!held)
        TRY(put_policy(stepper, start->mesh == to->mesh ? start : to));
    bool concave = false;
    if (held && stays(stepper))
        TRY(review(stepper, from, &concave));
    if (how != STEP_NEAR && how != STEP_RESPONSE && !(how == STEP_ROUGH && stepper->dented))
        choose_walks(stepper, from, how >= STEP_GLOBAL && !concave);
    work->search.method = method;
    work->smooth.leeway = exact ? 0 : stepper->residual;
    work->smooth.compares = from->mesh == to->mesh;
    work->smooth.slot = 0;
    reductions_clear(stepper->reduced);
    TRY(choose_today(stepper, to->mesh, how, sound));
    if (!*sound || (stays(stepper) && stepper->script.reduced[REDUCED_MINUS_FAULT] == -INFINITY))
        return OK;
    TRY(fetch(stepper, work->smooth.image, to));
    bool wanted = how == STEP_RESPONSE ? stepper->controls->consumption == NO_NODE : exact;
    return stepper->substages.cuts && wanted ? choose_later(stepper, to, method, sound) : OK;
}

Status stepper_step(Stepper *stepper, const Snapshot *from, const Snapshot *start, Thoroughness how, Snapshot *to) {
    bool sound = true;
    TRY(try_step(stepper, from, start, how, to, &sound));
    if (!keeps_cuts(stepper, sound))
        return stepper_step(stepper, from, start, how == STEP_RESPONSE ? STEP_NEAR : how, to);
    return stepper->work.cohort.states && !stays(stepper) ? run(stepper, routine_of(DO_HARVEST, 0, 0)) : OK;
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
    Routine step = routine_join(routine_of(DO_MIX, 0, ARRAY_VALUE), looking_ahead(stepper));
    step = routine_join(step, routine_of(DO_MAXIMISE, ARRAY_W, 0));
    script_add(&stepper->script, routine_join(step, routine_of(DO_COMPARE, 0, 0)), 1);
    Status status = script_run(&stepper->script, work, stepper->period->backend, stepper->period->monitor);
    bool sound = true;
    if (status == OK)
        TRY(check_cuts(stepper, &sound));
    if (!keeps_cuts(stepper, sound))
        return stepper_iterate(stepper, snapshot, rule);
    if (status == OK || (status == CANCELLED && stepper->script.mixing.steps))
        TRY(fetch(stepper, image_before(smooth, 1), snapshot));
    return status;
}
