#ifndef BELLMAN_FUZZ_H
#define BELLMAN_FUZZ_H

#include "solver/base/log.h"

#include <stdint.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A refusal comes with a message, and a success without one. */
static inline void require_explained(Status status, const Log *log) { REQUIRE((status == OK) == !log->error_count); }

#endif
