/* A card's kernels, each compiled and loaded once. */
#include "gpu/compile.h"
#include "gpu/device.h"
#include "solver/base/host.h"

#include <stdlib.h>

enum { MOST_DYNAMIC_MEMORY = 8 }; /* an attribute of a kernel */

/* One kernel on its way to the card. */
typedef struct Build {
    Gpu *gpu;
    const Program *reward;
    const Workspace *work;
    Log *log;
    struct Build *next;
    Hash key;
    Arena arena;
    const void *cubin;
    bool compiled;
} Build;

/* Everything that print_reward reads. */
static Hash module_key(const Program *reward, const Workspace *work) {
    RunnerKind kind = runner_kind(work);
    if (!reward)
        return hash_bytes((Hash){0}, &kind, sizeof kind);
    int axes[] = {work->single,
                  work->shape.shocks,
                  work->shape.states,
                  work->shape.choices,
                  (int)work->shape.laws,
                  (int)work->shape.ahead,
                  work->smooth.rank.controls,
                  work->smooth.rank.axes,
                  (int)lottery_laws(work),
                  work->cohort.means,
                  work->search.proved,
                  kind.solo ? work->shape.nz : 0};
    return hash_bytes(reward->fingerprint, axes, sizeof axes);
}

static Status find_occupancy(Gpu *gpu, const Module *module, int threads, Occupancy *occupancy, Log *log) {
    int each = 0;
    TRY(GPU(gpu, log, cuOccupancyMaxActiveBlocksPerMultiprocessor, &each, module->function, threads, 0));
    *occupancy = (Occupancy){threads, each * gpu->processors};
    return OK;
}

/* A whole multiprocessor is seldom free on a shared card, so there a run_script that would fill one has half the
 * threads. */
static Status find_kernel(Gpu *gpu, bool solo, bool search, Module *module, Log *log) {
    const char *name = solo ? "solo" : search ? "search" : "run_script";
    TRY(GPU(gpu, log, cuModuleGetFunction, &module->function, module->handle, name));
    TRY(find_occupancy(gpu, module, solo ? SOLO_THREADS : TEAM_THREADS, &module->alone, log));
    module->shared = module->alone;
    if (!search && module->alone.resident <= gpu->processors)
        TRY(find_occupancy(gpu, module, TEAM_THREADS / 2, &module->shared, log));
    return search && !solo ? OK : GPU(gpu, log, cuFuncSetAttribute, module->function, MOST_DYNAMIC_MEMORY, gpu->room);
}

static const Module *find_module(const Gpu *gpu, Hash key) {
    const Module *module = gpu->modules;
    while (module && !hash_equal(module->key, key))
        module = module->next;
    return module;
}

static Status compile(Build *build) {
    Text source = {0};
    if (build->reward)
        print_reward(build->reward, build->work, &source);
    Status status = source.failed ? OUT_OF_MEMORY(build->log)
                                  : compile_kernels(&build->gpu->compiler, source.data, runner_kind(build->work),
                                                    build->gpu->architecture, true, &build->arena, &build->cubin,
                                                    &build->compiled, build->log);
    text_free(&source);
    return status;
}

static Status open_module(const Build *build, Module *module) {
    Gpu *gpu = build->gpu;
    TRY(GPU(gpu, build->log, cuModuleLoadData, &module->handle, build->cubin));
    if (!build->work)
        return GPU(gpu, build->log, cuModuleGetFunction, &module->function, module->handle, "deliver");
    return find_kernel(gpu, build->work->solo.room, build->reward, module, build->log);
}

static Status install(const Build *build) {
    Gpu *gpu = build->gpu;
    Module *module = calloc(1, sizeof *module);
    Status status = module ? open_module(build, module) : OUT_OF_MEMORY(build->log);
    gpu->compiles += build->reward && build->compiled;
    if (module && status == OK) {
        module->key = build->key;
        module->next = gpu->modules;
        gpu->modules = module;
    } else {
        free(module);
    }
    return status;
}

/* The link to the build of that key, or else the list's end. */
static Build **find_build(Gpu *gpu, Hash key) {
    Build **link = &gpu->builds;
    while (*link && !hash_equal((*link)->key, key))
        link = &(*link)->next;
    return link;
}

/* Different kernels are compiled at once. A thread that wants one under way waits for it. */
static Status load_module(Build *build) {
    Gpu *gpu = build->gpu;
    Status status = OK;
    build->key = module_key(build->reward, build->work);
    pthread_mutex_lock(&gpu->module_mutex);
    while (*find_build(gpu, build->key))
        pthread_cond_wait(&gpu->built, &gpu->module_mutex);
    if (!find_module(gpu, build->key)) {
        gpu->building_since = gpu->builds ? gpu->building_since : host_seconds();
        *find_build(gpu, build->key) = build;
        pthread_mutex_unlock(&gpu->module_mutex);
        status = compile(build);
        pthread_mutex_lock(&gpu->module_mutex);
        status = status == OK ? install(build) : status;
        *find_build(gpu, build->key) = build->next;
        gpu->setup_seconds += gpu->builds ? 0 : host_seconds() - gpu->building_since;
        pthread_cond_broadcast(&gpu->built);
    }
    pthread_mutex_unlock(&gpu->module_mutex);
    arena_free(&build->arena);
    return status;
}

static void *load_beside(void *context) {
    Build *build = context;
    if (device_enter(build->gpu, build->log) == OK)
        load_module(build);
    return NULL;
}

/* A build on a thread of its own. Any fault there shows again when the kernel is wanted. */
typedef struct {
    Build build;
    Log ignored;
    pthread_t thread;
    bool started;
} Errand;

static void start_errand(Errand *errand, Gpu *gpu, const Program *reward, const Workspace *work) {
    Hash key = module_key(reward, work);
    pthread_mutex_lock(&gpu->module_mutex);
    bool wanted = !find_module(gpu, key) && !*find_build(gpu, key);
    pthread_mutex_unlock(&gpu->module_mutex);
    errand->build = (Build){gpu, reward, work, .log = &errand->ignored};
    errand->started = wanted && !pthread_create(&errand->thread, NULL, load_beside, &errand->build);
}

static void end_errand(Errand *errand) {
    if (errand->started)
        pthread_join(errand->thread, NULL);
    log_free(&errand->ignored);
}

/* A search will soon want its run_script, so that is compiled beside it. */
Status device_module(Gpu *gpu, const Program *reward, const Workspace *work, Pause pause, const Module **found,
                     Log *log) {
    if ((*found = find_module(gpu, module_key(reward, work))))
        return OK;
    Build own = {gpu, reward, work, .log = log};
    Errand runner = {0}, early = {0};
    if (reward && !work->solo.room)
        start_errand(&runner, gpu, NULL, work);
    if (pause.submit)
        start_errand(&early, gpu, reward, work);
    Status status = pause.submit ? pause.submit(pause.context, NULL, log) : OK;
    status = status == OK ? load_module(&own) : status;
    end_errand(&early);
    end_errand(&runner);
    *found = find_module(gpu, own.key);
    return status;
}
