/* A card's kernels, each compiled and loaded once. */
#include "gpu/device.h"
#include "solver/base/host.h"

#include <stdlib.h>

enum { MOST_DYNAMIC_MEMORY = 8 }; /* an attribute of a kernel */

/* One kernel on its way to the card. */
typedef struct Build {
    Gpu *gpu;
    Recipe recipe;
    Log *log;
    struct Build *next;
    Hash key;
    Arena arena;
    const void *cubin;
    bool compiled;
} Build;

/* Everything that print_reward reads. */
static Hash module_key(Recipe recipe) {
    const Workspace *work = recipe.work;
    const Variant variant = variant_of(recipe);
    if (!recipe.reward)
        return hash_bytes((Hash){0}, &variant, sizeof variant);
    int axes[] = {recipe.kernel,
                  variant.product,
                  variant.one_axis,
                  work->single,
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
                  variant.solo ? work->shape.nz : 0};
    return hash_bytes(recipe.reward->fingerprint, axes, sizeof axes);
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

static Status open_module(const Build *build, Module *module) {
    Gpu *gpu = build->gpu;
    const Recipe *recipe = &build->recipe;
    TRY(GPU(gpu, build->log, cuModuleLoadData, &module->handle, build->cubin));
    if (recipe->kernel == KERNEL_DELIVER)
        return GPU(gpu, build->log, cuModuleGetFunction, &module->function, module->handle, "deliver");
    return find_kernel(gpu, recipe->work->solo.room, recipe->kernel == KERNEL_SEARCH, module, build->log);
}

static Status install(const Build *build) {
    Gpu *gpu = build->gpu;
    Module *module = calloc(1, sizeof *module);
    Status status = module ? open_module(build, module) : OUT_OF_MEMORY(build->log);
    gpu->compiles += build->recipe.kernel == KERNEL_SEARCH && build->compiled;
    if (module && status == OK) {
        module->key = build->key, module->kernel = build->recipe.kernel;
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

/* The clock of setup_seconds runs while any thread is at it. Call this under the mutex. */
static void count_setup(Gpu *gpu, int more) {
    const double now = host_seconds();
    gpu->setup_seconds += gpu->builders ? now - gpu->building_since : 0;
    gpu->builders += more, gpu->building_since = now;
}

static void lock_and_count_setup(Gpu *gpu, int more) {
    pthread_mutex_lock(&gpu->module_mutex);
    count_setup(gpu, more);
    pthread_mutex_unlock(&gpu->module_mutex);
}

/* Different kernels are compiled at once. A thread that wants one under way waits for it. */
static Status load_module(Build *build) {
    Gpu *gpu = build->gpu;
    Status status = OK;
    build->key = module_key(build->recipe);
    pthread_mutex_lock(&gpu->module_mutex);
    while (*find_build(gpu, build->key))
        pthread_cond_wait(&gpu->built, &gpu->module_mutex);
    if (!find_module(gpu, build->key)) {
        count_setup(gpu, 1);
        *find_build(gpu, build->key) = build;
        pthread_mutex_unlock(&gpu->module_mutex);
        status = compile_kernel(&gpu->compiler, build->recipe, gpu->architecture, true, &build->arena, &build->cubin,
                                &build->compiled, build->log);
        pthread_mutex_lock(&gpu->module_mutex);
        status = status == OK ? install(build) : status;
        *find_build(gpu, build->key) = build->next;
        count_setup(gpu, -1);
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

static void start_errand(Errand *errand, Gpu *gpu, Recipe recipe) {
    Hash key = module_key(recipe);
    pthread_mutex_lock(&gpu->module_mutex);
    bool wanted = !find_module(gpu, key) && !*find_build(gpu, key);
    pthread_mutex_unlock(&gpu->module_mutex);
    errand->build = (Build){gpu, recipe, .log = &errand->ignored};
    errand->started = wanted && !pthread_create(&errand->thread, NULL, load_beside, &errand->build);
}

static void end_errand(Errand *errand) {
    if (errand->started)
        pthread_join(errand->thread, NULL);
    log_free(&errand->ignored);
}

static bool find_modules(const Gpu *gpu, const Recipe *recipe, int count, const Module **found) {
    bool all = true;
    for (int k = 0; k < count; k++)
        all &= (found[k] = find_module(gpu, module_key(recipe[k]))) != NULL;
    return all;
}

Status device_modules(Gpu *gpu, const Recipe *recipe, int count, Pause pause, const Module **found, Log *log) {
    if (find_modules(gpu, recipe, count, found))
        return OK;
    Errand errand[MOST_RECIPES] = {0};
    lock_and_count_setup(gpu, !pause.submit); /* the others of a batch may be solving meanwhile */
    Status status = OK;
    for (int k = !pause.submit; k < count && status == OK; k++) {
        start_errand(&errand[k], gpu, recipe[k]);
        status = pause.submit ? pause.submit(pause.context, NULL, log) : OK;
    }
    for (int k = 0; k < count && status == OK; k++)
        status = load_module(&(Build){gpu, recipe[k], .log = log});
    for (int k = 0; k < count; k++)
        end_errand(&errand[k]);
    lock_and_count_setup(gpu, -!pause.submit);
    find_modules(gpu, recipe, count, found);
    return status;
}
