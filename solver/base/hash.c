#include "solver/base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define XXH_INLINE_ALL /* so that there is no library to find when the program runs */
#include <xxhash.h>

static Hash xxh3(const void *bytes, size_t length) {
    XXH128_hash_t hash = XXH3_128bits(bytes, length);
    return (Hash){hash.low64, hash.high64};
}

/* XXH3's own seed has only 64 bits, so a chain is continued by hashing the two hashes. */
Hash hash_bytes(Hash seed, const void *bytes, size_t length) {
    Hash hash = xxh3(bytes, length);
    return hash_equal(seed, (Hash){0}) ? hash : xxh3((Hash[]){seed, hash}, 2 * sizeof(Hash));
}

Hash hash_string(Hash seed, const char *string) { return hash_bytes(seed, string, strlen(string)); }

Word hash_word(Hash hash) {
    Word word;
    snprintf(word.s, sizeof word.s, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
    return word;
}
