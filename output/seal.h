/* The checksum of a result file; docs/results.md defines it. HDF5's own are not enough: the heap that holds texts and
 * netCDF's axes has none, and HDF5 may spin on it; and Fletcher-32 accepts a chunk of zeros. */
#ifndef BELLMAN_SEAL_H
#define BELLMAN_SEAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HDF5_SIGNATURE "\211HDF\r\n\032\n"

/* Writes a file and sums it. Start from {.file = an open descriptor}. After one failure, every call fails. */
typedef struct {
    int file;
    int error;     /* the errno of that failure */
    uint64_t *sum; /* by block; 0 if it has to be read back */
    int64_t blocks;
} Seal;

bool seal_write(Seal *seal, const void *bytes, size_t length, int64_t at);
/* Adds the checksum, once HDF5 has closed the file. */
bool seal_finish(Seal *seal);
/* Closes the descriptor. */
bool seal_close(Seal *seal);

/* Whether the file has a checksum, or the remains of one. */
bool seal_is_present(int file);
/* Reads the whole file. If that fails, errno says why; it is 0 if the checksum is wrong. */
bool seal_is_intact(int file);

#endif
