/* What the reader and the writer share of HDF5. */
#ifndef BELLMAN_H5_H
#define BELLMAN_H5_H

#include "output/column.h"

#include <hdf5.h>

/* HDF5 is often built without thread safety, and prints its errors. Every use lies between these two calls. */
typedef struct {
    H5E_auto2_t printer;
    void *printer_data;
    bool starved; /* HDF5 ran out of memory as it started, and may crash if it is used */
} H5Visit;

/* HDF5 may crash when an allocation fails, so no file is opened unless there is room for its working memory. */
bool h5_has_room(void);
H5Visit h5_enter(void); /* clears errno */
void h5_leave(H5Visit visit);

/* Closes any kind of identifier. A negative one, left by a failed call, gives false. */
bool h5_close(hid_t id);
hid_t h5_file_access(void);
hid_t h5_type(Type type); /* a copy, to be closed */

bool h5_set_attribute(hid_t object, const char *name, hid_t item, hid_t space, const void *value);

/* Reads or writes `count` items from position `first` in C order. */
bool h5_transfer(hid_t dataset, const Column *column, int64_t first, int64_t count, Type type, void *data, bool write);

#endif
