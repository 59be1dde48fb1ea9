#include "gpu/post.h"

#include <string.h>

enum { LINE = 128 };

typedef struct Pinned {
    _Alignas(LINE) char goods[POST_BYTES];
    Parcel parcel[MOST_PARCELS];
    void *host[MOST_PARCELS]; /* where a parcel from the card goes on to */
    int32_t first[MOST_PARCELS + 1];
} Pinned;

/* Gives room for the goods of one more parcel. */
static Status make_room(Post *post, const void *sender, size_t bytes, uint32_t **goods, Log *log) {
    if (!post->pinned) {
        TRY(device_module(post->gpu, NULL, NULL, (Pause){0}, &post->module, log));
        TRY(depot_carve(post->gpu, &post->gpu->pinned, sizeof *post->pinned, post->gpu->batches, (void **)&post->pinned,
                        log));
    }
    if (post->parcels == MOST_PARCELS || post->used + bytes > POST_BYTES)
        TRY(post_deliver(post, log));
    if (!post->parcels || sender != post->sender)
        post->pinned->first[post->senders++] = post->parcels;
    post->sender = sender;
    *goods = (uint32_t *)(post->pinned->goods + post->used);
    post->used += (bytes + LINE - 1) / LINE * LINE;
    return OK;
}

Status post_put(Post *post, const void *sender, void *memory, const void *host, size_t bytes, Log *log) {
    uint32_t *goods;
    TRY(make_room(post, sender, bytes, &goods, log));
    post->gpu->upload_bytes += (long long)bytes;
    post->pinned->host[post->parcels] = NULL;
    post->pinned->parcel[post->parcels++] =
        (Parcel){memory, memcpy(goods, host, bytes), (int64_t)(bytes / sizeof *goods)};
    return OK;
}

Status post_get(Post *post, const void *sender, void *host, const void *memory, size_t bytes, Log *log) {
    uint32_t *goods;
    TRY(make_room(post, sender, bytes, &goods, log));
    post->pinned->host[post->parcels] = host;
    post->pinned->parcel[post->parcels++] = (Parcel){goods, memory, (int64_t)(bytes / sizeof *goods)};
    return OK;
}

Status post_deliver(Post *post, Log *log) {
    Pinned *pinned = post->pinned;
    int32_t parcels = post->parcels, senders = post->senders;
    if (post->lost)
        return FAIL(log, MACHINE_FAULT, "a copy to or from the GPU has failed");
    if (!parcels)
        return OK;
    post->parcels = post->senders = 0, post->used = 0;
    pinned->first[senders] = parcels;
    void *list = pinned->parcel, *first = pinned->first, *arguments[] = {&list, &first};
    post->lost = true;
    TRY(GPU(post->gpu, log, cuLaunchKernel, post->module->function, (unsigned)senders, 1, 1, THREADS, 1, 1, 0,
            post->stream, arguments, NULL));
    TRY(GPU(post->gpu, log, cuStreamSynchronize, post->stream));
    post->lost = false;
    for (int32_t p = 0; p < parcels; p++)
        if (pinned->host[p])
            memcpy(pinned->host[p], pinned->parcel[p].to, (size_t)pinned->parcel[p].words * sizeof(uint32_t));
    return OK;
}
