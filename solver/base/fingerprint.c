#include "solver/base/fingerprint.h"

#include <string.h>

static uint64_t scramble(uint64_t x, uint64_t odd) {
    x *= odd;
    return x ^ x >> 32;
}

/* One-to-one in the state for any input, so a difference once made is never lost by chance. */
static Hash absorb(Hash state, uint64_t first, uint64_t second) {
    uint64_t low = scramble(scramble(state.low ^ first, 0x9e3779b97f4a7c15), 0xd6e8feb86659fd93);
    uint64_t high = scramble(scramble(state.high ^ second, 0xbf58476d1ce4e5b9), 0x94d049bb133111eb);
    return (Hash){low + high + 1, low + 2 * high};
}

Hash fingerprint_bytes(Hash seed, const void *bytes, size_t length) {
    const char *at = bytes;
    uint64_t words[2];
    size_t left = length;
    for (; left >= sizeof words; left -= sizeof words, at += sizeof words) {
        memcpy(words, at, sizeof words);
        seed = absorb(seed, words[0], words[1]);
    }
    words[0] = words[1] = 0;
    if (left)
        memcpy(words, at, left);
    return absorb(absorb(seed, words[0], words[1]), length, 0);
}
