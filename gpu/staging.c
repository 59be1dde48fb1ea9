#include "gpu/staging.h"

enum { BUFFER_BYTES = 4 << 20, SMALLEST_STAGED = 1 << 20, FEWEST_THREADS = 4 };
static const double WORTH_PINNING = 3e7; /* bytes that the driver copies in the time that pinning takes */

/* Gives whether a copy is to be staged. */
static Status prepare(Staging *staging, const Pool *pool, size_t bytes, bool *staged, Log *log) {
    *staged = bytes >= SMALLEST_STAGED && pool_size(pool) >= FEWEST_THREADS &&
              (staging->unstaged += (double)bytes) > WORTH_PINNING;
    return *staged && !staging->pinned
               ? GPU(staging->gpu, log, cuMemAllocHost, (void **)&staging->pinned, 2 * (size_t)BUFFER_BYTES)
               : OK;
}

static char *take_turn(Staging *staging) { return staging->pinned + (size_t)(staging->turn ^= 1) * BUFFER_BYTES; }
static size_t piece_of(size_t left) { return left < BUFFER_BYTES ? left : BUFFER_BYTES; }

Status staging_put(Staging *staging, Pool *pool, void *memory, const void *host, size_t bytes, Log *log) {
    bool staged;
    TRY(prepare(staging, pool, bytes, &staged, log));
    for (size_t done = 0; done < bytes && staged; done += BUFFER_BYTES) {
        char *buffer = take_turn(staging);
        pool_copy(pool, buffer, (const char *)host + done, piece_of(bytes - done));
        TRY(GPU(staging->gpu, log, cuStreamSynchronize, staging->stream));
        TRY(device_upload(staging->gpu, staging->stream, (char *)memory + done, buffer, piece_of(bytes - done), log));
    }
    return staged ? OK : device_upload(staging->gpu, staging->stream, memory, host, bytes, log);
}

Status staging_get(Staging *staging, Pool *pool, void *host, const void *memory, size_t bytes, Log *log) {
    Gpu *gpu = staging->gpu;
    bool staged;
    TRY(prepare(staging, pool, bytes, &staged, log));
    if (!staged) {
        TRY(GPU(gpu, log, cuMemcpyDtoHAsync, host, memory, bytes, staging->stream));
        return GPU(gpu, log, cuStreamSynchronize, staging->stream);
    }
    char *buffer = take_turn(staging);
    TRY(GPU(gpu, log, cuMemcpyDtoHAsync, buffer, memory, piece_of(bytes), staging->stream));
    for (size_t done = 0, next = BUFFER_BYTES; done < bytes; done = next, next += BUFFER_BYTES) {
        const char *arrived = buffer;
        TRY(GPU(gpu, log, cuStreamSynchronize, staging->stream));
        if (next < bytes)
            TRY(GPU(gpu, log, cuMemcpyDtoHAsync, buffer = take_turn(staging), (const char *)memory + next,
                    piece_of(bytes - next), staging->stream));
        pool_copy(pool, (char *)host + done, arrived, piece_of(bytes - done));
    }
    return OK;
}

void staging_close(Staging *staging) { device_free_pinned(staging->gpu, staging->pinned); }
