#include "solver/solve/links.h"

#include "solver/expr/lattice.h"
#include "solver/solve/footprint.h"

#include <string.h>

Status links_open(Links *links, Period *period, int vectors, bool forward, Arena *arena) {
    const Instance *instance = period->instance;
    Backend *backend = period->backend;
    LinkBytes bytes = link_bytes(instance, vectors, period->work.blas);
    *links = (Links){.period = period,
                     .work = {.shape = period->work.shape, .blas = period->work.blas, .discount = 1},
                     .vectors = vectors};
    Workspace *work = &links->work;
    NEW(arena, links->indices, bytes.indices / sizeof(int32_t), instance->log);
    TRY(backend->operations->hold(backend, STORE_LINKS, (size_t)bytes.total, &work->scratch));
    work->vectors = (double *)work->scratch + (size_t)bytes.scratch / sizeof(double);
    int32_t *indices = (int32_t *)(work->vectors + (size_t)bytes.vectors / sizeof(double));
    work->start = indices;
    work->source = indices += instance->count + instance->nz;
    work->next = indices + instance->count;
    return period_share_matrices(period, work, forward);
}

/* A counting sort of one row's states by where they go. */
static void invert_row(void *context, int64_t z, int worker) {
    const Links *links = context;
    const Instance *instance = links->period->instance;
    int32_t nx = (int32_t)instance->nx, *start = links->indices + z * (instance->nx + 1);
    int32_t *source = links->indices + instance->count + instance->nz + z * nx, *next = source + instance->count;
    (void)worker;
    memset(start, 0, ((size_t)nx + 1) * sizeof *start);
    for (int32_t x = 0; x < nx; x++)
        if (next[x] >= 0)
            start[next[x]]++;
    for (int32_t x = 0; x < nx; x++)
        start[x + 1] += start[x];
    for (int32_t x = nx - 1; x >= 0; x--)
        if (next[x] >= 0)
            source[--start[next[x]]] = x;
}

Status links_set_policy(Links *links, const int32_t *next) {
    const Instance *instance = links->period->instance;
    Backend *backend = links->period->backend;
    size_t count = (size_t)instance->count, before_next = 2 * count + (size_t)instance->nz;
    memcpy(links->indices + before_next, next, count * sizeof *next);
    pool_for(instance->count > LATTICE_TASK ? backend->pool : NULL, instance->nz, invert_row, links);
    links->work.crowded = false;
    for (size_t i = 1; i < count + (size_t)instance->nz; i++)
        links->work.crowded |= links->indices[i] - links->indices[i - 1] > 4 * CROWD;
    return backend->operations->put(backend, (void *)links->work.start, links->indices,
                                    (before_next + count) * sizeof *next);
}

static size_t vector_bytes(const Links *links) { return (size_t)state_count(&links->work.shape) * sizeof(double); }

Status links_put(Links *links, int vector, const double *numbers) {
    Backend *backend = links->period->backend;
    return backend->operations->put(backend, workspace_array(&links->work, ARRAY_VECTOR + vector), numbers,
                                    vector_bytes(links));
}

Status links_get(Links *links, int vector, double *numbers) {
    Backend *backend = links->period->backend;
    return backend->operations->get(backend, numbers, workspace_array(&links->work, ARRAY_VECTOR + vector),
                                    vector_bytes(links));
}

static void add(Links *links, Routine routine, int repeats) {
    if (links->script.state == SCRIPT_DONE)
        links->script = (Script){0};
    script_add(&links->script, routine, repeats);
}

/* The vector after the caller's is for what lies between stages. */
void links_apply(Links *links, int from, int to) {
    const Stages *stages = &links->period->plan->stages;
    add(links, stages_link(stages, ARRAY_VECTOR + from, ARRAY_VECTOR + links->vectors, ARRAY_VECTOR + to), 1);
}

static Routine one_push(const Links *links, int from, int to) {
    const Stages *stages = &links->period->plan->stages;
    return stages_transpose(stages, ARRAY_VECTOR + from, ARRAY_VECTOR + links->vectors, ARRAY_VECTOR + to);
}

void links_push(Links *links, int from, int to, int periods) {
    add(links, one_push(links, from, to), 1);
    add(links, routine_join(one_push(links, to, to + 1), one_push(links, to + 1, to)), (periods - 1) / 2);
    add(links, one_push(links, to, to + 1), (periods - 1) % 2);
}

void links_combine(Links *links, int to, bool measured) {
    Routine routine = routine_of(DO_COMBINE, 0, ARRAY_VECTOR + to);
    routine.operation[0].measured = measured;
    add(links, routine, 1);
}

Status links_run(Links *links) {
    Status status = script_run(&links->script, &links->work, links->period->backend, links->period->monitor);
    links->script.state = SCRIPT_DONE;
    return status;
}
