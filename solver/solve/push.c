#include "solver/solve/push.h"

#include "solver/kernel/choose.h"
#include "solver/solve/drawing.h"
#include "solver/solve/policy.h"

#include <string.h>

typedef struct {
    Drawing drawing;
    const double *mass;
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

static void deliver(const Pushing *job, int64_t block, double *restrict moved) {
    const Future flows = flows_of(job, block);
    const double *flow = flows.weight;
    for (int64_t slot = 0, n = job->filled[block], at = 0; slot < flows.slots; slot++, at += job->drawing.lanes)
        for (int64_t i = at; i < at + n; i++)
            if (flow[i] > 0)
                moved[flows.target[i]] += flow[i];
}

static Status push(Pushing *job, const LotterySource *source, double *moved) {
    Drawing *drawing = &job->drawing;
    TRY(drawing_open(drawing, source));
    int64_t blocks = drawing->each / drawing->lanes;
    TRY(drawing_room(drawing, drawing->tasks * blocks, &job->flows));
    NEW(&drawing->arena, job->filled, drawing->tasks * blocks, source->environment->log);
    memset(moved, 0, (size_t)state_count(&source->shape) * sizeof *moved);
    for (; drawing->first < drawing->rows; drawing->first += (int64_t)drawing->tasks * drawing->each) {
        int64_t tasks = least(drawing->tasks, tasks_for(drawing->rows - drawing->first, drawing->each));
        if (drawing->first)
            TRY(monitor_poll(source->monitor));
        pool_for(drawing->pool, tasks, flow_task, job);
        for (int64_t block = 0; block < tasks * blocks; block++)
            deliver(job, block, moved);
    }
    return OK;
}

Status push_mass(const LotterySource *source, const double *mass, double *moved) {
    Pushing job = {.mass = mass};
    Status status = push(&job, source, moved);
    drawing_close(&job.drawing);
    return status;
}
