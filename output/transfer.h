/* Bytes to or from a place in a file, however many calls that takes. */
#ifndef BELLMAN_TRANSFER_H
#define BELLMAN_TRANSFER_H

#include <stdbool.h>
#include <sys/types.h>

/* Reading stops short at the end of the file, and leaves zeros there. A failure sets errno. */
bool transfer(int file, void *bytes, size_t length, off_t at, bool write);

#endif
