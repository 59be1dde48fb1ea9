/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). A draw is a function of its counter, so it needs no state. */
#ifndef BELLMAN_PHILOX_H
#define BELLMAN_PHILOX_H

#include <stdint.h>

typedef struct {
    uint32_t word[4];
} Philox;

static inline Philox philox(Philox counter, uint64_t key) {
    uint32_t key0 = (uint32_t)key, key1 = (uint32_t)(key >> 32);
    for (int round = 0; round < 10; round++, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
        uint64_t first = (uint64_t)0xd2511f53 * counter.word[0], second = (uint64_t)0xcd9e8d57 * counter.word[2];
        counter = (Philox){{(uint32_t)(second >> 32) ^ counter.word[1] ^ key0, (uint32_t)second,
                            (uint32_t)(first >> 32) ^ counter.word[3] ^ key1, (uint32_t)first}};
    }
    return counter;
}

/* Uniform on [0, 1), with 53 bits. `agent` is below 2^56 and `draw` below 256. */
static inline double philox_uniform(uint64_t seed, int64_t agent, int64_t period, int draw) {
    Philox counter = {
        {(uint32_t)period, (uint32_t)(period >> 32), (uint32_t)agent, (uint32_t)(agent >> 32) | (uint32_t)draw << 24}};
    Philox bits = philox(counter, seed);
    return (double)(((uint64_t)bits.word[0] << 32 | bits.word[1]) >> 11) * 0x1p-53;
}

#endif
