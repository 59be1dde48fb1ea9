/* xxHash's XXH3-128, for tables and caches. It guards against accidents, not adversaries. */
#ifndef BELLMAN_HASH_H
#define BELLMAN_HASH_H

#include "solver/base/text.h"

#include <stdint.h>

typedef struct {
    uint64_t low, high;
} Hash;

/* Start from (Hash){0} and feed each result to the next call. */
Hash hash_bytes(Hash seed, const void *bytes, size_t length);
Hash hash_string(Hash seed, const char *string);
Word hash_word(Hash hash);

static inline bool hash_equal(Hash a, Hash b) { return a.low == b.low && a.high == b.high; }

#endif
