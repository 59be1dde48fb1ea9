#include "solver/solve/continuous/solo.h"

#include "solver/kernel/optimise.h"
#include "solver/solve/footprint.h"

#include <string.h>

/* Quick memory, beside the knots: for each state; or for a panel of so many tiles, if that is little. */
enum { ROOM_A_STATE = 24, PANEL_TILES = 32, AMPLE_PANEL = 40 << 10 };
enum { SHORTEST_MESH = 8 };
/* With a smaller chance in the chain, the host finds the distribution. */
static const double LEAST_CHANCE = 1e-80;

typedef struct {
    Settling *job;
    Workspace work;
    Mesh doubled;
    Closure closure;
    Arena arena;
} Soloing;

static int64_t room_for(const Instance *instance) {
    int64_t panel = least(PANEL_TILES * instance->nz * instance->nz * (int64_t)sizeof(double), AMPLE_PANEL);
    return greatest(ROOM_A_STATE * instance->count, panel) + (LIST_ENTRIES + instance->nx) * (int64_t)sizeof(double);
}

bool solo_suits(const Settling *job) {
    const Engine *engine = job->engine;
    const Stepper *stepper = &job->stepper;
    const Workspace *work = &stepper->work;
    return may_be_solo(engine->model) && engine->instance.nz <= MOST_SOLO_NODES &&
           room_for(&engine->instance) <= engine->backend->room && stepper->rank.axes == 1 &&
           engine->instance.nx >= SHORTEST_MESH && settling_has_one_peak(job) && !lottery_laws(work) &&
           !stepper->substages.cuts && !engine->plan->motion.varies && work->discount > 0 && work->discount < 1 &&
           !work->blas && !job->plain && !engine->options.exhaustive && !engine->options.max_iterations;
}

/* The lottery has to be that of the controls as they are written out, which an outer one's place need not give. */
static void ask_for_mass(Soloing *solve) {
    const Model *model = solve->job->engine->model;
    const Controls *controls = solve->job->stepper.controls;
    Solo *solo = &solve->work.solo;
    solo->arrival = -1;
    for (int k = 0; k < controls->rank.controls && model->state[0].continuous; k++)
        solo->arrival = controls->level[k].control == model->state[0].control ? k : solo->arrival;
    solo->balances = model->distribution && !model->has_initial && !field_given(model->survival) &&
                     solo_factor_bytes(&solve->job->engine->instance) > 0 &&
                     (solo->arrival >= 0 || controls->rank.controls == 1);
}

/* The knots and the chain go in one piece. */
static Status put_numbers(Soloing *solve, double *held) {
    Engine *engine = solve->job->engine;
    const int32_t nz = solve->work.shape.nz, listed = LIST_ENTRIES + (int32_t)engine->instance.nx;
    double *numbers;
    NEW_ROOM(&solve->arena, numbers, listed + nz * nz, engine->log);
    memcpy(numbers, solve->job->stepper.full.knots[0], (size_t)listed * sizeof *numbers);
    for (int32_t i = 0; i < nz * nz; i++)
        solve->work.solo.balances &=
            (numbers[listed + i] = period_chance(&engine->period, i / nz, i % nz)) > LEAST_CHANCE;
    solve->work.smooth.knots[0] = held, solve->work.solo.chain = held + listed;
    return engine->backend->operations->put(engine->backend, held, numbers,
                                            (size_t)(listed + nz * nz) * sizeof *numbers);
}

/* It mixes nothing, so the images and residuals after the first are spare. */
static Status lay_out(Soloing *solve, bool warm) {
    Engine *engine = solve->job->engine;
    const Instance *instance = &engine->instance;
    Workspace *work = &solve->work;
    Smooth *smooth = &work->smooth;
    Solo *solo = &work->solo;
    _Static_assert(2 + SOLO_SPARE + MAX_CONTROLS + 1 <= 2 * MIXED, "the images have room for these");
    *solo = (Solo){(int32_t)room_for(instance),
                   warm,
                   engine_wants_details(engine),
                   .tol_given = instance->tol_given,
                   .tol = instance->tol,
                   .sharpening = engine->sharpening,
                   .spare = smooth->image + 2 * smooth->pitch};
    solo->response = solo->spare + SOLO_SPARE * smooth->pitch;
    solo->mass = solo->response + MAX_CONTROLS * smooth->pitch;
    for (int k = 0; k < smooth->rank.controls; k++)
        solo->rising |= solve->job->stepper.hump[k].rising != 0;
    smooth->unproved = smooth->slot = 0;
    work->shape.nx = 2 * (int32_t)instance->nx;
    ask_for_mass(solve);
    TRY(put_numbers(solve, smooth->residual + smooth->pitch));
    const size_t bytes = solo->balances ? (size_t)solo_factor_bytes(instance) : 0;
    solo->tiles = (int64_t)(bytes / sizeof(double)) / (instance->nz * instance->nz);
    return engine->backend->operations->hold(engine->backend, STORE_LINKS, bytes, (void **)&solo->factors);
}

static int list_levels(Copy *copy, double *host, const double *held, const Snapshot *snapshot, const Smooth *smooth) {
    for (int k = 0; k < smooth->rank.controls; k++)
        copy[k] =
            (Copy){host + k * snapshot->states, held + k * smooth->pitch, (size_t)snapshot->states * sizeof *host};
    return smooth->rank.controls;
}

/* Every state has the one option that there is. */
static Status fetch(Soloing *solve) {
    Settling *job = solve->job;
    Engine *engine = job->engine;
    const Smooth *smooth = &solve->work.smooth;
    const Solo *solo = &solve->work.solo;
    Snapshot *now = &job->now, *response = &job->harvest.response;
    const size_t bytes = (size_t)engine->instance.count * sizeof(double);
    TRY(snapshot_room(now, &job->stepper.full, smooth->rank));
    memset(now->option, 0, (size_t)now->states * sizeof *now->option);
    Copy copy[2 + 3 * MAX_CONTROLS] = {{now->value, solve->work.w_next, 2 * bytes}};
    int copies = 1 + list_levels(copy + 1, now->place, smooth->place, now, smooth);
    copies += list_levels(copy + copies, now->control, smooth->control, now, smooth);
    if (solo->responds) {
        TRY(harvest_open_response(&job->harvest));
        memset(response->option, 0, (size_t)response->states * sizeof *response->option);
        copies += list_levels(copy + copies, response->control, solo->response, response, smooth);
    }
    if (solo->balances) {
        NEW_ROOM(&engine->solution.arena, engine->solution.balanced, engine->instance.count, engine->log);
        copy[copies++] = (Copy){engine->solution.balanced, solo->mass, bytes};
    }
    return engine->backend->operations->get(engine->backend, copy, copies);
}

static Status run(Soloing *solve, bool *started) {
    Settling *job = solve->job;
    Engine *engine = job->engine;
    Backend *backend = engine->backend;
    const Solo *solo = &solve->work.solo;
    Script script = {0};
    TRY(lay_out(solve, *started));
    TRY(mesh_doubled(&solve->doubled, &engine->period));
    TRY(closure_bind(&solve->closure, &solve->arena, &solve->doubled.environment, engine->plan->reward));
    TRY(backend->operations->load(backend, solve->closure.program, &solve->work));
    TRY(backend->operations->set(backend, &solve->closure));
    if (*started)
        TRY(stepper_put(&job->stepper, &job->now));
    script_add(&script, routine_of(DO_SOLO, 0, 0), 1);
    TRY(script_run(&script, &solve->work, backend, &engine->monitor));
    if (!solo->steps)
        return OK;
    TRY(fetch(solve));
    *started = true;
    settling_adopt(job, solo->steps, solo->residual);
    job->settled &= solo->responds == engine_wants_details(engine);
    job->harvest.responded = job->settled;
    engine->solution.balanced = job->settled ? engine->solution.balanced : NULL;
    engine->solution.mass_residual = engine->solution.balanced ? solo->mass_residual : NAN;
    return OK;
}

Status solo_settle(Settling *job, bool *started) {
    Soloing solve = {job, .work = job->stepper.work};
    job->stepper.bound = NULL;
    Status status = run(&solve, started);
    mesh_free(&solve.doubled);
    arena_free(&solve.arena);
    return status;
}
