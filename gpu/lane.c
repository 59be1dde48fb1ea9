#include "gpu/lane.h"

#include "solver/expr/lattice.h"

#include <string.h>

enum { NON_BLOCKING = 1, ALIGNMENT = 256, LARGEST_SLAB = 64 << 20 };
static const double ONE_BLOCK_WORK = 4096; /* below this, a barrier across blocks costs more than it spreads */

static size_t round_bytes(int count) { return (size_t)count * (sizeof(Reply) + sizeof(Order)); }

Status lane_open(Lane *lane, Gpu *gpu, int capacity, Log *log) {
    *lane = (Lane){.gpu = gpu, .capacity = capacity};
    TRY(device_enter(gpu, log));
    TRY(GPU(gpu, log, cuStreamCreate, &lane->stream, NON_BLOCKING));
    TRY(GPU(gpu, log, cuMemAllocHost, (void **)&lane->host, round_bytes(capacity)));
    return device_allocate(gpu, round_bytes(capacity), (void **)&lane->device, log);
}

/* As in gpu_close, faults here are of no consequence. */
void lane_close(Lane *lane) {
    Gpu *gpu = lane->gpu;
    Log ignored = {0};
    if (gpu && lane->stream && device_enter(gpu, &ignored) == OK) {
        if (lane->blas)
            gpu->blas.cublasDestroy(lane->blas);
        for (Slab *slab = lane->slab; slab; slab = slab->previous)
            device_free(gpu, slab->memory, slab->bytes, &ignored);
        device_free(gpu, lane->device, round_bytes(lane->capacity), &ignored);
        if (lane->host)
            GPU(gpu, &ignored, cuMemFreeHost, lane->host);
        GPU(gpu, &ignored, cuStreamDestroy, lane->stream);
    }
    arena_free(&lane->arena);
    log_free(&ignored);
}

Status lane_carve(Lane *lane, size_t bytes, void **memory, Log *log) {
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!lane->slab || lane->slab->used + bytes > lane->slab->bytes) {
        Slab *slab;
        NEW(&lane->arena, slab, 1, log);
        *slab = (Slab){lane->slab, NULL, bytes * (size_t)least(lane->capacity, LARGEST_SLAB / (int64_t)bytes + 1), 0};
        TRY(device_allocate(lane->gpu, slab->bytes, (void **)&slab->memory, log));
        lane->slab = slab;
    }
    *memory = lane->slab->memory + lane->slab->used;
    lane->slab->used += bytes;
    return OK;
}

static int32_t blocks_for(double items) { return (int32_t)fmin(ceil(items / THREADS), 1 << 20); }

static int32_t search_blocks(const Job *job) {
    double count = (double)level_count(&job->level), actions = (double)job->level.nx * job->level.nh;
    if (job->values.search == SEARCH_DIVIDE)
        return count <= ONE_BLOCK_WORK / 2 ? 1 : blocks_for(2 * count);
    if (job->values.search == SEARCH_ALL || job->values.search == SEARCH_LOST)
        return blocks_for((double)(job->values.last - job->values.first) * (actions < 64 ? 1 : 32));
    return blocks_for(count);
}

void request_plan(Request *request, int operators) {
    Order *order = &request->order;
    const Level *level = &order->job.level;
    double count = (double)level_count(level), nodes = 0;
    for (int s = 0; s < level->shocks; s++)
        nodes += level->size[SHOCK + s];
    double work = count * (1 + nodes / 16);
    /* Sweeping keeps two numbers a block in the scratch array, which has room for half a number a state. */
    int32_t tiles = work <= ONE_BLOCK_WORK
                        ? 1
                        : blocks_for(fmin(work / 2, fmin(level->nx * (double)THREADS / NARROWEST_TILE, count * 64)));
    if (has_few_nodes(level) && !(operators & ON_MASSES))
        tiles = level->nx <= 2 * THREADS + 1 ? 1 : blocks_for(level->nx);
    memset(order->blocks, 0, sizeof order->blocks);
    order->job.operators = operators;
    order->blocks[PREPARE] = operators & (DO_SHIFT | DO_FORGET | DO_REFINE | DO_DOOM) ? blocks_for(count) : 0;
    order->blocks[SWEEP] = operators & DO_SWEEP ? tiles : 0;
    order->blocks[SEARCH] = operators & DO_SEARCH ? search_blocks(&order->job) : 0;
    order->blocks[MEASURE] = operators & DO_MEASURE ? tiles : 0;
    order->blocks[FINISH] = operators & DO_VALUE ? blocks_for(count / 4) : 0;
    order->blocks[MASSES] = operators & ON_MASSES ? (order->job.blas ? blocks_for(count) : tiles) : 0;
    order->blocks[GATHER_VALUES] = order->blocks[SETTLE_VALUES] = order->blocks[GATHER_MASSES] = blocks_for(count);
}

Status lane_send(Lane *lane, Request *const *requests, int count, Log *log) {
    Order *orders = (Order *)((Reply *)memset(lane->host, 0, (size_t)count * sizeof(Reply)) + count);
    for (int i = 0; i < count; i++)
        orders[i] = requests[i]->order;
    return GPU(lane->gpu, log, cuMemcpyHtoDAsync, lane->device, lane->host, round_bytes(count), lane->stream);
}

static const Module *module_of(const Request *request, Kernel kernel) {
    return kernel == SEARCH ? request->search : request->operators;
}

/* The requests from `first` to `end` of a round of `count`, which have the same code. */
typedef struct {
    const Module *module;
    int count, first, end;
    int blocks, room; /* the most that any of them could use */
} Group;

/* Jobs share the card evenly with those of other threads. Teams of one block need no cooperative launch. */
static Status launch_group(Lane *lane, const Group *group, Kernel kernel, Log *log) {
    Gpu *gpu = lane->gpu;
    int members = gpu->members, jobs = group->end - group->first;
    int share = group->module->resident[kernel] / (members > jobs ? members : jobs);
    int stride = (int)least(group->blocks, share > 1 ? share : 1);
    Reply *replies = (Reply *)lane->device + group->first;
    const Order *orders = (const Order *)((Reply *)lane->device + group->count) + group->first;
    void *arguments[] = {&orders, &replies, &stride}, *function = group->module->function[kernel];
    unsigned blocks = (unsigned)(stride * jobs), room = kernel == SWEEP ? (unsigned)group->room : 0;
    if (stride == 1 || kernel == MEASURE || kernel > MASSES)
        return GPU(gpu, log, cuLaunchKernel, function, blocks, 1, 1, THREADS, 1, 1, room, lane->stream, arguments,
                   NULL);
    return GPU(gpu, log, cuLaunchCooperativeKernel, function, blocks, 1, 1, THREADS, 1, 1, 0, lane->stream, arguments);
}

Status lane_launch(Lane *lane, Request *const *requests, int count, Kernel kernel, Log *log) {
    const Order *sent = (const Order *)((const Reply *)lane->host + count);
    for (int first = 0; first < count;) {
        Group group = {module_of(requests[first], kernel), count, first, first, 0, 0};
        for (; group.end < count && module_of(requests[group.end], kernel) == group.module; group.end++) {
            const Order *order = &sent[group.end];
            int64_t room = level_count(&order->job.level) * (order->job.single ? 8 : 16);
            group.blocks = order->blocks[kernel] > group.blocks ? order->blocks[kernel] : group.blocks;
            if (order->blocks[kernel] && room > group.room && room <= lane->gpu->sweep_room)
                group.room = (int)room;
        }
        if (group.blocks)
            TRY(launch_group(lane, &group, kernel, log));
        first = group.end;
    }
    return OK;
}

static double from_key(uint64_t key) {
    uint64_t bits = key >> 63 ? key ^ (uint64_t)1 << 63 : ~key;
    double x;
    memcpy(&x, &bits, sizeof x);
    return key ? x : -INFINITY;
}

Status lane_receive(Lane *lane, Request *const *requests, int count, Log *log) {
    TRY(GPU(lane->gpu, log, cuMemcpyDtoHAsync, lane->host, lane->device, (size_t)count * sizeof(Reply), lane->stream));
    TRY(GPU(lane->gpu, log, cuStreamSynchronize, lane->stream));
    for (int i = 0; i < count; i++) {
        const Reply *reply = (const Reply *)lane->host + i;
        Tally *tally = requests[i]->tally;
        for (int entry = 0; entry < TALLIES; entry++)
            tally->of[entry] = entry == TALLY_LOST ? (double)reply->key[entry] : from_key(reply->key[entry]);
        if (requests[i]->order.job.operators & (DO_VALUE | DO_DOTS))
            memcpy(tally->sum, reply->sum, sizeof tally->sum);
    }
    return OK;
}

Status lane_round(Lane *lane, Request *const *requests, int count, Log *log) {
    TRY(lane_send(lane, requests, count, log));
    for (Kernel kernel = PREPARE; kernel <= MASSES; kernel++)
        TRY(lane_launch(lane, requests, count, kernel, log));
    return lane_receive(lane, requests, count, log);
}
