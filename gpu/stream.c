#include "gpu/stream.h"

#include <string.h>

enum { NON_BLOCKING = 1, UNTIMED = 2, NOT_READY = 600, LINE = 128 };

/* The list of a round's places goes just before the launches, so that one copy takes both. */
static size_t list_bytes(int capacity) { return (size_t)tasks_for(capacity * (int64_t)sizeof(int32_t), LINE) * LINE; }
static size_t round_bytes(int capacity) { return list_bytes(capacity) + (size_t)(capacity + 1) * sizeof(Launch); }

Status stream_open(Stream *stream, Gpu *gpu, int capacity, bool batched, Log *log) {
    const size_t bytes = round_bytes(capacity), staged = capacity > 1 ? 0 : batched ? STAGING_BYTES / 2 : STAGING_BYTES;
    char *host, *device;
    *stream = (Stream){.gpu = gpu, .capacity = capacity, .batched = batched};
    NEW_ROOM(&stream->arena, stream->group, 2 * capacity, log);
    TRY(device_enter(gpu, log));
    TRY(GPU(gpu, log, cuStreamCreate, &stream->handle, NON_BLOCKING));
    stream->post = (Post){gpu, stream->handle, .batched = batched};
    TRY(device_pin(gpu, batched, bytes + staged, (void **)&host, log));
    stream->host = (Launch *)(host + list_bytes(capacity));
    stream->staging = (Staging){gpu, stream->handle, host + bytes, .bytes = staged};
    TRY(batched ? depot_carve(gpu, &gpu->on_card, bytes, gpu->batches, (void **)&device, log)
                : device_allocate(gpu, bytes, (void **)&device, log));
    stream->device = (Launch *)(device + list_bytes(capacity));
    return OK;
}

/* As in gpu_close, faults here are of no consequence. */
void stream_close(Stream *stream) {
    Gpu *gpu = stream->gpu;
    Log ignored = {0};
    if (gpu && stream->handle && device_enter(gpu, &ignored) == OK) {
        if (stream->blas)
            gpu->blas.cublasDestroy(stream->blas);
        if (stream->event)
            GPU(gpu, &ignored, cuEventDestroy, stream->event);
        if (stream->side)
            GPU(gpu, &ignored, cuStreamDestroy, stream->side);
        post_close(&stream->post);
        if (stream->device && !stream->batched)
            device_free(gpu, (char *)stream->device - list_bytes(stream->capacity), round_bytes(stream->capacity),
                        &ignored);
        if (stream->host && !stream->batched)
            device_free_pinned(gpu, (char *)stream->host - list_bytes(stream->capacity));
        GPU(gpu, &ignored, cuStreamDestroy, stream->handle);
    }
    hoard_empty(&stream->hoard);
    arena_free(&stream->arena);
    log_free(&ignored);
}

Status stream_carve(Stream *stream, size_t bytes, void **memory, Log *log) {
    Gpu *gpu = stream->gpu;
    return depot_carve(gpu, &gpu->on_card, bytes, gpu->batches * stream->capacity, memory, log);
}

void stream_pack(Stream *stream, Request *request) {
    Launch *launch = &stream->host[request->place];
    LaunchArguments *arguments = &launch->arguments;
    request_measure(request, stream->gpu, stream->capacity);
    arguments->work = *request->work;
    arguments->script = *request->script;
    memcpy(arguments->word, request->word, sizeof arguments->word);
    arguments->more_words = request->more_words;
    arguments->blocks = request->appetite[0][DUTY_SEQUEL].blocks;
    arguments->legs = request->legs - 1;
    for (int leg = 1; leg < request->rung_legs; leg++)
        arguments->blocks_then[request->script->iteration.rungs - leg] = request->appetite[leg][DUTY_SEQUEL].blocks;
    arguments->gathered = false;
    launch->meeting = (Meeting){0};
}

void stream_unpack(const Stream *stream, Request *request) {
    *request->work = stream->host[request->place].arguments.work;
    *request->script = stream->host[request->place].arguments.script;
}

Status stream_send(Stream *stream, Request *const *requests, int count, Round *round, Log *log) {
    int32_t *place = (int32_t *)stream->host - count;
    stream->first = stream->capacity, stream->end = 0;
    for (int i = 0; i < count; i++) {
        place[i] = requests[i]->place;
        stream->first = (int)least(stream->first, place[i]), stream->end = (int)greatest(stream->end, place[i] + 1);
    }
    int32_t *held = (int32_t *)stream->device - count;
    *round = (Round){stream->gpu,  stream->handle, requests, count, stream->device, stream->end > 1 ? held : NULL,
                     stream->group};
    return GPU(stream->gpu, log, cuMemcpyHtoDAsync, held, place,
               (size_t)count * sizeof *place + (size_t)stream->end * sizeof(Launch), stream->handle);
}

Status stream_recall(Stream *stream, Log *log) {
    return GPU(stream->gpu, log, cuMemcpyDtoHAsync, stream->host + stream->first, stream->device + stream->first,
               (size_t)(stream->end - stream->first) * sizeof(Launch), stream->handle);
}

static Status wait_for(const Stream *stream, void *follower, void *leader, Log *log) {
    TRY(GPU(stream->gpu, log, cuEventRecord, stream->event, leader));
    return GPU(stream->gpu, log, cuStreamWaitEvent, follower, stream->event, 0);
}

static Status launch_part(Round part, int first, int end, void *handle, Log *log) {
    part.stream = handle, part.request += first, part.place += first, part.count = end - first;
    return part.count ? round_launch(&part, log) : OK;
}

/* A few runs may have a reward of their own, as where an exponent is whole. Their launches take as long as those of all
 * the others, so they go beside them. The requests are in order of their searches, so the middle one has the commonest.
 */
static Status launch_in_parts(Stream *stream, const Round *round, Log *log) {
    int first, end;
    requests_in_common(round->request, round->count, &first, &end);
    if (end - first == round->count)
        return round_launch(round, log);
    if (!stream->side)
        TRY(GPU(stream->gpu, log, cuStreamCreate, &stream->side, NON_BLOCKING));
    if (!stream->event)
        TRY(GPU(stream->gpu, log, cuEventCreate, &stream->event, UNTIMED));
    TRY(wait_for(stream, stream->side, stream->handle, log));
    TRY(launch_part(*round, 0, first, stream->side, log));
    TRY(launch_part(*round, end, round->count, stream->side, log));
    TRY(launch_part(*round, first, end, stream->handle, log));
    return wait_for(stream, stream->handle, stream->side, log);
}

Status stream_start(Stream *stream, Request *const *requests, int count, Log *log) {
    Round round;
    TRY(stream_send(stream, requests, count, &round, log));
    TRY(launch_in_parts(stream, &round, log));
    return stream_recall(stream, log);
}

bool stream_is_busy(const Stream *stream) { return stream->gpu->driver.cuStreamQuery(stream->handle) == NOT_READY; }
Status stream_wait(const Stream *stream, Log *log) {
    return GPU(stream->gpu, log, cuStreamSynchronize, stream->handle);
}

/* One delivery takes a script's results away and brings the next, so they have two places by turns. */
Status stream_queue(Stream *stream, Request *request, Log *log) {
    Launch *launch = stream->device + (stream->slot ^= 1);
    stream->queuing = stream->busy = true;
    stream_pack(stream, request);
    TRY(post_put(&stream->post, NULL, launch, stream->host, sizeof *launch, log));
    TRY(post_send(&stream->post, log));
    TRY(round_launch(&(Round){stream->gpu, stream->handle, &request, 1, launch, NULL, stream->group}, log));
    return post_get(&stream->post, NULL, request->script, &launch->arguments.script, sizeof *request->script, log);
}
