#include "gpu/stream.h"

#include <string.h>

enum { NON_BLOCKING = 1, MIXINGS_A_ROUND = 16, AGES_A_ROUND = 64 };
enum { FEWEST_THREADS = 128, STATES_A_THREAD = 16 };

static size_t round_bytes(int count) { return (size_t)count * sizeof(Launch); }

Status stream_open(Stream *stream, Gpu *gpu, int capacity, bool batched, Log *log) {
    const size_t bytes = round_bytes(capacity), staged = capacity > 1 ? 0 : batched ? STAGING_BYTES / 2 : STAGING_BYTES;
    *stream = (Stream){.gpu = gpu, .capacity = capacity, .batched = batched};
    NEW(&stream->arena, stream->runner, capacity, log);
    NEW(&stream->arena, stream->search, capacity, log);
    TRY(device_enter(gpu, log));
    TRY(GPU(gpu, log, cuStreamCreate, &stream->handle, NON_BLOCKING));
    stream->post = (Post){gpu, .stream = stream->handle};
    TRY(batched ? depot_carve(gpu, &gpu->pinned, bytes + staged, gpu->batches, (void **)&stream->host, log)
                : GPU(gpu, log, cuMemAllocHost, (void **)&stream->host, bytes + staged));
    stream->staging = (Staging){gpu, stream->handle, (char *)stream->host + bytes, .bytes = staged};
    return batched ? depot_carve(gpu, &gpu->on_card, bytes, gpu->batches, (void **)&stream->device, log)
                   : device_allocate(gpu, bytes, (void **)&stream->device, log);
}

/* As in gpu_close, faults here are of no consequence. */
void stream_close(Stream *stream) {
    Gpu *gpu = stream->gpu;
    Log ignored = {0};
    if (gpu && stream->handle && device_enter(gpu, &ignored) == OK) {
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
    if (has_few_nodes(shape) && !work->vectors)
        return count - shape->nz <= ONE_BLOCK_WORK ? 1 : blocks_for(tasks_for(count, 4));
    return effort <= ONE_BLOCK_WORK ? 1 : blocks_for(least(effort / 2, (int64_t)shape->nx * THREADS / NARROWEST_TILE));
}

/* The most turns of `search` that a script can want before it pauses, or as many as are worth queueing. */
static int searches_ahead(const Request *request) {
    const Script *script = request->script;
    const Future *future = &request->work->future;
    if (script->rule == RULE_BELLMAN)
        return (int)greatest(script->steps_a_run, !future->exists ? 0 : future->slots ? 12 : 36);
    int searches = 0, mixes = script->rule == RULE_MIXING;
    for (int at = mixes ? 0 : script->at, stale = future->stale; at < script->start[script->routines]; at++) {
        int code = script->operation[at].code;
        searches += code == DO_RECORD ? stale : code == DO_MAXIMISE;
        stale = code == DO_RECORD ? !future->slots : stale || code == DO_MAXIMISE || code == DO_REFINE;
    }
    return mixes ? searches * MIXINGS_A_ROUND : searches;
}

/* On a crowded card, a model with few states takes a small block, so that more of them run at once. */
static int runner_threads(const Gpu *gpu, const Request *request) {
    const Workspace *work = request->work;
    int threads = request->runner->alone.threads;
    while (threads > FEWEST_THREADS && !work->solo.room && gpu->members > request->runner->alone.resident &&
           state_count(&work->shape) <= threads / 2 * STATES_A_THREAD)
        threads /= 2;
    return threads;
}

static void join_group(Group *group, const Gpu *gpu, const Request *request, bool search) {
    const Workspace *work = request->work;
    const bool searches = searches_ahead(request);
    group->end++, group->searches |= searches;
    if (search && !searches)
        return;
    bool iterates = request->script->rule == RULE_BELLMAN;
    int64_t count = state_count(&work->shape), room = iterates ? count * (work->single ? 8 : 16) : work->solo.room;
    int blocks = !search              ? runner_blocks(work)
                 : has_controls(work) ? blocks_for(search_extent(work) * lanes_a_state(&work->shape))
                                      : search_blocks(work, iterates ? SEARCH_ALL : work->search.method, count);
    group->blocks = blocks > group->blocks ? blocks : group->blocks;
    group->threads =
        (int)greatest(group->threads, search ? group->module->alone.threads : runner_threads(gpu, request));
    if (!search && room > group->room && room <= gpu->room)
        group->room = (int)room;
}

/* Scripts share the card evenly with those of other threads. Teams of one block need no cooperative launch. */
static Status launch_group(Stream *stream, const Group *group, Resumption resumption, Log *log) {
    Gpu *gpu = stream->gpu;
    if (resumption == SEARCH_DONE && !group->searches)
        return OK;
    int members = gpu->members, scripts = group->end - group->first, resumed = resumption;
    const Occupancy team = members > 1 ? group->module->shared : group->module->alone;
    int share = team.resident / (members > scripts ? members : scripts);
    int stride = (int)least(group->blocks, share > 1 ? share : 1);
    Launch *launches = stream->device + group->first;
    void *arguments[] = {&launches, &stride, &resumed}, *function = group->module->function;
    unsigned blocks = (unsigned)(stride * scripts), threads = (unsigned)(stride == 1 ? group->threads : team.threads);
    if (stride == 1)
        return GPU(gpu, log, cuLaunchKernel, function, blocks, 1, 1, threads, 1, 1, (unsigned)group->room,
                   stream->handle, arguments, NULL);
    return GPU(gpu, log, cuLaunchCooperativeKernel, function, blocks, 1, 1, threads, 1, 1, 0, stream->handle,
               arguments);
}

static int find_groups(const Gpu *gpu, Request *const *requests, int count, bool search, Group *group) {
    int groups = 0;
    for (int i = 0; i < count; i++) {
        const Module *module = search ? requests[i]->search : requests[i]->runner;
        if (!groups || module != group[groups - 1].module)
            group[groups++] = (Group){module, .first = i, .end = i};
        join_group(&group[groups - 1], gpu, requests[i], search);
    }
    return groups;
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

Status stream_turns(Stream *stream, Request *const *requests, int count, Resumption resumption, int turns, Log *log) {
    const int searches = find_groups(stream->gpu, requests, count, true, stream->search),
              runners = find_groups(stream->gpu, requests, count, false, stream->runner);
    for (; turns--; resumption = SEARCH_DONE) {
        for (int g = 0; g < searches && resumption == SEARCH_DONE; g++)
            TRY(launch_group(stream, &stream->search[g], resumption, log));
        for (int g = 0; g < runners; g++)
            TRY(launch_group(stream, &stream->runner[g], resumption, log));
    }
    return OK;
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
    return stream_turns(stream, requests, count, waiting ? SEARCH_DONE : NOTHING_DONE, searches + !waiting, log);
}
