#include "gpu/driver.h"

#include "gpu/locate.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NO_DEVICE = 100, MOST_ARCHITECTURES = 64 };

#define INSTALL_ADVICE "install the CUDA toolkit or pip's wheels, or set CUDA_HOME"

static const char *bind_symbol(void *library, const char *symbol, void *function, const char *missing) {
    void *address = dlsym(library, symbol);
    memcpy(function, &address, sizeof address);
    return address ? missing : symbol;
}

#define BIND(name, suffix, parameters) missing = bind_symbol(library, #name suffix, &table->name, missing);

Status driver_check(const Driver *driver, int result, const char *call, Log *log) {
    const char *cause = NULL;
    if (!result)
        return OK;
    if (driver->cuGetErrorString(result, &cause) || !cause)
        cause = "unknown error";
    return FAIL(log, MACHINE_FAULT, "the GPU failed in %s: %s (CUDA error %d)", call, cause, result);
}

Status driver_load(Driver *table, Log *log) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return FAIL(log, MACHINE_FAULT,
                    "no GPU can be used: no NVIDIA driver is installed (libcuda.so.1 was not found)");
    int (*get_version)(int *), count = 0;
    const char *missing = bind_symbol(library, "cuDriverGetVersion", &get_version, NULL);
    if (missing || get_version(&table->version) || table->version < 1000 * OLDEST_CUDA)
        return FAIL(log, MACHINE_FAULT,
                    "no GPU can be used: the NVIDIA driver is too old (it supports CUDA %d.%d, and %d.0 is needed)",
                    table->version / 1000, table->version % 1000 / 10, OLDEST_CUDA);
    DRIVER_FUNCTIONS(BIND)
    if (missing)
        return FAIL(log, MACHINE_FAULT, "no GPU can be used: the NVIDIA driver lacks %s", missing);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    int result = table->cuInit(0);
    if (result != NO_DEVICE) {
        TRY(driver_check(table, result, "starting the NVIDIA driver", log));
        TRY(CU(table, log, cuDeviceGetCount, &count));
    }
    if (count)
        return OK;
    return FAIL(log, MACHINE_FAULT, "no GPU can be used: the driver finds no device%s%s",
                visible ? ", and CUDA_VISIBLE_DEVICES is " : "",
                !visible   ? ""
                : *visible ? visible
                           : "empty");
}

static Word library_file(const char *name, int major) {
    Word file;
    snprintf(file.s, sizeof file.s, "lib%s.so.%d", name, major);
    return file;
}

static bool opens(const char *path, void *unused) {
    (void)unused;
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

/* RTLD_NOLOAD searches as usual and, on finding the file, returns NULL with no error. */
static bool is_loadable(const char *path, void *unused) {
    (void)unused;
    dlerror();
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD) || !dlerror();
}

static bool locate_blas(const Nvrtc *nvrtc, Accept *accept, void *context) {
    return locate_library(library_file("cublas", nvrtc->major).s, nvrtc->path, accept, context);
}

/* Ever better verdicts on a copy of NVRTC. */
typedef enum { ABSENT, CARD_TOO_OLD, CARD_TOO_NEW, LACKS_BLAS, COMPLETE } Fitness;

typedef struct {
    int architecture;
    Nvrtc best;
    Fitness fitness;
} NvrtcChoice;

static Fitness judge(const Nvrtc *nvrtc, int architecture) {
    int count, supported[MOST_ARCHITECTURES];
    if (nvrtc->nvrtcGetNumSupportedArchs(&count) || count < 1 || count > MOST_ARCHITECTURES ||
        nvrtc->nvrtcGetSupportedArchs(supported))
        return ABSENT;
    for (int i = 0; i < count; i++)
        if (supported[i] == architecture)
            return locate_blas(nvrtc, is_loadable, NULL) ? COMPLETE : LACKS_BLAS;
    return architecture < supported[0] ? CARD_TOO_OLD : CARD_TOO_NEW; /* the list ascends */
}

static bool consider_nvrtc(const char *path, void *context) {
    NvrtcChoice *choice = context;
    Nvrtc nvrtc, *table = &nvrtc;
    Dl_info about;
    const char *missing = NULL;
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return false;
    NVRTC_FUNCTIONS(BIND)
    if (missing || nvrtc.nvrtcVersion(&nvrtc.major, &nvrtc.minor) || !dladdr(dlsym(library, "nvrtcVersion"), &about))
        return false;
    nvrtc.path = about.dli_fname;
    Fitness fitness = judge(&nvrtc, choice->architecture);
    if (fitness > choice->fitness)
        *choice = (NvrtcChoice){choice->architecture, nvrtc, fitness};
    return fitness == COMPLETE;
}

static NvrtcChoice choose_nvrtc(int newest, int oldest, int architecture) {
    NvrtcChoice choice = {.architecture = architecture};
    for (int major = newest; major >= oldest && choice.fitness != COMPLETE; major--)
        locate_library(library_file("nvrtc", major).s, NULL, consider_nvrtc, &choice);
    return choice;
}

/* Says what to install, given the best NVRTC that the driver allows. */
static Status refuse_nvrtc(NvrtcChoice choice, int newest, Log *log) {
    NvrtcChoice later = choose_nvrtc(NEWEST_CUDA, newest + 1, choice.architecture);
    if (later.fitness >= LACKS_BLAS)
        return FAIL(log, MACHINE_FAULT,
                    "no GPU can be used: the NVIDIA driver supports only CUDA %d, and is too old for NVRTC %d.%d (%s); "
                    "update the driver, or install the NVRTC and cuBLAS of CUDA %d",
                    newest, later.best.major, later.best.minor, later.best.path, newest);
    if (choice.fitness == ABSENT)
        choice = later;
    if (choice.fitness == ABSENT)
        return FAIL(log, MACHINE_FAULT, "no GPU can be used: NVRTC (libnvrtc.so.12%s) was not found; " INSTALL_ADVICE,
                    newest > 12 ? " or .13" : "");
    return FAIL(
        log, MACHINE_FAULT, "no GPU can be used: NVRTC %d.%d (%s) cannot compile for compute capability %d.%d; %s",
        choice.best.major, choice.best.minor, choice.best.path, choice.architecture / 10, choice.architecture % 10,
        choice.fitness == CARD_TOO_NEW    ? "install a newer NVRTC and cuBLAS"
        : choice.best.major > OLDEST_CUDA ? "install the NVRTC and cuBLAS of CUDA 12, which knows older cards"
                                          : "the card is too old");
}

Status nvrtc_load(Nvrtc *table, int newest, int architecture, Log *log) {
    newest = newest < NEWEST_CUDA ? newest : NEWEST_CUDA;
    NvrtcChoice choice = choose_nvrtc(newest, OLDEST_CUDA, architecture);
    if (choice.fitness < LACKS_BLAS)
        return refuse_nvrtc(choice, newest, log);
    *table = choice.best;
    /* NVRTC loads this by name, and would miss it in a folder that the loader does not search. */
    char builtins[64];
    snprintf(builtins, sizeof builtins, "libnvrtc-builtins.so.%d.%d", table->major, table->minor);
    locate_library(builtins, table->path, opens, NULL);
    return OK;
}

/* Its other half is opened first, or the loader might supply that of another release. */
static void *open_blas(const char *path) {
    const char *slash = strrchr(path, '/');
    char half[PATH_MAX];
    if (slash && snprintf(half, sizeof half, "%.*s/libcublasLt.so%s", (int)(slash - path), path, strrchr(path, '.')) <
                     (int)sizeof half)
        opens(half, NULL);
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

static bool bind_blas(const char *path, void *context) {
    Blas blas, *table = &blas;
    const char *missing = NULL;
    void *library = open_blas(path);
    if (!library)
        return false;
    BLAS_FUNCTIONS(BIND)
    if (!missing)
        *(Blas *)context = blas;
    return !missing;
}

Status blas_load(Blas *table, const Nvrtc *nvrtc, Log *log) {
    if (locate_blas(nvrtc, table ? bind_blas : is_loadable, table))
        return OK;
    return FAIL(log, MACHINE_FAULT,
                "no GPU can be used: cuBLAS (%s) was not found to go with NVRTC %d.%d (%s); " INSTALL_ADVICE,
                library_file("cublas", nvrtc->major).s, nvrtc->major, nvrtc->minor, nvrtc->path);
}
