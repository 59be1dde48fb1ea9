/* A hash table from names to numbers. It keeps the caller's pointers, not copies. */
#ifndef BELLMAN_NAMES_H
#define BELLMAN_NAMES_H

#include <stdbool.h>
#include <stddef.h>

enum { NO_NAME = -1 };

/* Start from {0}, or from {.any_case = true}. A failed allocation sets `failed`, and the name is not stored. */
typedef struct {
    struct NameSlot *slot;
    size_t count, capacity;
    bool any_case, failed;
} Names;

void names_put(Names *names, const char *name, int value);
int names_find(const Names *names, const char *text, size_t length);
void names_free(Names *names);

#endif
