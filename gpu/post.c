#include "gpu/post.h"

#include <string.h>

enum { LINE = 128 };

typedef struct Pinned {
    _Alignas(LINE) char goods[POST_BYTES];
    Parcel parcel[MOST_PARCELS];
    void *host[MOST_PARCELS]; /* where a parcel from the card goes on to */
    int32_t first[MOST_PARCELS + 1];
} Pinned;

static Status open_post(Post *post, Log *log) {
    Gpu *gpu = post->gpu;
    TRY(device_modules(gpu, &(Recipe){.kernel = KERNEL_DELIVER}, 1, (Pause){0}, &post->module, log));
    return device_pin(gpu, post->batched, sizeof *post->pinned, (void **)&post->pinned, log);
}

void post_close(Post *post) {
    if (!post->batched)
        device_free_pinned(post->gpu, post->pinned);
}

static bool overlaps_unsent(const Post *post, const void *memory, size_t bytes) {
    for (int32_t p = post->sent; p < post->parcels; p++) {
        const Parcel *parcel = &post->pinned->parcel[p];
        const uintptr_t other = (uintptr_t)(post->pinned->host[p] ? parcel->from : parcel->to);
        if (other < (uintptr_t)memory + bytes && (uintptr_t)memory < other + (size_t)parcel->words * sizeof(uint32_t))
            return true;
    }
    return false;
}

/* Gives room for the goods of one more parcel, to or from that memory on the card. */
static Status make_room(Post *post, const void *sender, const void *memory, size_t bytes, uint32_t **goods, Log *log) {
    if (!post->pinned)
        TRY(open_post(post, log));
    if (post->parcels == MOST_PARCELS || post->used + bytes > POST_BYTES)
        TRY(post_deliver(post, log));
    if (!sender && overlaps_unsent(post, memory, bytes))
        TRY(post_send(post, log));
    if (post->parcels == post->sent || !sender || sender != post->sender)
        post->pinned->first[post->senders++] = post->parcels;
    post->sender = sender;
    *goods = (uint32_t *)(post->pinned->goods + post->used);
    post->used += (bytes + LINE - 1) / LINE * LINE;
    return OK;
}

Status post_put(Post *post, const void *sender, void *memory, const void *host, size_t bytes, Log *log) {
    uint32_t *goods;
    TRY(make_room(post, sender, memory, bytes, &goods, log));
    post->pinned->host[post->parcels] = NULL;
    post->pinned->parcel[post->parcels++] =
        (Parcel){memory, memcpy(goods, host, bytes), (int64_t)(bytes / sizeof *goods)};
    return OK;
}

Status post_get(Post *post, const void *sender, void *host, const void *memory, size_t bytes, Log *log) {
    uint32_t *goods;
    TRY(make_room(post, sender, memory, bytes, &goods, log));
    post->pinned->host[post->parcels] = host;
    post->pinned->parcel[post->parcels++] = (Parcel){goods, memory, (int64_t)(bytes / sizeof *goods)};
    return OK;
}

static Status launch(Post *post, Log *log) {
    const int32_t senders = post->senders - post->senders_sent;
    const bool singly = senders == post->parcels - post->sent;
    void *list = post->pinned->parcel + (singly ? post->sent : 0),
         *first = singly ? NULL : post->pinned->first + post->senders_sent, *arguments[] = {&list, &first};
    post->pinned->first[post->senders] = post->sent = post->parcels, post->senders_sent = post->senders;
    return GPU(post->gpu, log, cuLaunchKernel, post->module->function, (unsigned)senders, 1, 1, THREADS, 1, 1, 0,
               post->stream, arguments, NULL);
}

Status post_send(Post *post, Log *log) {
    if (post->lost)
        return FAIL(log, MACHINE_FAULT, "a copy to or from the GPU has failed");
    const Status status = post->sent < post->parcels ? launch(post, log) : OK;
    post->lost = status != OK;
    return status;
}

Status post_deliver(Post *post, Log *log) {
    const Pinned *pinned = post->pinned;
    const int32_t parcels = post->parcels;
    Status status = post_send(post, log);
    if (status == OK && parcels)
        status = GPU(post->gpu, log, cuStreamSynchronize, post->stream);
    post->lost = status != OK;
    post->parcels = post->senders = post->sent = post->senders_sent = 0, post->used = 0;
    for (int32_t p = 0; p < parcels && status == OK; p++)
        if (pinned->host[p])
            memcpy(pinned->host[p], pinned->parcel[p].to, (size_t)pinned->parcel[p].words * sizeof(uint32_t));
    return status;
}
