#include "gpu/stream.h"

#include <string.h>

enum { NON_BLOCKING = 1, MIXINGS_A_ROUND = 16, AGES_A_ROUND = 64 };

static size_t round_bytes(int count) { return (size_t)count * sizeof(Launch); }

Status stream_open(Stream *stream, Gpu *gpu, int capacity, bool batched, Log *log) {
    const size_t bytes = round_bytes(capacity);
    *stream = (Stream){.gpu = gpu, .capacity = capacity, .batched = batched};
    TRY(device_enter(gpu, log));
    TRY(GPU(gpu, log, cuStreamCreate, &stream->handle, NON_BLOCKING));
    stream->post = (Post){gpu, .stream = stream->handle};
    stream->staging = (Staging){gpu, .stream = stream->handle};
    TRY(batched ? depot_carve(gpu, &gpu->pinned, bytes, gpu->batches, (void **)&stream->host, log)
                : GPU(gpu, log, cuMemAllocHost, (void **)&stream->host, bytes));
    return batched ? depot_carve(gpu, &gpu->on_card, bytes, gpu->batches, (void **)&stream->device, log)
                   : device_allocate(gpu, bytes, (void **)&stream->device, log);
}

/* As in gpu_close, faults here are of no consequence. */
void stream_close(Stream *stream) {
    Gpu *gpu = stream->gpu;
    Log ignored = {0};
    if (gpu && stream->handle && device_enter(gpu, &ignored) == OK) {
        staging_close(&stream->staging);
        if (stream->blas)
            gpu->blas.cublasDestroy(stream->blas);
        if (!stream->batched) {
            device_free(gpu, stream->device, round_bytes(stream->capacity), &ignored);
            device_free_pinned(gpu, stream->host);
        }
        GPU(gpu, &ignored, cuStreamDestroy, stream->handle);
    }
    arena_free(&stream->arena);
    log_free(&ignored);
}

Status stream_carve(Stream *stream, size_t bytes, void **memory, Log *log) {
    Gpu *gpu = stream->gpu;
    return depot_carve(gpu, &gpu->on_card, bytes, gpu->batches * stream->capacity, memory, log);
}

/* A team is as large as its products can use, since they are most of its work. */
static int32_t runner_blocks(const Workspace *work) {
    const GridShape *shape = &work->shape;
    int64_t count = state_count(shape), effort = count + count * shock_nodes(shape) / 16;
    if (work->solo.room)
        return 1;
    if (work->blas)
        return blocks_for(count);
    if (runner_kind(work).product != IN_TILES)
        return shape->nx <= 2 * THREADS + 1 ? 1 : blocks_for(shape->nx);
    return effort <= ONE_BLOCK_WORK ? 1 : blocks_for(least(effort / 2, (int64_t)shape->nx * THREADS / NARROWEST_TILE));
}

Status stream_send(Stream *stream, Request *const *requests, int count, Log *log) {
    for (int i = 0; i < count; i++) {
        LaunchArguments *arguments = &stream->host[i].arguments;
        arguments->work = *requests[i]->work;
        arguments->script = *requests[i]->script;
        memcpy(arguments->word, requests[i]->word, sizeof arguments->word);
        arguments->more_words = requests[i]->more_words;
        arguments->blocks = runner_blocks(requests[i]->work);
        arguments->gathered = false;
        stream->host[i].meeting = (Meeting){0};
    }
    return GPU(stream->gpu, log, cuMemcpyHtoDAsync, stream->device, stream->host, round_bytes(count), stream->handle);
}

/* The most turns of `search` that a script can want before it pauses, or as many as are worth queueing. */
static int searches_ahead(const Request *request) {
    const Script *script = request->script;
    const Future *future = &request->work->future;
    if (script->rule == RULE_BELLMAN)
        return script->steps_a_run * (!future->exists ? 1 : future->slots ? 2 : 6);
    int searches = 0, mixes = script->rule == RULE_MIXING;
    for (int at = mixes ? 0 : script->at, stale = future->stale; at < script->start[script->routines]; at++) {
        int code = script->operation[at].code;
        searches += code == DO_RECORD ? stale : code == DO_MAXIMISE;
        stale = code == DO_RECORD ? !future->slots : stale || code == DO_MAXIMISE || code == DO_REFINE;
    }
    return mixes ? searches * MIXINGS_A_ROUND : searches;
}

/* Consecutive requests that have the same code. */
typedef struct {
    const Module *module;
    int first, end;
    int blocks, room; /* the most that any of them could use */
} Group;

static void join_group(Group *group, const Gpu *gpu, const Request *request, bool search) {
    const Workspace *work = request->work;
    bool iterates = request->script->rule == RULE_BELLMAN;
    int64_t count = state_count(&work->shape), room = iterates ? count * (work->single ? 8 : 16) : work->solo.room;
    int blocks = !search              ? runner_blocks(work)
                 : has_controls(work) ? blocks_for(search_extent(work) * lanes_a_state(&work->shape))
                                      : search_blocks(work, iterates ? SEARCH_ALL : work->search.method, count);
    group->blocks = blocks > group->blocks ? blocks : group->blocks;
    if (!search && room > group->room && room <= gpu->room)
        group->room = (int)room;
}

/* Scripts share the card evenly with those of other threads. Teams of one block need no cooperative launch. */
static Status launch_group(Stream *stream, const Group *group, Resumption resumption, Log *log) {
    Gpu *gpu = stream->gpu;
    int members = gpu->members, scripts = group->end - group->first, resumed = resumption;
    int share = group->module->resident / (members > scripts ? members : scripts);
    int stride = (int)least(group->blocks, share > 1 ? share : 1);
    Launch *launches = stream->device + group->first;
    void *arguments[] = {&launches, &stride, &resumed}, *function = group->module->function;
    unsigned blocks = (unsigned)(stride * scripts), threads = (unsigned)group->module->threads;
    if (stride == 1)
        return GPU(gpu, log, cuLaunchKernel, function, blocks, 1, 1, threads, 1, 1, (unsigned)group->room,
                   stream->handle, arguments, NULL);
    return GPU(gpu, log, cuLaunchCooperativeKernel, function, blocks, 1, 1, threads, 1, 1, 0, stream->handle,
               arguments);
}

static Status launch(Stream *stream, Request *const *requests, int count, bool search, Resumption resumption,
                     Log *log) {
    for (int first = 0; first < count;) {
        Group group = {search ? requests[first]->search : requests[first]->runner, first, first, 0, 0};
        for (;
             group.end < count && (search ? requests[group.end]->search : requests[group.end]->runner) == group.module;
             group.end++)
            if (resumption != SEARCH_DONE || searches_ahead(requests[group.end]))
                join_group(&group, stream->gpu, requests[group.end], search);
        if (group.blocks)
            TRY(launch_group(stream, &group, resumption, log));
        first = group.end;
    }
    return OK;
}

Status stream_turn(Stream *stream, Request *const *requests, int count, Resumption resumption, Log *log) {
    if (resumption == SEARCH_DONE)
        TRY(launch(stream, requests, count, true, resumption, log));
    return launch(stream, requests, count, false, resumption, log);
}

Status stream_receive(Stream *stream, Request *const *requests, int count, Log *log) {
    TRY(GPU(stream->gpu, log, cuMemcpyDtoHAsync, stream->host, stream->device, round_bytes(count), stream->handle));
    TRY(GPU(stream->gpu, log, cuStreamSynchronize, stream->handle));
    for (int i = 0; i < count; i++) {
        *requests[i]->work = stream->host[i].arguments.work;
        *requests[i]->script = stream->host[i].arguments.script;
    }
    return OK;
}

/* Cohorts go on for many ages in a round, but a few of them do not hold up the rest of a batch. */
Status stream_start(Stream *stream, Request *const *requests, int count, Log *log) {
    int searches = 0;
    int64_t ages = 0;
    bool waiting = true; /* all of them, for a search */
    for (int i = 0; i < count; i++) {
        int ahead = searches_ahead(requests[i]);
        searches = ahead > searches ? ahead : searches;
        waiting &= runs_model(script_operation(requests[i]->script).code);
        ages += requests[i]->work->cohort.means ? least(requests[i]->script->repeats[0], AGES_A_ROUND) : 0;
    }
    searches = (int)greatest(searches, tasks_for(ages, count));
    TRY(stream_send(stream, requests, count, log));
    if (!waiting)
        TRY(stream_turn(stream, requests, count, NOTHING_DONE, log));
    for (int turn = 0; turn < searches; turn++)
        TRY(stream_turn(stream, requests, count, SEARCH_DONE, log));
    return OK;
}
