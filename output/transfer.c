#include "output/transfer.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bool transfer(int file, void *bytes, size_t length, off_t at, bool write) {
    for (size_t done = 0; done < length;) {
        char *rest = (char *)bytes + done;
        ssize_t moved = write ? pwrite(file, rest, length - done, at + (off_t)done)
                              : pread(file, rest, length - done, at + (off_t)done);
        if (moved < 0 && errno != EINTR)
            return false;
        if (!moved && !write)
            return memset(rest, 0, length - done);
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}
