/* The kernels of one reward, and which of them take a script. */
#ifndef BELLMAN_KIT_H
#define BELLMAN_KIT_H

#include "gpu/request.h"

/* It starts as zeros. */
typedef struct {
    const Module *search;
    const Module *climber, *bare; /* both, or neither */
    const Module *runner;         /* the last that was wanted, and its variant */
    Variant variant;
} Kit;

/* The runners will soon be wanted, so they are compiled beside the search. */
Status kit_load(Kit *kit, Gpu *gpu, const Program *reward, const Workspace *work, Pause pause, Log *log);
/* Gives a request its modules, for its workspace and script. */
Status kit_equip(Kit *kit, Gpu *gpu, Request *request, Log *log);

#endif
