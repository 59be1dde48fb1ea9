/* Stands in for the driver, NVRTC and cuBLAS as far as opening a card; every later call fails. SHIM_VERSION,
 * SHIM_DEVICES and SHIM_FREE describe the machine, and the function named in SHIM_FAILING fails too. */
#include "gpu/driver.h"

#include <stdlib.h>
#include <string.h>

enum { NO_DEVICE = 100, UNKNOWN = 999, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

static long setting(const char *name, long otherwise) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : otherwise;
}

static int put(void *out, long number) {
    *(int *)out = (int)number;
    return 0;
}

static int answer(const char *name, void *first, void *second) {
    const char *failing = getenv("SHIM_FAILING");
    int attribute = (int)(intptr_t)second;
    if (failing && !strcmp(name, failing))
        return UNKNOWN;
    if (!strcmp(name, "cuInit"))
        return setting("SHIM_DEVICES", 1) ? 0 : NO_DEVICE;
    if (!strcmp(name, "cuDriverGetVersion"))
        return put(first, setting("SHIM_VERSION", 12040));
    if (!strcmp(name, "cuDeviceGetCount") || !strcmp(name, "nvrtcGetNumSupportedArchs"))
        return put(first, 1);
    if (!strcmp(name, "cuDeviceGet"))
        return put(first, 0);
    if (!strcmp(name, "cuDeviceGetAttribute"))
        return put(first, attribute == CAPABILITY_MAJOR ? 9 : attribute != CAPABILITY_MINOR);
    if (!strcmp(name, "nvrtcGetSupportedArchs"))
        return put(first, setting("SHIM_ARCHITECTURE", 90));
    if (!strcmp(name, "nvrtcVersion"))
        return put(first, 12) || put(second, 4);
    if (!strcmp(name, "cuGetErrorString"))
        *(const char **)second = "a mock fault";
    else if (!strcmp(name, "cuDeviceGetName"))
        memcpy(first, "Mock", sizeof "Mock");
    else if (!strcmp(name, "cuDevicePrimaryCtxRetain"))
        *(void **)first = first;
    else if (!strcmp(name, "cuMemGetInfo") || !strcmp(name, "cuDeviceTotalMem"))
        *(size_t *)first = (size_t)setting("SHIM_FREE", 1L << 36);
    else if (strcmp(name, "cuCtxSetCurrent") != 0)
        return UNKNOWN;
    return 0;
}

/* Only the first two arguments matter, and integers and pointers arrive in the same registers. */
#define MOCK(name, suffix, parameters)                                                                                 \
    int mock_##name(void *first, void *second) __asm__(#name suffix);                                                  \
    int mock_##name(void *first, void *second) { return answer(#name, first, second); }

MOCK(cuDriverGetVersion, "", ())
DRIVER_FUNCTIONS(MOCK)
COMPILER_FUNCTIONS(MOCK)
BLAS_FUNCTIONS(MOCK)
