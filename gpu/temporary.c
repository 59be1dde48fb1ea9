#include "gpu/gpu.h"
Status gpu_open(Gpu **gpu, int ordinal, Log *log) { return FAIL(log, MACHINE_FAULT, "no gpu"); }
void gpu_close(Gpu *gpu) {}
const char *gpu_name(const Gpu *gpu) { return ""; }
Status gpu_free_bytes(Gpu *gpu, double *bytes, Log *log) { return OK; }
GpuCounters gpu_counters(Gpu *gpu) { return (GpuCounters){0}; }
void gpu_describe(Text *text) {}
Status gpu_create(Backend **backend, Gpu *gpu, Pool *pool, Log *log) { return OK; }
Status gpu_crew(Gpu *gpu, int members, CrewBody *body, void *context, Log *log) { return OK; }
int gpu_crew_size(const Gpu *gpu, double states) { return 1; }
