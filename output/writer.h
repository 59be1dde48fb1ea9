/* Writes columns as an HDF5 file that also opens as netCDF-4. The file appears only when it is whole. */
#ifndef BELLMAN_WRITER_H
#define BELLMAN_WRITER_H

#include "output/column.h"
#include "solver/base/log.h"

typedef struct Writer Writer;

/* `columns` must outlive the writer. Call writer_close whatever the status. */
Status writer_open(Writer **out, const char *path, const Heading *heading, const Column *columns, int count, Log *log);
/* `count` items of type `type`, from position `first` in C order. */
Status writer_put(Writer *writer, int column, int64_t first, int64_t count, Type type, const void *data);
/* Puts the file in place if `status` is OK, and leaves no trace otherwise. */
Status writer_close(Writer *writer, Status status);

#endif
