/* The hash that files keep: a sweep's fingerprint and its journal's checksums. Resuming and merging compare these with
 * what any release wrote, so it must never change. For everything else there is hash.h. */
#ifndef BELLMAN_FINGERPRINT_H
#define BELLMAN_FINGERPRINT_H

#include "solver/base/hash.h"

/* Start from (Hash){0} and feed each result to the next call. */
Hash fingerprint_bytes(Hash seed, const void *bytes, size_t length);

#endif
