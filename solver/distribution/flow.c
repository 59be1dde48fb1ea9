#include "solver/distribution/flow.h"

#include "solver/expr/lattice.h"
#include "solver/footprint.h"
#include "solver/stage.h"

#include <string.h>

Status flow_open(Flow *flow, Engine *engine, Arena *scratch) {
    const Instance *instance = &engine->instance;
    Backend *backend = engine->backend;
    MassBytes bytes = mass_bytes(instance, engine->job.blas);
    *flow = (Flow){
        .engine = engine, .job = {.blas = engine->job.blas, .level = engine->job.level}, .vectors = bytes.vectors};
    NEW(scratch, flow->indices, bytes.indices / sizeof(int32_t), engine->log);
    Masses *masses = &flow->job.masses;
    TRY(backend->operations->reserve(backend, STORE_MASSES, (size_t)bytes.total, (void **)&masses->partial));
    masses->vectors = masses->partial + (size_t)bytes.partial / sizeof(double);
    masses->start = (const int32_t *)(masses->vectors + bytes.vectors * instance->count);
    masses->source = masses->start + instance->count + instance->nz;
    masses->next = masses->source + instance->count;
    return stage_share_matrices(engine, &flow->job, true);
}

/* A counting sort of one row's states by where they go. */
static void invert_row(void *context, int64_t z, int worker) {
    const Flow *flow = context;
    const Instance *instance = &flow->engine->instance;
    int32_t nx = (int32_t)instance->nx, *start = flow->indices + z * (instance->nx + 1);
    int32_t *source = flow->indices + instance->count + instance->nz + z * nx, *next = source + instance->count;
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

Status flow_set_policy(Flow *flow, const int32_t *next) {
    const Instance *instance = &flow->engine->instance;
    Backend *backend = flow->engine->backend;
    size_t count = (size_t)instance->count, before_next = 2 * count + (size_t)instance->nz;
    memcpy(flow->indices + before_next, next, count * sizeof *next);
    pool_for(instance->count > LATTICE_TASK ? backend->pool : NULL, instance->nz, invert_row, flow);
    flow->job.masses.crowded = false;
    for (size_t i = 1; i < count + (size_t)instance->nz; i++)
        flow->job.masses.crowded |= flow->indices[i] - flow->indices[i - 1] > 4 * CROWD;
    return backend->operations->put(backend, (void *)flow->job.masses.start, flow->indices,
                                    (before_next + count) * sizeof *next);
}

Status flow_put(Flow *flow, int vector, const double *mass) {
    Backend *backend = flow->engine->backend;
    int64_t count = flow->engine->instance.count;
    return backend->operations->put(backend, flow->job.masses.vectors + vector * count, mass,
                                    (size_t)count * sizeof *mass);
}

Status flow_get(Flow *flow, int vector, double *mass) {
    Backend *backend = flow->engine->backend;
    int64_t count = flow->engine->instance.count;
    return backend->operations->get(backend, mass, flow->job.masses.vectors + vector * count,
                                    (size_t)count * sizeof *mass);
}

Status flow_run(Flow *flow, int operators) {
    Backend *backend = flow->engine->backend;
    flow->job.operators = operators;
    return backend->operations->run(backend, &flow->job, &flow->tally);
}
