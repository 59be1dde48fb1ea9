/* Stands in for the driver, NVRTC and cuBLAS as far as opening a card; every later call fails, or with SHIM_OBLIGING
 * does nothing. SHIM_VERSION, SHIM_DEVICES, SHIM_CARD and SHIM_FREE describe the machine. The function named in
 * SHIM_FAILING fails too, and the one in SHIM_TRACED prints its second argument and its library. */
#include "gpu/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A copy may be built as another release, which knows the cards from OLDEST to NEWEST. */
#ifndef RELEASE
#define RELEASE 1204
#define OLDEST setting("SHIM_ARCHITECTURE", 90)
#define NEWEST OLDEST
#endif

enum { NO_DEVICE = 100, INVALID_DEVICE = 101, UNKNOWN = 999, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

static long setting(const char *name, long otherwise) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : otherwise;
}

static int put(void *out, long number) {
    *(int *)out = (int)number;
    return 0;
}

static bool is_named(const char *variable, const char *name) {
    const char *value = getenv(variable);
    return value && !strcmp(name, value);
}

static int oblige(const char *name, void *first, void *second) {
    static _Alignas(64) char pinned[1 << 21];
    if (!strcmp(name, "cuMemAllocHost"))
        *(void **)first = pinned;
    else if (!strcmp(name, "nvrtcGetCUBINSize"))
        *(size_t *)second = 1;
    return 0;
}

static int answer(const char *name, void *first, void *second) {
    int number = (int)(intptr_t)second;
    long card = setting("SHIM_CARD", 90), devices = setting("SHIM_DEVICES", 1);
    Dl_info self;
    if (is_named("SHIM_TRACED", name) && dladdr(name, &self))
        fprintf(stderr, "%s(%d) in %s\n", name, number, self.dli_fname);
    if (is_named("SHIM_FAILING", name) || !strcmp(name, "cuGetExportTable"))
        return UNKNOWN;
    if (!strcmp(name, "cuInit"))
        return devices ? 0 : NO_DEVICE;
    if (!strcmp(name, "cuDriverGetVersion"))
        return put(first, setting("SHIM_VERSION", 12040));
    if (!strcmp(name, "cuDeviceGetCount"))
        return put(first, devices);
    if (!strcmp(name, "cuDeviceGet"))
        return number < devices ? put(first, number) : INVALID_DEVICE;
    if (!strcmp(name, "cuDeviceGetAttribute"))
        return put(first, number == CAPABILITY_MAJOR ? card / 10 : number == CAPABILITY_MINOR ? card % 10 : 1);
    if (!strcmp(name, "nvrtcGetNumSupportedArchs"))
        return put(first, 2);
    if (!strcmp(name, "nvrtcGetSupportedArchs"))
        return put(first, OLDEST) || put((int *)first + 1, card >= OLDEST && card <= NEWEST ? card : NEWEST);
    if (!strcmp(name, "nvrtcVersion"))
        return put(first, RELEASE / 100) || put(second, RELEASE % 100);
    if (!strcmp(name, "cuGetErrorString"))
        *(const char **)second = "a mock fault";
    else if (!strcmp(name, "cuDeviceGetName"))
        memcpy(first, "Mock", sizeof "Mock");
    else if (!strcmp(name, "cuDevicePrimaryCtxRetain"))
        *(void **)first = first;
    else if (!strcmp(name, "cuMemGetInfo") || !strcmp(name, "cuDeviceTotalMem"))
        *(size_t *)first = (size_t)setting("SHIM_FREE", 1L << 36);
    else if (strcmp(name, "cuCtxSetCurrent") != 0)
        return setting("SHIM_OBLIGING", 0) ? oblige(name, first, second) : UNKNOWN;
    return 0;
}

/* Only the first two arguments matter, and integers and pointers arrive in the same registers. */
#define MOCK(name, suffix, parameters)                                                                                 \
    int mock_##name(void *first, void *second) __asm__(#name suffix);                                                  \
    int mock_##name(void *first, void *second) { return answer(#name, first, second); }

MOCK(cuDriverGetVersion, "", ())
MOCK(cuGetExportTable, "", ()) /* the real NVRTC 13 calls this in any driver that it finds */
DRIVER_FUNCTIONS(MOCK)
NVRTC_FUNCTIONS(MOCK)
BLAS_FUNCTIONS(MOCK)
