#include "solver/solve/continuous/linearised.h"

#include "solver/kernel/optimise.h"
#include "solver/solve/footprint.h"

#include <string.h>

enum { PLANES = 1 + MAX_SMOOTH, MOST_ROWS = 64, STATES_A_TASK = 1024 };
/* Where shocks last less than this, a sweep gains little more than a step does. */
static const double LEAST_PERSISTENCE = 0.3;
static const double NEGLIGIBLE_CHANCE = 1e-9;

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
    bool suits = stepper->rank.axes && !work->shape.ahead && !lottery_laws(work) && !stepper->substages.cuts &&
                 !stepper->period->plan->motion.varies && work->discount < 1 && work->shape.nz <= MOST_ROWS &&
                 (double)stepper->full.states * linearised_bytes(stepper->rank.axes) <= MOST_LINEARISED_BYTES;
    for (int d = 0; d < stepper->rank.axes; d++)
        suits &= mesh->size[STATE + stepper->controls->axis[d]] > 2;
    return suits && persistence(stepper->period->instance) > LEAST_PERSISTENCE;
}

static void fill_chain(Linearised *map) {
    const GridShape *shape = &map->stepper->work.shape;
    for (int32_t z = 0; z < map->nz; z++)
        for (int32_t z_next = 0; z_next < map->nz; z_next++) {
            double chance = map->stepper->work.discount;
            for (int s = 0; s < shape->shocks; s++) {
                int32_t n = shape->size[SHOCK + s], step = shock_step(shape, s);
                chance *= instance_unforeseen(map->stepper->period->instance, s)[z / step % n * n + z_next / step % n];
            }
            map->chain[z * map->nz + z_next] = chance;
        }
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
    *map = (Linearised){.stepper = stepper, mesh, nz, (int32_t)(mesh->states / nz)};
    GridShape shape = shape_on_mesh(map);
    for (int d = 0; d < axes; d++) {
        map->step[d] = axis_step(&shape, stepper->controls->axis[d]);
        for (int corner = 0; corner < 1 << axes; corner++)
            map->offset[corner] += corner >> d & 1 ? map->step[d] : 0;
        NEW(&map->arena, map->arrival[d], mesh->states, log);
    }
    NEW(&map->arena, map->next, mesh->states, log);
    NEW(&map->arena, map->choice, mesh->states, log);
    NEW(&map->arena, map->lowest, mesh->states, log);
    NEW(&map->arena, map->block, mesh->states * linearised_numbers(axes), log);
    NEW(&map->arena, map->chain, nz * nz, log);
    NEW(&map->arena, map->w, mesh->states * (1 + axes), log);
    fill_chain(map);
    return OK;
}

/* Of the policy along an axis. The harmonic mean of the two sides is not thrown by a jump in one. */
SHARED double policy_slope(const double *arrival, int32_t step, const double *knot, int32_t i, int32_t n) {
    double left = i ? (arrival[0] - arrival[-step]) / (knot[i] - knot[i - 1]) : NAN;
    double right = i + 1 < n ? (arrival[step] - arrival[0]) / (knot[i + 1] - knot[i]) : left;
    return !i ? right : left * right > 0 ? 2 * left * right / (left + right) : 0;
}

/* How dW and its slopes, at a point of a cell, follow from the numbers at one corner. Near a line the spline is
 * Hermite's cubic. */
SHARED void weigh_corner(const Cell *cell, int axes, int corner, double local[PLANES][PLANES]) {
    memset(local, 0, PLANES * sizeof *local);
    local[0][0] = (1 - axes) * corner_weight(cell, axes, corner, 0);
    for (int d = 0; d < axes; d++) {
        double sign = corner >> d & 1 ? -1 : 1, t = corner >> d & 1 ? 1 - cell[d].share : cell[d].share, u = 1 - t;
        double weight = corner_weight(cell, axes, corner, 1 << d);
        local[0][0] += weight * u * u * (1 + 2 * t);
        local[1 + d][0] = weight * sign * cell[d].width * t * u * u;
        local[0][1 + d] = weight * -6 * sign * cell[d].fineness * t * u;
        local[1 + d][1 + d] = weight * u * (1 - 3 * t);
    }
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

/* Entry [in][out] of a block is at in * planes + out. */
SHARED void set_state(const Linearised *map, int axes, const GridShape *shape, int64_t state) {
    const int planes = 1 + axes;
    int32_t z = (int32_t)state / map->nx, x = (int32_t)state % map->nx;
    int32_t lowest = shape->nn > 1 ? chosen_offset(shape, map->next[state]) : 0;
    double slope[MAX_SMOOTH][MAX_SMOOTH], *block = map->block + state * linearised_numbers(axes);
    double *own = block + (planes * planes << axes);
    Cell cell[MAX_SMOOTH];
    for (int d = 0; d < axes; d++) {
        const double *list = map->mesh->knots[d];
        int32_t n = (int32_t)list[LIST_COLUMNS], i = x / map->step[d] % n;
        cell[d] = cell_of(list, list_below(list, map->arrival[d][state]), 1, false, map->arrival[d][state]);
        lowest += cell[d].below * map->step[d];
        for (int e = 0; e < axes; e++)
            slope[e][d] = policy_slope(map->arrival[e] + state, map->step[d], list + LIST_ENTRIES, i, n);
    }
    map->lowest[state] = lowest;
    for (int k = 0; k < planes * planes; k++)
        own[k] = k % (planes + 1) == 0;
    bool stays = false;
    UNROLLED
    for (int corner = 0; corner < 1 << axes; corner++, block += planes * planes) {
        double local[PLANES][PLANES];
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
        for (int k = 0; k < planes * planes && lowest + map->offset[corner] == x; k++)
            own[k] -= map->chain[z * map->nz + z] * block[k], stays = true;
    }
    if (stays)
        invert(own, planes);
}

static void set_task(void *context, int64_t task, int worker) {
    const Linearised *map = context;
    GridShape shape = shape_on_mesh(map);
    int axes = map->stepper->rank.axes;
    (void)worker;
    for (int64_t state = task * STATES_A_TASK; state < least((task + 1) * STATES_A_TASK, map->mesh->states); state++)
        if (axes == 1)
            set_state(map, 1, &shape, state);
        else if (axes == 2)
            set_state(map, 2, &shape, state);
        else
            set_state(map, MAX_SMOOTH, &shape, state);
}

Status linearised_set(Linearised *map, const Snapshot *at) {
    const Stepper *stepper = map->stepper;
    Policy policy = {map->next, .choice = map->choice};
    for (int64_t state = 0; state < at->states && option_count(&stepper->work) > 1; state++)
        map->next[state] = split_option(&stepper->work, at->option[state], &map->choice[state]);
    for (int k = 0; k < stepper->rank.controls; k++)
        policy.control[stepper->controls->level[k].control] = at->control + k * at->states;
    for (int d = 0; d < stepper->rank.axes; d++)
        TRY(policy_evaluate(&at->mesh->environment, stepper->controls->law[d], &policy, 0, at->states,
                            map->arrival[d]));
    pool_for(at->mesh->environment.pool, tasks_for(at->states, STATES_A_TASK), set_task, map);
    return OK;
}

typedef struct {
    const Linearised *map;
    const double *residual;
    double *change;
    int32_t parity;
} Sweep;

SHARED void add_product(double *restrict sum, const double *block, const double *x, int planes) {
    double part[PLANES];
    for (int out = 0; out < planes; out++)
        part[out] = block[out] * x[0];
    for (int in = 1; in < planes; in++)
        for (int out = 0; out < planes; out++)
            part[out] += block[in * planes + out] * x[in];
    for (int out = 0; out < planes; out++)
        sum[out] += part[out];
}

/* Up the row and down again, so that a change travels against the policy's drift as far as the shock lasts. */
SHARED void sweep_row(const Sweep *job, int axes, int32_t z) {
    const Linearised *map = job->map;
    const int planes = 1 + axes;
    int64_t first = (int64_t)z * map->nx;
    double *restrict w = map->w + first * planes, *restrict change = job->change + first * planes;
    double stays = map->chain[z * map->nz + z];
    for (int32_t turn = 0; turn < 2 * map->nx; turn++) {
        int32_t x = turn < map->nx ? turn : 2 * map->nx - 1 - turn;
        const double *block = map->block + (first + x) * linearised_numbers(axes);
        double gap[PLANES], move[PLANES] = {-0.0, -0.0, -0.0, -0.0};
        for (int p = 0; p < planes; p++)
            gap[p] = job->residual[(first + x) * planes + p] - change[x * planes + p];
        UNROLLED
        for (int corner = 0; corner < 1 << axes; corner++, block += planes * planes)
            add_product(gap, block, w + (map->lowest[first + x] + map->offset[corner]) * planes, planes);
        add_product(move, block, gap, planes);
        for (int p = 0; p < planes; p++)
            change[x * planes + p] += move[p], w[x * planes + p] += stays * move[p];
    }
}

static void expect_task(void *context, int64_t task, int worker) {
    const Sweep *job = context;
    const Linearised *map = job->map;
    int64_t z = 2 * task + job->parity, numbers = (int64_t)map->nx * (1 + map->stepper->rank.axes);
    double *restrict w = memset(map->w + z * numbers, 0, (size_t)numbers * sizeof *w);
    (void)worker;
    for (int32_t z_next = 0; z_next < map->nz; z_next++) {
        double chance = map->chain[z * map->nz + z_next];
        for (int64_t i = 0; i < numbers && chance > NEGLIGIBLE_CHANCE; i++)
            w[i] += chance * job->change[z_next * numbers + i];
    }
}

static void sweep_task(void *context, int64_t task, int worker) {
    const Sweep *job = context;
    int32_t z = 2 * (int32_t)task + job->parity, axes = job->map->stepper->rank.axes;
    (void)worker;
    if (axes == 1)
        sweep_row(job, 1, z);
    else if (axes == 2)
        sweep_row(job, 2, z);
    else
        sweep_row(job, MAX_SMOOTH, z);
}

/* The even rows together and then the odd, so that threads can share them. */
void linearised_sweep(const Linearised *map, const double *residual, double *change) {
    Pool *pool = map->mesh->states > STATES_A_TASK ? map->mesh->environment.pool : NULL;
    for (Sweep job = {map, residual, change, 0}; job.parity < 2; job.parity++) {
        int32_t rows = (map->nz + 1 - job.parity) / 2;
        pool_for(pool, rows, expect_task, &job);
        pool_for(pool, rows, sweep_task, &job);
    }
}
