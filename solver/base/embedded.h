/* Files compiled into the program by embed_files() in CMake. A table ends with a NULL path. */
#ifndef BELLMAN_EMBEDDED_H
#define BELLMAN_EMBEDDED_H

typedef struct {
    const char *path, *text;
} Embedded;

#endif
