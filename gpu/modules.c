/* A card's kernels, each compiled and loaded once. */
#include "gpu/compile.h"
#include "gpu/device.h"
#include "solver/base/host.h"

#include <stdlib.h>

enum { MOST_DYNAMIC_MEMORY = 8 }; /* an attribute of a kernel */

/* One kernel on its way to the card. */
typedef struct {
    Gpu *gpu;
    const Program *reward;
    const Workspace *work;
    Log *log;
    Arena arena;
    const void *cubin;
    bool compiled;
    Status status;
} Build;

/* Everything that print_reward reads. */
static Hash module_key(const Program *reward, const Workspace *work) {
    RunnerKind kind = runner_kind(work);
    if (!reward)
        return hash_bytes((Hash){0}, &kind, sizeof kind);
    int axes[] = {work->single,           work->shape.shocks,     work->shape.states,         work->shape.choices,
                  (int)work->shape.laws,  (int)work->shape.ahead, work->smooth.rank.controls, work->smooth.rank.axes,
                  (int)lottery_laws(work)};
    return hash_bytes(reward->fingerprint, axes, sizeof axes);
}

static Status find_kernel(Gpu *gpu, bool search, Module *module, Log *log) {
    TRY(GPU(gpu, log, cuModuleGetFunction, &module->function, module->handle, search ? "search" : "run_script"));
    TRY(GPU(gpu, log, cuOccupancyMaxActiveBlocksPerMultiprocessor, &module->resident, module->function, THREADS, 0));
    module->resident *= gpu->processors;
    return search ? OK : GPU(gpu, log, cuFuncSetAttribute, module->function, MOST_DYNAMIC_MEMORY, gpu->room);
}

static const Module *find_module(const Gpu *gpu, Hash key) {
    const Module *module = gpu->modules;
    while (module && !hash_equal(module->key, key))
        module = module->next;
    return module;
}

static void *compile(void *context) {
    Build *build = context;
    Text source = {0};
    if (build->reward)
        print_reward(build->reward, build->work, &source);
    build->status = source.failed ? OUT_OF_MEMORY(build->log)
                                  : compile_kernels(&build->gpu->compiler, source.data, runner_kind(build->work),
                                                    build->gpu->architecture, true, &build->arena, &build->cubin,
                                                    &build->compiled, build->log);
    text_free(&source);
    return NULL;
}

static Status open_module(const Build *build, Module *module) {
    Gpu *gpu = build->gpu;
    TRY(GPU(gpu, build->log, cuModuleLoadData, &module->handle, build->cubin));
    if (!build->work)
        return GPU(gpu, build->log, cuModuleGetFunction, &module->function, module->handle, "deliver");
    return find_kernel(gpu, build->reward, module, build->log);
}

static Status install(Build *build) {
    Gpu *gpu = build->gpu;
    Module *module = build->status == OK ? calloc(1, sizeof *module) : NULL;
    Status status = module                ? open_module(build, module)
                    : build->status == OK ? OUT_OF_MEMORY(build->log)
                                          : build->status;
    gpu->compiles += build->reward && build->compiled;
    arena_free(&build->arena);
    if (module && status == OK) {
        module->key = module_key(build->reward, build->work);
        module->next = gpu->modules;
        gpu->modules = module;
    } else {
        free(module);
    }
    return status;
}

/* A search will soon want its run_script, so that is compiled beside it. Any fault there shows again when it does. */
static Status load_module(Gpu *gpu, const Program *reward, const Workspace *work, Log *log) {
    Log ignored = {0};
    Build own = {gpu, reward, work, .log = log}, runner = {gpu, NULL, work, .log = &ignored};
    pthread_t thread;
    bool beside =
        reward && !find_module(gpu, module_key(NULL, work)) && !pthread_create(&thread, NULL, compile, &runner);
    compile(&own);
    if (beside) {
        pthread_join(thread, NULL);
        install(&runner);
    }
    log_free(&ignored);
    return install(&own);
}

Status device_module(Gpu *gpu, const Program *reward, const Workspace *work, const Module **found, Log *log) {
    Hash key = module_key(reward, work);
    if ((*found = find_module(gpu, key)))
        return OK;
    pthread_mutex_lock(&gpu->module_mutex);
    double start = host_seconds();
    Status status = find_module(gpu, key) ? OK : load_module(gpu, reward, work, log);
    gpu->setup_seconds += host_seconds() - start;
    pthread_mutex_unlock(&gpu->module_mutex);
    *found = find_module(gpu, key);
    return status;
}
