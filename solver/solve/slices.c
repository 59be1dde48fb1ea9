#include "solver/solve/slices.h"

#include "solver/kernel/outcomes.h"

enum { FEWEST_SHARED = 1 << 14 };

typedef struct {
    const Workspace *work;
    int64_t across; /* slices of one shock node */
    int64_t *start;
    int32_t *column;
    double *weight;
} Slicing;

/* Where the entries of state (z, x) start. */
static int64_t first_entry(const Workspace *work, int64_t z, int64_t x) {
    int64_t row = z * work->shape.nx;
    return work->lottery.start ? work->lottery.start[row + x] : row + work->start[row + z + x];
}

static int64_t depth_of(const Workspace *work, int64_t z, int64_t first) {
    int64_t depth = 0;
    for (int64_t x = first; x < least(first + SLICE, work->shape.nx); x++)
        depth = greatest(depth, first_entry(work, z, x + 1) - first_entry(work, z, x));
    return depth > LONGEST_PLAIN_SUM ? 0 : depth;
}

/* Padding reads what the entry before did, which keeps a vector's columns close together. */
static void fill_task(void *context, int64_t z, int worker) {
    const Slicing *job = context;
    const Workspace *work = job->work;
    const Sparse *lottery = &work->lottery;
    int32_t column = lottery->start ? (int32_t)(z * work->shape.nx) : 0;
    (void)worker;
    for (int64_t slice = z * job->across, x = 0; slice < (z + 1) * job->across; slice++)
        for (int lane = 0; lane < SLICE; lane++, x++) {
            int64_t entry = first_entry(work, z, least(x, work->shape.nx));
            int64_t end = first_entry(work, z, least(x + 1, work->shape.nx));
            for (int64_t at = job->start[slice] + lane; at < job->start[slice + 1]; at += SLICE, entry++) {
                if (entry < end)
                    column = lottery->start ? lottery->column[entry] : work->source[entry];
                job->column[at] = column;
                job->weight[at] = entry >= end ? 0 : lottery->start ? lottery->weight[entry] : 1;
            }
        }
}

Status slices_lay(Backend *backend, Workspace *work) {
    if (!backend_is_host(backend))
        return OK;
    Slicing job = {work, .across = tasks_for(work->shape.nx, SLICE)};
    int64_t slices = work->shape.nz * job.across, entries = 0;
    for (int64_t z = 0; z < work->shape.nz; z++)
        for (int64_t x = 0; x < work->shape.nx; x += SLICE)
            entries += SLICE * depth_of(work, z, x);
    TRY(backend->operations->hold(backend, STORE_SLICES, (size_t)(12 * entries + 8 * (slices + 1)),
                                  (void **)&job.weight));
    job.start = (int64_t *)(job.weight + entries), job.column = (int32_t *)(job.start + slices + 1);
    *job.start = 0;
    for (int64_t z = 0, slice = 0; z < work->shape.nz; z++)
        for (int64_t x = 0; x < work->shape.nx; x += SLICE, slice++)
            job.start[slice + 1] = job.start[slice] + SLICE * depth_of(work, z, x);
    pool_for(entries > FEWEST_SHARED ? backend->pool : NULL, work->shape.nz, fill_task, &job);
    work->slices = (Sparse){job.start, job.column, job.weight};
    return OK;
}
