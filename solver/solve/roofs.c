#include "solver/solve/roofs.h"

#include "solver/cpu/cpu.h"
#include "solver/solve/period.h"

enum { ACTIONS_A_BOX = 320, FEWEST_BOXES = 8, MOST_BOXES = 256, MOST_STATES = 1 << 24 };
static const double WORTH_ROOFS = 2e8; /* rewards, which a card tries in the time that the host needs for them */

static void roof_task(void *context, int64_t block, int worker) {
    const Roofing *job = context;
    if (!job->dropped)
        cpu_search_loops()->roofs(&job->work, &job->interpreter[worker], block,
                                  job->roof + block * job->work.search.roofs.boxes);
}

/* Boxes cut the slowest of the actions, so that each is a run of them. There are none if they would not pay. */
static Roofs lay_out(const Period *period, const Workspace *work) {
    const GridShape *shape = &work->shape;
    double rewards = (double)state_count(shape) * action_count(shape) * work->search.cost;
    if (!is_bounded(work, period->reward.program) || state_count(shape) > MOST_STATES || rewards < WORTH_ROOFS)
        return (Roofs){0};
    int32_t axis = 0;
    while (axis + 1 < shape->states && shape->size[NEXT + axis] == 1)
        axis++;
    int32_t points = shape->size[NEXT + axis];
    int64_t width = greatest(tasks_for(ACTIONS_A_BOX, action_count(shape) / points), tasks_for(points, MOST_BOXES));
    if (tasks_for(points, width) < FEWEST_BOXES)
        return (Roofs){0};
    return (Roofs){NULL, bounded_line(shape), (int32_t)tasks_for(points, width), axis, (int32_t)width};
}

Status roofs_begin(Period *period) {
    Backend *backend = period->backend;
    Roofing *job = &period->roofing;
    if (job->roof || backend_is_host(backend) || period->method.exact != SEARCH_ALL || period->plan->forecasts.count)
        return OK;
    job->work = period->work;
    job->work.shape = shape_of(period->instance);
    job->work.search.roofs = lay_out(period, &job->work);
    const Roofs *roofs = &job->work.search.roofs;
    if (!roofs->line)
        return OK;
    job->blocks = roof_block(roofs, period->instance->count);
    const int threads = pool_size(backend->pool);
    TRY(interpreter_create(&job->interpreter, threads, &job->arena, period->reward.program, backend->log));
    interpreter_set(job->interpreter, threads, &period->reward);
    NEW(&job->arena, job->roof, job->blocks * roofs->boxes, backend->log);
    pool_begin(backend->pool, job->blocks, roof_task, job);
    return OK;
}

static Status send_roofs(Period *period) {
    Backend *backend = period->backend;
    const Roofing *job = &period->roofing;
    Roofs *roofs = &period->work.search.roofs;
    *roofs = job->work.search.roofs;
    size_t bytes = (size_t)(job->blocks * roofs->boxes) * sizeof(Roof);
    TRY(backend->operations->hold(backend, STORE_ROOFS, bytes, (void **)&roofs->roof));
    pool_end(backend->pool);
    return backend->operations->put(backend, roofs->roof, job->roof, bytes);
}

Status roofs_find(Period *period) {
    period->work.search.roofs = (Roofs){0};
    if (state_count(&period->work.shape) != period->instance->count)
        return OK;
    Status status = roofs_begin(period);
    if (status == OK && period->roofing.roof)
        status = send_roofs(period);
    roofs_drop(period);
    return status;
}

void roofs_drop(Period *period) {
    Roofing *job = &period->roofing;
    job->dropped = true;
    if (job->roof)
        pool_end(period->backend->pool);
    arena_free(&job->arena);
    job->roof = NULL, job->dropped = false;
}
