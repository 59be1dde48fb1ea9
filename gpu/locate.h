/* Where CUDA's libraries may be: a toolkit, a conda environment, or pip's wheels. */
#ifndef BELLMAN_LOCATE_H
#define BELLMAN_LOCATE_H

#include <stdbool.h>

/* Takes an argument for dlopen, which may name no file. */
typedef bool Accept(const char *path, void *context);

/* Offers every copy of `file` in turn, and returns whether one was accepted. The first are those installed together
 * with the library at `companion`, which may be NULL. */
bool locate_library(const char *file, const char *companion, Accept *accept, void *context);

#endif
