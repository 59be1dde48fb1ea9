/* Work on finished sweeps. */
#ifndef BELLMAN_MERGE_H
#define BELLMAN_MERGE_H

#include "output/reader.h"

/* Joins all the shards of one sweep, given in any order. */
Status merge_shards(const char *const *paths, int count, const char *output, Log *log);
Status sweep_count_failures(Reader *reader, int64_t *runs, int64_t *failed);

#endif
