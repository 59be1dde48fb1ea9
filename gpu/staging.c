#include "gpu/staging.h"

enum { LARGEST_UNSTAGED = 64 << 10 };

static char *take_turn(Staging *staging) {
    return staging->pinned + (size_t)(staging->turn ^= 1) * (staging->bytes / 2);
}
static size_t piece_of(const Staging *staging, size_t left) {
    return left < staging->bytes / 2 ? left : staging->bytes / 2;
}
static Status await(const Staging *staging, Log *log) {
    return GPU(staging->gpu, log, cuStreamSynchronize, staging->stream);
}

static Status fetch(const Staging *staging, void *host, const void *memory, size_t bytes, Log *log) {
    return GPU(staging->gpu, log, cuMemcpyDtoHAsync, host, memory, bytes, staging->stream);
}

Status staging_put(Staging *staging, Pool *pool, void *memory, const void *host, size_t bytes, Log *log) {
    if (!staging->bytes || bytes <= LARGEST_UNSTAGED)
        return device_upload(staging->gpu, staging->stream, memory, host, bytes, log);
    for (size_t done = 0; done < bytes; done += staging->bytes / 2) {
        char *buffer = take_turn(staging);
        pool_copy(pool, buffer, (const char *)host + done, piece_of(staging, bytes - done));
        TRY(await(staging, log));
        TRY(device_upload(staging->gpu, staging->stream, (char *)memory + done, buffer, piece_of(staging, bytes - done),
                          log));
    }
    return OK;
}

static Status get_in_pieces(Staging *staging, Pool *pool, Copy copy, Log *log) {
    if (!staging->bytes) {
        TRY(fetch(staging, copy.host, copy.memory, copy.bytes, log));
        return await(staging, log);
    }
    char *buffer = take_turn(staging);
    TRY(fetch(staging, buffer, copy.memory, piece_of(staging, copy.bytes), log));
    for (size_t done = 0, next = staging->bytes / 2; done < copy.bytes; done = next, next += staging->bytes / 2) {
        const char *arrived = buffer;
        TRY(await(staging, log));
        if (next < copy.bytes)
            TRY(fetch(staging, buffer = take_turn(staging), (const char *)copy.memory + next,
                      piece_of(staging, copy.bytes - next), log));
        pool_copy(pool, (char *)copy.host + done, arrived, piece_of(staging, copy.bytes - done));
    }
    return OK;
}

Status staging_get(Staging *staging, Pool *pool, const Copy *copy, int copies, Log *log) {
    size_t bytes = 0;
    for (int c = 0; c < copies; c++)
        bytes += copy[c].bytes;
    if (bytes > staging->bytes) {
        for (int c = 0; c < copies; c++)
            TRY(get_in_pieces(staging, pool, copy[c], log));
        return OK;
    }
    for (size_t c = 0, at = 0; c < (size_t)copies; at += copy[c++].bytes)
        TRY(fetch(staging, staging->pinned + at, copy[c].memory, copy[c].bytes, log));
    TRY(await(staging, log));
    for (size_t c = 0, at = 0; c < (size_t)copies; at += copy[c++].bytes)
        pool_copy(pool, copy[c].host, staging->pinned + at, copy[c].bytes);
    return OK;
}
