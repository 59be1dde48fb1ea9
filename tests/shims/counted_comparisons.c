/* For LD_PRELOAD: at exit, the number of strings compared goes to the file SHIM_COUNT. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static atomic_long calls;

__attribute__((destructor)) static void finish(void) {
    long count = calls;
    const char *path = getenv("SHIM_COUNT");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (file) {
        fprintf(file, "%ld\n", count);
        fclose(file);
    }
}

static int compare(const char *a, const char *b, size_t most) {
    calls++;
    for (size_t i = 0; i < most && (a[i] || b[i]); i++)
        if (a[i] != b[i])
            return (unsigned char)a[i] - (unsigned char)b[i];
    return 0;
}

int strcmp(const char *s1, const char *s2) { return compare(s1, s2, SIZE_MAX); }
int strncmp(const char *s1, const char *s2, size_t n) { return compare(s1, s2, n); }
