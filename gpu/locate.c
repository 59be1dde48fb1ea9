#include "gpu/locate.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* CUDA 12's wheels have a folder each, such as nvidia/cuda_nvrtc/lib. CUDA 13's share nvidia/cu13/lib. */
#define WHEELS "/nvidia/*/lib"
#define PYTHON_WHEELS "/lib{,64}/python3*/{site,dist}-packages" WHEELS
#define TOOLKIT "/lib{64,}"

/* A pattern of folders, under each folder that the variable lists or else under the root. The loader stops at the first
 * copy on its path, so that path is also walked here. */
static const struct {
    const char *variable, *pattern;
} PLACES[] = {{"LD_LIBRARY_PATH", ""},
              {"CUDA_HOME", TOOLKIT},
              {"CONDA_PREFIX", "/lib"},
              {NULL, "/usr/local/cuda{,-*}" TOOLKIT},
              {"VIRTUAL_ENV", PYTHON_WHEELS},
              {"CONDA_PREFIX", PYTHON_WHEELS},
              {"PYTHONPATH", WHEELS},
              {"PYTHONUSERBASE", PYTHON_WHEELS},
              {"HOME", "/.local" PYTHON_WHEELS},
              {"PATH", "/.." PYTHON_WHEELS},
              {NULL, "/usr/local" PYTHON_WHEELS}};

typedef struct {
    const char *file;
    Accept *accept;
    void *context;
} LibrarySearch;

/* The first `length` bytes of `folder` are a name, whatever they would mean in a pattern. */
static bool search_under(const LibrarySearch *search, const char *folder, size_t length, const char *pattern) {
    char whole[3 * PATH_MAX], *end = whole;
    if (length >= PATH_MAX)
        return false;
    for (size_t i = 0; i < length; i++) {
        if (strchr("\\*?[]{}", folder[i]))
            *end++ = '\\';
        *end++ = folder[i];
    }
    snprintf(end, PATH_MAX, "%s/%s", pattern, search->file);
    glob_t found = {0};
    bool accepted = false;
    if (!glob(whole, GLOB_BRACE, NULL, &found))
        for (size_t i = 0; i < found.gl_pathc && !accepted; i++)
            accepted = search->accept(found.gl_pathv[i], search->context);
    globfree(&found);
    return accepted;
}

static bool search_list(const LibrarySearch *search, const char *folders, const char *pattern) {
    while (folders && *(folders += strspn(folders, ":"))) {
        size_t length = strcspn(folders, ":");
        if (search_under(search, folders, length, pattern))
            return true;
        folders += length;
    }
    return false;
}

/* In the same folder, or in another wheel of the same Python. */
static bool search_beside(const LibrarySearch *search, const char *companion) {
    const char *slash = companion ? strrchr(companion, '/') : NULL;
    return slash && search_under(search, companion, (size_t)(slash - companion), "{,/../../.." WHEELS "}");
}

/* Where this code came in a wheel itself. */
static bool search_own_python(const LibrarySearch *search) {
    Dl_info own;
    const char *slash = dladdr(PLACES, &own) && own.dli_fname ? strrchr(own.dli_fname, '/') : NULL;
    return slash && search_under(search, own.dli_fname, (size_t)(slash - own.dli_fname), "/.." WHEELS);
}

bool locate_library(const char *file, const char *companion, Accept *accept, void *context) {
    const LibrarySearch search = {file, accept, context};
    const char *only = getenv("BELLMAN_CUDA_LIBRARIES");
    if (only && *only)
        return search_under(&search, only, strlen(only), "{,/*/lib}");
    bool accepted = search_beside(&search, companion) || search_own_python(&search) || accept(file, context);
    for (size_t i = 0; i < sizeof PLACES / sizeof *PLACES && !accepted; i++)
        accepted = PLACES[i].variable ? search_list(&search, getenv(PLACES[i].variable), PLACES[i].pattern)
                                      : search_under(&search, "", 0, PLACES[i].pattern);
    return accepted;
}
