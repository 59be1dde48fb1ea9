#include "solver/solve/recursion/pricing.h"

#include "solver/expr/lattice.h"

#include <string.h>

enum { OPERANDS_A_STATE = 4, SMALL_OPERAND = 1 << 20, PART_ALIGNMENT = 64, MOST_PARTS = 5 + 2 * MOST_FORECASTS };

typedef struct {
    const Tables *tables;
    const Recursion *recursion;
    Period *period;
    Prices *prices;
    Arena arena;
} Pricing;

/* Arrays that go in one copy, and the pointers that are to find them. */
typedef struct {
    int count;
    size_t bytes;
    struct {
        const void **pointer;
        size_t at, bytes;
    } part[MOST_PARTS];
} Packing;

static void pack(Packing *packing, const void **pointer, size_t bytes) {
    packing->part[packing->count].pointer = pointer;
    packing->part[packing->count].at = packing->bytes;
    packing->part[packing->count++].bytes = bytes;
    packing->bytes += (bytes + PART_ALIGNMENT - 1) / PART_ALIGNMENT * PART_ALIGNMENT;
}
#define PACK(packing, array, count) pack(packing, (const void **)&(array), (size_t)(count) * sizeof *(array))

/* `usable` turns false if the x is too large to tabulate. */
static Status tabulate_operand(Pricing *job, int k, Packing *packing, bool *usable) {
    Environment *environment = job->recursion->environment;
    const GridShape *shape = &job->period->work.shape;
    const int node = job->recursion->forecasts->forecast[k].now.node;
    const Uses uses = environment->graph->node[node].uses;
    const double points = environment_points(environment, uses);
    int32_t step[TOMORROW], *place;
    double *operand;
    *usable &= points <= fmin(fmax(OPERANDS_A_STATE * (double)job->recursion->states, SMALL_OPERAND), INT32_MAX);
    if (!*usable)
        return OK;
    NEW(&job->arena, operand, points, environment->log);
    NEW(&job->arena, place, (int64_t)shape->nz + shape->nx + shape->nn + shape->nh, environment->log);
    TRY(lattice_tabulate(environment, node, uses, COMPILE_FAST, operand));
    job->prices->operand[k] = operand, job->prices->place[k] = place;
    steps_within(environment->size, uses, step);
    for (int first = SHOCK; first < TOMORROW; first += MAX_AXES)
        place = list_offsets(environment->size, USES_AXES(first), step, place);
    PACK(packing, job->prices->operand[k], points);
    PACK(packing, job->prices->place[k], place - job->prices->place[k]);
    return OK;
}

static Status send_prices(Pricing *job, bool *usable) {
    Backend *backend = job->period->backend;
    const Lottery *lottery = job->tables->lottery;
    const int forecasts = job->recursion->forecasts->count;
    Leads *leads = &job->prices->leads;
    Packing packing = {0};
    char *host, *held;
    *leads = job->tables->leads, leads->lottery = lottery->rows;
    PACK(&packing, leads->lottery.start, lottery->states + 1);
    PACK(&packing, leads->lottery.column, lottery->entries);
    PACK(&packing, leads->lottery.weight, lottery->entries);
    PACK(&packing, leads->row, (int64_t)leads->nz + leads->inner);
    PACK(&packing, leads->shift, (int64_t)leads->nz + leads->inner);
    for (int k = 0; k < forecasts; k++)
        TRY(tabulate_operand(job, k, &packing, usable));
    if (!*usable)
        return OK;
    const size_t bytes = packing.bytes + sizeof(Prices);
    NEW(&job->arena, host, bytes, backend->log);
    TRY(backend->operations->hold(backend, STORE_PRICES,
                                  bytes + (size_t)forecasts * (size_t)job->tables->points * sizeof(double),
                                  (void **)&held));
    for (int p = 0; p < packing.count; p++) {
        if (packing.part[p].bytes)
            memcpy(host + packing.part[p].at, *packing.part[p].pointer, packing.part[p].bytes);
        *packing.part[p].pointer = held + packing.part[p].at;
    }
    for (int k = 0; k < forecasts; k++)
        job->prices->table[k] = (double *)(held + bytes) + k * job->tables->points;
    memcpy(host + packing.bytes, job->prices, sizeof(Prices));
    job->period->work.prices = (const Prices *)(held + packing.bytes);
    return backend->operations->put(backend, held, host, bytes);
}

Status pricing_send(const Tables *tables, Prices *prices, bool *usable) {
    Pricing job = {tables, tables->recursion, &tables->recursion->engine->period, .prices = prices};
    *usable = true;
    Status status = send_prices(&job, usable);
    arena_free(&job.arena);
    return status;
}
