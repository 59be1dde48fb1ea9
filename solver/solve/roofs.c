#include "solver/solve/roofs.h"

#include "solver/cpu/cpu.h"

enum { ACTIONS_A_BOX = 320, FEWEST_BOXES = 8, MOST_BOXES = 256, MOST_STATES = 1 << 24 };
static const double WORTH_ROOFS = 2e8; /* rewards, which a card tries in the time that the host needs for them */

typedef struct {
    const Workspace *work;
    Interpreter *interpreter;
    Roof *roof;
} Roofing;

static void roof_task(void *context, int64_t block, int worker) {
    const Roofing *job = context;
    cpu_search_loops()->roofs(job->work, &job->interpreter[worker], block,
                              job->roof + block * job->work->search.roofs.boxes);
}

static Status send_roofs(Period *period, Arena *scratch) {
    Backend *backend = period->backend;
    Roofs *roofs = &period->work.search.roofs;
    Roofing job = {.work = &period->work};
    int64_t blocks = roof_block(roofs, state_count(&period->work.shape));
    size_t bytes = (size_t)(blocks * roofs->boxes) * sizeof(Roof);
    NEW(scratch, job.roof, blocks * roofs->boxes, backend->log);
    TRY(interpreter_create(&job.interpreter, pool_size(backend->pool), scratch, period->reward.program, backend->log));
    interpreter_set(job.interpreter, pool_size(backend->pool), &period->reward);
    pool_for(backend->pool, blocks, roof_task, &job);
    TRY(backend->operations->hold(backend, STORE_ROOFS, bytes, (void **)&roofs->roof));
    return backend->operations->put(backend, roofs->roof, job.roof, bytes);
}

/* Boxes cut the slowest of the actions, so that each is a run of them. */
Status roofs_find(Period *period) {
    Workspace *work = &period->work;
    const GridShape *shape = &work->shape;
    double rewards = (double)state_count(shape) * action_count(shape) * work->search.cost;
    work->search.roofs = (Roofs){0};
    if (backend_is_host(period->backend) || period->method.exact != SEARCH_ALL || period->plan->forecasts.count ||
        !is_bounded(work, period->reward.program) || state_count(shape) != period->instance->count ||
        state_count(shape) > MOST_STATES || rewards < WORTH_ROOFS)
        return OK;
    int32_t axis = 0;
    while (axis + 1 < shape->states && shape->size[NEXT + axis] == 1)
        axis++;
    int32_t points = shape->size[NEXT + axis];
    int64_t width = greatest(tasks_for(ACTIONS_A_BOX, action_count(shape) / points), tasks_for(points, MOST_BOXES));
    if (tasks_for(points, width) < FEWEST_BOXES)
        return OK;
    work->search.roofs = (Roofs){NULL, bounded_line(shape), (int32_t)tasks_for(points, width), axis, (int32_t)width};
    Arena scratch = {0};
    Status status = send_roofs(period, &scratch);
    arena_free(&scratch);
    return status;
}
