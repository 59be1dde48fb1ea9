/* For LD_PRELOAD: a file system without locks, which refuses them with the error number SHIM_ERRNO. */
#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>

int flock(int fd, int operation) {
    const char *number = getenv("SHIM_ERRNO");
    (void)fd, (void)operation;
    errno = number ? (int)strtol(number, NULL, 10) : ENOLCK;
    return -1;
}
