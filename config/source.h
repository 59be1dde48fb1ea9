/* From a file or a caller's bytes to text that ends in its only NUL, without a byte-order mark. */
#ifndef BELLMAN_SOURCE_H
#define BELLMAN_SOURCE_H

#include "solver/base/log.h"

enum { LARGEST_FILE = 256000000 };

/* `text` starts empty. Call text_free whatever the status. */
Status source_read(const char *path, Text *text, Log *log);
Status source_decode(const char *bytes, size_t length, const char *name, Text *text, Log *log);

/* The line of `at`, counting from 1, under any convention for line ends. */
long long source_line(const char *text, const char *at);

#endif
