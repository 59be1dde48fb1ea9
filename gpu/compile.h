/* From a Program to machine code for one card. */
#ifndef BELLMAN_COMPILE_H
#define BELLMAN_COMPILE_H

#include "gpu/driver.h"
#include "gpu/kernels/launch.h"
#include "solver/expr/program.h"

/* The file reward.cuh that kernels/model.cuh includes. It holds no number that a parameter could change. */
void print_reward(const Program *program, const Workspace *work, Text *source);

/* The CUBIN of the search kernel for a printed reward or, if that is NULL, of run_script. It comes from the
 * cache on disk where it can; `compiled` says whether it did not. */
Status compile_kernels(const Nvrtc *compiler, const char *reward, RunnerKind kind, int architecture, bool use_cache,
                       Arena *arena, const void **cubin, bool *compiled, Log *log);

#endif
