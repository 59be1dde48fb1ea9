/* NVRTC, behind a cache on disk. An entry is renamed into place and starts with its own checksum, so a cache that is
 * corrupt, unwritable or being filled by other processes costs only time. */
#include "gpu/compile.h"

#include "gpu/gpu.h"
#include "solver/base/draft.h"
#include "solver/base/embedded.h"
#include "solver/base/hash.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern const Embedded kernel_sources[];

enum { MOST_SOURCES = 64, SETTINGS = 12, OPTIONS = SETTINGS + 4, LARGEST_ENTRY = 1 << 28 };
/* From this release on, the last options have NVRTC optimise functions side by side, and parse less of its own. */
enum { FIRST_TO_HASTEN = 13, HASTENING = 2 };

typedef struct {
    const char *name[MOST_SOURCES], *text[MOST_SOURCES], *option[OPTIONS];
    int count, main, options;
    char setting[SETTINGS][32];
    Hash key;
} Unit;

static Hash with_sources(Hash key) {
    for (const Embedded *file = kernel_sources; file->path; file++)
        key = hash_string(key, file->text);
    return key;
}

Variant variant_of(Recipe recipe) {
    const Workspace *work = recipe.work;
    if (!work)
        return (Variant){.kernel = recipe.kernel};
    Variant variant = {recipe.kernel, work->single, .looks_ahead = work->future.exists,
                       .controls = work->smooth.rank.controls > 0};
    const GridShape *shape = &work->shape;
    variant.one_axis = recipe.kernel != KERNEL_RUNNER && shape->states == 1 && !shape->choices && !shape->laws &&
                       !variant.looks_ahead && !variant.controls;
    if (recipe.kernel == KERNEL_SEARCH) {
        variant.forecasts = work->smooth.outlook != NULL, variant.solo = work->solo.room != 0;
        return variant;
    }
    const int32_t nodes = shape->nz <= 4 ? 4 : (shape->nz + 7) & ~7;
    variant.product = recipe.kernel == KERNEL_BARE ? NO_PRODUCT
                      : work->blas                 ? BY_GEMMS
                      : has_few_nodes(shape)       ? nodes
                                                   : IN_TILES;
    variant.links = work->vectors != NULL, variant.prices = work->prices != NULL;
    return variant;
}

static void gather_unit(Unit *unit, const Nvrtc *compiler, const char *reward, Variant variant, int architecture) {
    const struct {
        const char *name;
        int value;
    } setting[SETTINGS] = {{"--gpu-architecture=sm_", architecture},
                           {"-DCLIMBS=", variant.kernel == KERNEL_CLIMBER},
                           {"-DBARE=", variant.kernel == KERNEL_BARE},
                           {"-DSINGLE=", variant.single},
                           {"-DLINKS=", variant.links},
                           {"-DPRODUCT=", variant.product},
                           {"-DLOOKS_AHEAD=", variant.looks_ahead},
                           {"-DCONTROLS=", variant.controls},
                           {"-DFORECASTS=", variant.forecasts},
                           {"-DPRICES=", variant.prices},
                           {"-DSOLO=", variant.solo},
                           {"-DONE_AXIS=", variant.one_axis}};
    *unit = (Unit){.name = {"reward.cuh"},
                   .text = {reward},
                   .count = 1,
                   .option = {[SETTINGS] = "--std=c++17", "--fmad=false", "--split-compile=4", "--minimal"},
                   .options = OPTIONS - (compiler->major < FIRST_TO_HASTEN ? HASTENING : 0)};
    for (int i = 0; i < SETTINGS; i++) {
        snprintf(unit->setting[i], sizeof *unit->setting, "%s%d", setting[i].name, setting[i].value);
        unit->option[i] = unit->setting[i];
    }
    const char *main = variant.kernel == KERNEL_DELIVER  ? "gpu/kernels/deliver.cu"
                       : variant.kernel != KERNEL_SEARCH ? "gpu/kernels/run_script.cu"
                       : variant.solo                    ? "gpu/kernels/solo.cu"
                       : variant.controls                ? "gpu/kernels/optimise.cu"
                                                         : "gpu/kernels/search.cu";
    for (const Embedded *file = kernel_sources; file->path && unit->count < MOST_SOURCES; file++, unit->count++) {
        unit->name[unit->count] = file->path;
        unit->text[unit->count] = file->text;
        if (!strcmp(file->path, main))
            unit->main = unit->count;
    }
    unit->key = hash_bytes((Hash){0}, (int[]){compiler->major, compiler->minor, unit->main}, 3 * sizeof(int));
    unit->key = with_sources(hash_string(unit->key, unit->text[0]));
    for (int i = 0; i < unit->options; i++)
        unit->key = hash_string(unit->key, unit->option[i]);
}

static bool entry_path(Hash key, const char *kind, char path[PATH_MAX]) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool given = cache && *cache;
    return (given || (home && *home)) && snprintf(path, PATH_MAX, "%s%s/bellman/%s.%s", given ? cache : home,
                                                  given ? "" : "/.cache", hash_word(key).s, kind) < PATH_MAX;
}

static const void *read_entry(const char *path, Hash key, Arena *arena) {
    struct stat about;
    if (stat(path, &about) || !S_ISREG(about.st_mode) || about.st_size <= (off_t)sizeof(Hash) ||
        about.st_size > LARGEST_ENTRY)
        return NULL;
    size_t size = (size_t)about.st_size;
    Hash *entry = arena_alloc(arena, about.st_size, 1);
    FILE *file = entry ? fopen(path, "rbe") : NULL;
    bool whole = file && fread(entry, 1, size, file) == size &&
                 hash_equal(*entry, hash_bytes(key, entry + 1, size - sizeof *entry));
    if (file)
        fclose(file);
    return whole ? entry + 1 : NULL;
}

static void write_entry(char *path, Hash key, Hash *entry, size_t size) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    Log ignored = {0};
    *entry = hash_bytes(key, entry + 1, size);
    draft_write(path, entry, sizeof *entry + size, &ignored);
    log_free(&ignored);
}

bool gpu_has_seen(Hash structure) {
    char path[PATH_MAX];
    return entry_path(with_sources(structure), "seen", path) && !access(path, F_OK);
}

void gpu_note_structure(Hash structure) {
    char path[PATH_MAX];
    if (entry_path(with_sources(structure), "seen", path) && access(path, F_OK))
        write_entry(path, structure, &(Hash){0}, 0);
}

static Status check(int result, const char *call, Log *log) {
    return result ? FAIL(log, MACHINE_FAULT, "NVRTC failed in %s (error %d)", call, result) : OK;
}
#define NVRTC(name, ...) check(compiler->name(__VA_ARGS__), #name, log)

static Status run_compiler(const Nvrtc *compiler, void *program, const Unit *unit, Arena *arena, Hash **entry,
                           size_t *size, Log *log) {
    if (compiler->nvrtcCompileProgram(program, unit->options, unit->option)) {
        char *messages;
        TRY(NVRTC(nvrtcGetProgramLogSize, program, size));
        NEW(arena, messages, *size + 1, log);
        TRY(NVRTC(nvrtcGetProgramLog, program, messages));
        return FAIL(log, MACHINE_FAULT, "NVRTC could not compile the kernels:\n%.4000s", messages);
    }
    TRY(NVRTC(nvrtcGetCUBINSize, program, size));
    NEW(arena, *entry, *size / sizeof(Hash) + 2, log);
    return NVRTC(nvrtcGetCUBIN, program, (char *)(*entry + 1));
}

static Status compile_printed(const Nvrtc *compiler, const char *reward, Variant variant, int architecture,
                              bool use_cache, Arena *arena, const void **cubin, bool *compiled, Log *log) {
    Unit unit;
    char path[PATH_MAX];
    gather_unit(&unit, compiler, reward, variant, architecture);
    use_cache = use_cache && entry_path(unit.key, "cubin", path);
    *cubin = use_cache ? read_entry(path, unit.key, arena) : NULL;
    *compiled = !*cubin;
    if (*cubin)
        return OK;
    void *program;
    Hash *entry = NULL;
    size_t size;
    TRY(NVRTC(nvrtcCreateProgram, &program, unit.text[unit.main], "kernels.cu", unit.count, unit.text, unit.name));
    Status status = run_compiler(compiler, program, &unit, arena, &entry, &size, log);
    TRY(NVRTC(nvrtcDestroyProgram, &program));
    TRY(status);
    if (use_cache)
        write_entry(path, unit.key, entry, size);
    *cubin = entry + 1;
    return OK;
}

Status compile_kernel(const Nvrtc *compiler, Recipe recipe, int architecture, bool use_cache, Arena *arena,
                      const void **cubin, bool *compiled, Log *log) {
    Text source = {0};
    if (recipe.reward)
        print_reward(recipe.reward, recipe.work, &source);
    Status status = source.failed ? OUT_OF_MEMORY(log)
                                  : compile_printed(compiler, text_string(&source), variant_of(recipe), architecture,
                                                    use_cache, arena, cubin, compiled, log);
    text_free(&source);
    return status;
}
