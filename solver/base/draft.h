/* A file written beside its destination and renamed over it, so that a fault never damages the old one. */
#ifndef BELLMAN_DRAFT_H
#define BELLMAN_DRAFT_H

#include "solver/base/log.h"

#include <limits.h>

typedef struct {
    char path[PATH_MAX];           /* the destination, links followed */
    char temporary[PATH_MAX + 64]; /* exists, empty, after draft_begin */
} Draft;

Status draft_begin(Draft *draft, const char *path, Log *log);
/* Syncs and renames if `status` is OK, and removes the temporary file otherwise. */
Status draft_end(Draft *draft, Status status, Log *log);
/* Sets the disk to work on what has been written so far, so that draft_end has less to wait for. */
void draft_start_writeback(int file);

/* Finds out before long work whether `path` could be written. */
Status draft_probe(const char *path, Log *log);
Status draft_write(const char *path, const void *bytes, size_t length, Log *log);
bool same_file(const char *a, const char *b);

#endif
