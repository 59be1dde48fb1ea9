#include "solver/solve/continuous/linearised.h"

#include "solver/base/isa.h"
#include "solver/base/quad.h"
#include "solver/expr/lattice.h"
#include "solver/kernel/newton.h"
#include "solver/kernel/optimise.h"
#include "solver/solve/continuous/kinks.h"
#include "solver/solve/footprint.h"

#include <string.h>

FOR_EACH_ISA(LinearisedLoops, LINEARISED_LOOPS);

enum { MOST_ROWS = 64, STATES_A_TASK = 1024, FEWEST_HALVED = 1500 };
/* Where shocks last less than this, a sweep gains little more than a step does. */
static const double LEAST_PERSISTENCE = 0.3;
static const double NEGLIGIBLE_CHANCE = 1e-30;

/* The chance that no shock moves, averaged over the nodes. */
static double persistence(const Instance *instance) {
    double stays = 1;
    for (int s = 0; s < instance->model->shocks; s++) {
        int64_t n = instance->size[SHOCK + s];
        double trace = 0;
        for (int64_t i = 0; i < n; i++)
            trace += instance_unforeseen(instance, s)[i * (n + 1)];
        stays *= trace / (double)n;
    }
    return stays;
}

bool linearised_suits(const Stepper *stepper, const Mesh *mesh) {
    const Workspace *work = &stepper->work;
    const Period *period = stepper->period;
    const Uses discounts_by = field_uses(period->plan->model, period->plan->model->discount) & USES_POINT;
    bool suits = stepper->rank.axes && !work->shape.ahead && !lottery_laws(work) && !stepper->substages.cuts &&
                 !(discounts_by & ~USES_AXES(SHOCK)) && (discounts_by ? period->work.modulus : work->discount) < 1 &&
                 work->shape.nz <= MOST_ROWS &&
                 (double)stepper->full.states * linearised_bytes(stepper->rank.axes) <= MOST_LINEARISED_BYTES;
    for (int d = 0; d < stepper->rank.axes; d++)
        suits &= mesh->size[STATE + stepper->controls->axis[d]] > 2;
    return suits && persistence(period->instance) > LEAST_PERSISTENCE;
}

static Status fill_chain(Linearised *map) {
    const Workspace *work = &map->stepper->work;
    Period *period = map->stepper->period;
    const Plan *plan = period->plan;
    double discount[MOST_ROWS];
    if (plan->motion.varies)
        TRY(lattice_tabulate(&period->environment, plan->model->discount.node, USES_AXES(SHOCK), COMPILE_PLAIN,
                             discount));
    for (int32_t z = 0; z < work->shape.nz; z++)
        for (int32_t z_next = 0; z_next < work->shape.nz; z_next++) {
            double chance = (plan->motion.varies ? discount[z] : work->discount) * period_chance(period, z, z_next);
            map->chain[z_next * map->width + z] = chance > NEGLIGIBLE_CHANCE ? chance : 0;
        }
    return OK;
}

static GridShape shape_on_mesh(const Linearised *map) {
    GridShape shape = map->stepper->work.shape;
    memcpy(shape.size + STATE, map->mesh->size + STATE, MAX_AXES * sizeof *shape.size);
    return shape;
}

Status linearised_open(Linearised *map, const Stepper *stepper, const Mesh *mesh) {
    Log *log = mesh->environment.log;
    int axes = stepper->rank.axes;
    int32_t nz = stepper->work.shape.nz;
    *map = (Linearised){.stepper = stepper, mesh, {nz, (int32_t)(mesh->states / nz), .axes = axes}, row_width(nz)};
    Itinerary *itinerary = &map->itinerary;
    GridShape shape = shape_on_mesh(map);
    for (int d = 0; d < axes; d++) {
        itinerary->size[d] = shape.size[STATE + stepper->controls->axis[d]];
        itinerary->step[d] = axis_step(&shape, stepper->controls->axis[d]);
        for (int corner = 0; corner < 1 << axes; corner++)
            map->offset[corner] += corner >> d & 1 ? itinerary->step[d] : 0;
        NEW(&map->arena, map->arrival[d], mesh->states, log);
    }
    if (axes == 1 && mesh->states >= FEWEST_HALVED) /* with more axes, halves would need twice the sweeps */
        itinerary->middle = itinerary->nx / 2;
    TRY(itinerary_open(itinerary, &map->arena, log));
    NEW(&map->arena, map->next, mesh->states, log);
    NEW(&map->arena, map->choice, mesh->states, log);
    NEW(&map->arena, map->lowest, mesh->states, log);
    NEW(&map->arena, map->block, mesh->states * linearised_numbers(axes) + QUAD, log);
    NEW(&map->arena, map->chain, nz * map->width, log);
    NEW(&map->arena, map->w, (int64_t)itinerary->nx * (1 + axes) * map->width, log);
    return fill_chain(map);
}

/* By Gauss and Jordan, without pivoting. A pivot of 0 gives a change that is not finite, which is not taken. */
SHARED void invert(double *a, int n) {
    for (int k = 0; k < n; k++) {
        double pivot = 1 / a[k * n + k];
        a[k * n + k] = 1;
        for (int j = 0; j < n; j++)
            a[k * n + j] *= pivot;
        for (int i = 0; i < n; i++) {
            double factor = i == k ? 0 : a[i * n + k];
            a[i * n + k] = i == k ? pivot : 0;
            for (int j = 0; j < n; j++)
                a[i * n + j] -= factor * a[k * n + j];
        }
    }
}

/* Most states lead to the cell of the state before, or to the next one. */
SHARED int32_t cell_near(const double *list, int32_t guess, double x) {
    const double *knot = list + LIST_ENTRIES + guess;
    return x >= knot[0] && x < knot[1]                                     ? guess
           : x >= knot[1] && guess + 2 < list[LIST_COLUMNS] && x < knot[2] ? guess + 1
                                                                           : list_below(list, x);
}

/* The cells come in as the last state's. */
SHARED void set_state(const Linearised *map, int axes, const GridShape *shape, Stop stop, Cell *cell) {
    const int planes = 1 + axes, numbers = planes * planes;
    const Itinerary *itinerary = &map->itinerary;
    const int64_t state = (int64_t)stop.z * itinerary->nx + stop.x;
    int32_t lowest = shape->nn > 1 ? chosen_offset(shape, map->next[state]) : 0, heading = 0;
    double slope[MAX_SMOOTH][MAX_SMOOTH], own[PLANES * PLANES];
    float *kept = map->block + state * linearised_numbers(axes);
    for (int d = 0; d < axes; d++) {
        const double *list = map->mesh->knots[d], arrival = map->arrival[d][state];
        int32_t n = itinerary->size[d], step = itinerary->step[d], i = n == itinerary->nx ? stop.x : stop.x / step % n;
        cell[d] = cell_of(list, cell_near(list, cell[d].below, arrival), 1, false, arrival);
        cell[d].held |= is_kink_cell(list + LIST_ENTRIES, n, cell[d].width); /* a kink holds agents as an end does */
        lowest += cell[d].below * step, heading |= (cell[d].below < i) << d;
        for (int e = 0; e < axes; e++)
            slope[e][d] = policy_slope(map->arrival[e] + state, step, list + LIST_ENTRIES, i, n);
    }
    const int32_t middle = itinerary->middle;
    heading |= (stop.x < middle ? lowest + map->offset[(1 << axes) - 1] >= middle : lowest < middle) ? CROSSES : 0;
    map->lowest[state] = lowest, itinerary->heading[state] = (uint8_t)heading;
    for (int k = 0; k < numbers; k++)
        own[k] = k % (planes + 1) == 0;
    bool stays = false;
    UNROLLED
    for (int corner = 0; corner < 1 << axes; corner++, kept += numbers) {
        double local[PLANES][PLANES], block[PLANES * PLANES];
        weigh_corner(cell, axes, corner, local);
        for (int in = 0; in < planes; in++) {
            block[in * planes] = local[in][0];
            for (int d = 0; d < axes; d++) {
                double sum = 0;
                for (int e = 0; e < axes; e++)
                    sum += cell[e].held ? 0 : local[in][1 + e] * slope[e][d];
                block[in * planes + 1 + d] = sum;
            }
        }
        for (int k = 0; k < numbers; k++)
            kept[k] = (float)block[k];
        for (int k = 0; k < numbers && lowest + map->offset[corner] == stop.x; k++)
            own[k] -= map->chain[stop.z * (map->width + 1)] * block[k], stays = true;
    }
    if (stays)
        invert(own, planes);
    for (int k = 0; k < numbers; k++)
        kept[k] = (float)own[k];
}

SHARED void set_states(const Linearised *map, int axes, int64_t first) {
    const GridShape shape = shape_on_mesh(map);
    const int32_t nx = map->itinerary.nx;
    Stop stop = {(int32_t)(first / nx), (int32_t)(first % nx)};
    Cell cell[MAX_SMOOTH] = {{0}};
    for (int64_t left = least(STATES_A_TASK, map->mesh->states - first); left--;) {
        const int64_t state = (int64_t)stop.z * nx + stop.x;
        if (map->next[state] < 0)
            map->itinerary.heading[state] = NO_HEADING;
        else
            set_state(map, axes, &shape, stop, cell);
        stop = stop.x + 1 < nx ? (Stop){stop.z, stop.x + 1} : (Stop){stop.z + 1, 0};
    }
}

static void set_task(void *context, int64_t task, int worker) {
    const Linearised *map = context;
    (void)worker;
    if (map->itinerary.axes == 1)
        set_states(map, 1, task * STATES_A_TASK);
    else if (map->itinerary.axes == 2)
        set_states(map, 2, task * STATES_A_TASK);
    else
        set_states(map, MAX_SMOOTH, task * STATES_A_TASK);
}

Status linearised_set(Linearised *map, const Snapshot *at) {
    const Stepper *stepper = map->stepper;
    Policy policy = {map->next, .choice = map->choice};
    for (int64_t state = 0; state < at->states; state++)
        map->next[state] = split_option(&stepper->work, at->option[state], &map->choice[state]);
    for (int k = 0; k < stepper->rank.controls; k++)
        policy.control[stepper->controls->level[k].control] = at->control + k * at->states;
    for (int d = 0; d < stepper->rank.axes; d++)
        TRY(policy_evaluate(&at->mesh->environment, stepper->controls->law[d], &policy, 0, at->states,
                            map->arrival[d]));
    pool_for(at->mesh->environment.pool, tasks_for(at->states, STATES_A_TASK), set_task, map);
    itinerary_plan(&map->itinerary);
    return OK;
}

void linearised_start(const Linearised *map, double *change) {
    size_t numbers = (size_t)map->itinerary.nx * (size_t)(1 + map->itinerary.axes);
    memset(change, 0, numbers * (size_t)map->itinerary.nz * sizeof *change);
    memset(map->w, 0, numbers * (size_t)map->width * sizeof *map->w);
}

typedef struct {
    const Linearised *map;
    const double *residual;
    double *change, most[3];
} Sweeping;

static void sweep_part(void *context, int64_t part, int worker) {
    Sweeping *job = context;
    const Itinerary *itinerary = &job->map->itinerary;
    const int64_t bound[] = {0, itinerary->end[0], itinerary->end[1], itinerary->stops};
    (void)worker;
    job->most[part] =
        LINEARISED_LOOPS[isa_best()]->sweep(job->map, bound[part], bound[part + 1], job->residual, job->change);
}

double linearised_sweep(const Linearised *map, const double *residual, double *change) {
    Sweeping job = {map, residual, change, {0}};
    sweep_part(&job, 2, 0);
    pool_for(map->itinerary.middle ? map->mesh->environment.pool : NULL, 2, sweep_part, &job);
    return larger(larger(job.most[0], job.most[1]), job.most[2]);
}
