/* The virtual file driver through which HDF5 writes a result. It keeps failed writes from HDF5, which could not then
 * close the file, and would crash when the host program exits. */
#ifndef BELLMAN_VFD_H
#define BELLMAN_VFD_H

#include "output/h5.h"
#include "output/seal.h"

/* Makes `access` write through `seal`, whatever name is given. Returns the driver, to be closed after the file.
 * Look at seal->error after every call of HDF5. */
hid_t vfd_select(hid_t access, Seal *seal);

#endif
