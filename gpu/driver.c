#include "gpu/driver.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NO_DEVICE = 100, MOST_ARCHITECTURES = 64 };

/* RTLD_NOLOAD searches as usual and, on finding the file, returns NULL with no error. */
static void *try_library(const char *path, bool only_find, bool *found) {
    dlerror();
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | (only_find ? RTLD_NOLOAD : 0));
    *found = library || !dlerror();
    return library;
}

static void *open_library(const char *file, bool only_find, bool *found) {
    const char *only = getenv("BELLMAN_CUDA_LIBRARIES");
    const char *places[][2] = {
        {only, ""}, {getenv("CUDA_HOME"), "/lib64"}, {getenv("CONDA_PREFIX"), "/lib"}, {"/usr/local/cuda", "/lib64"}};
    *found = false;
    void *library = only ? NULL : try_library(file, only_find, found);
    for (size_t i = 0; i < (only ? 1 : sizeof places / sizeof *places) && !*found; i++) {
        char path[PATH_MAX];
        if (places[i][0] && snprintf(path, sizeof path, "%s%s/%s", places[i][0], places[i][1], file) < (int)sizeof path)
            library = try_library(path, only_find, found);
    }
    return library;
}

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

static bool compiles_for(const Compiler *compiler, int architecture) {
    int count, supported[MOST_ARCHITECTURES];
    if (compiler->nvrtcGetNumSupportedArchs(&count) || count > MOST_ARCHITECTURES ||
        compiler->nvrtcGetSupportedArchs(supported))
        return false;
    while (count && supported[count - 1] != architecture)
        count--;
    return count;
}

Status compiler_load(Compiler *table, int newest, int architecture, Log *log) {
    bool found, any = false;
    for (int major = newest < NEWEST_CUDA ? newest : NEWEST_CUDA; major >= OLDEST_CUDA; major--) {
        char file[64];
        snprintf(file, sizeof file, "libnvrtc.so.%d", major);
        void *library = open_library(file, false, &found);
        const char *missing = NULL;
        if (!library)
            continue;
        any = true;
        COMPILER_FUNCTIONS(BIND)
        if (missing || table->nvrtcVersion(&table->major, &table->minor) || !compiles_for(table, architecture))
            continue;
        /* NVRTC loads this by name, and would miss it in a folder that the loader does not search. */
        snprintf(file, sizeof file, "libnvrtc-builtins.so.%d.%d", table->major, table->minor);
        open_library(file, false, &found);
        return OK;
    }
    if (any)
        return FAIL(log, MACHINE_FAULT,
                    "no GPU can be used: the NVRTC found cannot compile for compute capability %d.%d",
                    architecture / 10, architecture % 10);
    return FAIL(
        log, MACHINE_FAULT,
        "no GPU can be used: NVRTC (libnvrtc.so.12%s) was not found; install the CUDA toolkit, or set CUDA_HOME",
        newest > 12 ? " or .13" : "");
}

Status blas_load(Blas *table, int newest, Log *log) {
    for (int major = newest < NEWEST_CUDA ? newest : NEWEST_CUDA; major >= OLDEST_CUDA; major--) {
        char file[64];
        bool found;
        snprintf(file, sizeof file, "libcublas.so.%d", major);
        void *library = open_library(file, !table, &found);
        const char *missing = NULL;
        if (table && library) {
            BLAS_FUNCTIONS(BIND)
        }
        if (found && !missing)
            return OK;
    }
    return FAIL(
        log, MACHINE_FAULT,
        "no GPU can be used: cuBLAS (libcublas.so.12%s) was not found; install the CUDA toolkit, or set CUDA_HOME",
        newest > 12 ? " or .13" : "");
}
