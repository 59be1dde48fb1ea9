/* For LD_PRELOAD: a disk that refuses every sync with the error number SHIM_ERRNO. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

int fsync(int fd) {
    const char *number = getenv("SHIM_ERRNO");
    (void)fd;
    errno = number ? (int)strtol(number, NULL, 10) : EIO;
    return -1;
}
