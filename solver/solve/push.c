#include "solver/solve/push.h"

#include "solver/kernel/choose.h"
#include "solver/solve/drawing.h"
#include "solver/solve/policy.h"

#include <string.h>

enum { NARROWEST_BAND = 3 * LANES, FEWEST_BANDS = 3, MOST_BANDED_OUTCOMES = 1 << 20 };

typedef struct {
    Drawing drawing;
    const double *mass;
    double *moved;
    int64_t band; /* states, in whole rows */
    Future flows; /* of a round's blocks: the mass that goes to each target */
    int *filled;  /* by block: its lanes, or 0 if it has no mass */
} Pushing;

static Future flows_of(const Pushing *job, int64_t block) {
    int64_t at = block * job->drawing.lanes * job->drawing.slots;
    return (Future){
        .slots = job->flows.slots, .target = job->flows.target + at, .weight = (double *)job->flows.weight + at};
}

static int find_flows(const Pushing *job, int worker, int64_t first, int n, Future flows) {
    const LotterySource *source = job->drawing.source;
    double staying[LANES], *restrict flow = flows.weight;
    if (n <= 0 || !has_mass(job->mass + first, n))
        return 0;
    memcpy(staying, job->mass + first, (size_t)n * sizeof *staying);
    for (int i = 0; i < n && source->survival; i++)
        staying[i] *= source->survival[first + i];
    for (int i = all_have_actions(source->next + first, n) ? n : 0; i < n; i++)
        staying[i] = source->next[first + i] < 0 ? 0 : staying[i];
    drawing_record(&job->drawing, worker, first, n, flows);
    for (int32_t slot = 0; slot < flows.slots; slot++, flow += job->drawing.lanes)
        for (int i = 0; i < n; i++)
            flow[i] = larger(flow[i] * staying[i], 0); /* what a state with no action gives may be NaN */
    return n;
}

static void flow_task(void *context, int64_t task, int worker) {
    const Pushing *job = context;
    const Drawing *drawing = &job->drawing;
    for (int64_t blocks = drawing->each / drawing->lanes, block = task * blocks; block < (task + 1) * blocks; block++) {
        int64_t first = drawing->first + block * drawing->lanes;
        job->filled[block] =
            find_flows(job, worker, first, (int)least(drawing->lanes, drawing->rows - first), flows_of(job, block));
    }
}

static void deliver(const Pushing *job, int64_t block, int n) {
    const Future flows = flows_of(job, block);
    const double *flow = flows.weight;
    double *restrict moved = job->moved;
    for (int64_t slot = 0, at = 0; slot < flows.slots; slot++, at += job->drawing.lanes)
        for (int64_t i = at; i < at + n; i++)
            if (flow[i] > 0)
                moved[flows.target[i]] += flow[i];
}

/* No mass leaves a band, so its thread delivers each block while that is at hand. */
static void band_task(void *context, int64_t task, int worker) {
    const Pushing *job = context;
    const int64_t end = least((task + 1) * job->band, job->drawing.rows), lanes = job->drawing.lanes;
    memset(job->moved + task * job->band, 0, (size_t)(end - task * job->band) * sizeof *job->moved);
    for (int64_t first = task * job->band; first < end; first += lanes)
        deliver(job, worker, find_flows(job, worker, first, (int)least(lanes, end - first), flows_of(job, worker)));
}

/* Bands serve if no shock is foreseen, and one round would do. */
static bool has_bands(const Pushing *job) {
    const Drawing *drawing = &job->drawing;
    const LotterySource *source = drawing->source;
    return !source->state && !(source->shape.ahead & ((1U << MAX_AXES) - 1)) &&
           drawing->rows * drawing->slots <= MOST_BANDED_OUTCOMES && drawing->rows >= FEWEST_BANDS * job->band;
}

static Status push(Pushing *job, const LotterySource *source) {
    Drawing *drawing = &job->drawing;
    TRY(drawing_open(drawing, source));
    if (has_bands(job)) {
        TRY(drawing_room(drawing, pool_size(drawing->pool), &job->flows));
        pool_for(drawing->pool, tasks_for(drawing->rows, job->band), band_task, job);
        return OK;
    }
    int64_t blocks = drawing->each / drawing->lanes;
    TRY(drawing_room(drawing, drawing->tasks * blocks, &job->flows));
    NEW(&drawing->arena, job->filled, drawing->tasks * blocks, source->environment->log);
    memset(job->moved, 0, (size_t)state_count(&source->shape) * sizeof *job->moved);
    for (; drawing->first < drawing->rows; drawing->first += (int64_t)drawing->tasks * drawing->each) {
        int64_t tasks = least(drawing->tasks, tasks_for(drawing->rows - drawing->first, drawing->each));
        if (drawing->first)
            TRY(monitor_poll(source->monitor));
        pool_for(drawing->pool, tasks, flow_task, job);
        for (int64_t block = 0; block < tasks * blocks; block++)
            deliver(job, block, job->filled[block]);
    }
    return OK;
}

Status push_mass(const LotterySource *source, const double *mass, double *moved) {
    Pushing job = {.mass = mass, moved, tasks_for(NARROWEST_BAND, source->shape.nx) * source->shape.nx};
    Status status = push(&job, source);
    drawing_close(&job.drawing);
    return status;
}
