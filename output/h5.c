#include "output/h5.h"

#include "solver/base/arena.h"

#include <errno.h>
#include <pthread.h>

enum { WORKING_BYTES = 12 << 20 };

static pthread_mutex_t hdf5_mutex = PTHREAD_MUTEX_INITIALIZER; /* guards HDF5's globals; ours has none */

enum { CONVERSION_BYTES = 1 << 15 };

bool h5_has_room(void) {
    Arena trial = {0};
    bool room = arena_alloc(&trial, WORKING_BYTES, 1);
    arena_free(&trial);
    return room;
}

H5Visit h5_enter(void) {
    H5Visit visit = {0};
    pthread_mutex_lock(&hdf5_mutex);
    errno = 0;
    if (H5Eget_auto2(H5E_DEFAULT, &visit.printer, &visit.printer_data) < 0 || H5Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0)
        visit = (H5Visit){.starved = errno == ENOMEM};
    return visit;
}

void h5_leave(H5Visit visit) {
    if (visit.printer)
        H5Eset_auto2(H5E_DEFAULT, visit.printer, visit.printer_data);
    pthread_mutex_unlock(&hdf5_mutex);
}

bool h5_close(hid_t id) { return id >= 0 && H5Idec_ref(id) >= 0; }

/* Results are replaced by renaming and never changed in place, so locks add nothing, and clusters refuse them. */
hid_t h5_file_access(void) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
    if (access >= 0 && H5Pset_file_locking(access, false, true) < 0) {
        h5_close(access);
        return H5I_INVALID_HID;
    }
#endif
    return access;
}

hid_t h5_type(Type type) {
    const hid_t native[] = {H5T_NATIVE_DOUBLE, H5T_NATIVE_FLOAT, H5T_NATIVE_INT32, H5T_NATIVE_INT64, H5T_C_S1};
    hid_t copy = H5Tcopy(native[type]);
    if (type == TYPE_TEXT && (H5Tset_size(copy, H5T_VARIABLE) < 0 || H5Tset_cset(copy, H5T_CSET_UTF8) < 0)) {
        h5_close(copy);
        return H5I_INVALID_HID;
    }
    return copy;
}

bool h5_set_attribute(hid_t object, const char *name, hid_t item, hid_t space, const void *value) {
    hid_t attribute = H5Acreate2(object, name, item, space, H5P_DEFAULT, H5P_DEFAULT);
    bool sound = attribute >= 0 && H5Awrite(attribute, item, value) >= 0;
    return h5_close(attribute) && sound;
}

/* The largest box that starts at `first` and holds at most `most` consecutive items. Returns how many it holds. */
static int64_t leading_box(const Column *column, int64_t first, int64_t most, hsize_t *start, hsize_t *extent) {
    int64_t items = 1;
    bool whole = true; /* every later axis is covered from end to end */
    for (int d = column->rank - 1; d >= 0; d--) {
        int64_t n = column->shape[d], at = first % n, fits = most / items;
        int64_t length = !whole ? 1 : fits < n - at ? fits : n - at;
        start[d] = (hsize_t)at;
        extent[d] = (hsize_t)length;
        items *= length;
        whole = whole && length == n;
        first /= n;
    }
    return items;
}

bool h5_transfer(hid_t dataset, const Column *column, int64_t first, int64_t count, Type type, void *data, bool write) {
    hid_t item = h5_type(type), space = H5Dget_space(dataset);
    bool sound = item >= 0 && space >= 0 && first >= 0 && count <= column_items(column) - first;
    /* Left alone, HDF5 clears two megabytes for each conversion, however few the items. */
    bool converts = !write || type != column->type || type == TYPE_TEXT;
    hid_t transfer = converts ? H5Pcreate(H5P_DATASET_XFER) : H5P_DEFAULT;
    sound = sound && (!converts || H5Pset_buffer(transfer, CONVERSION_BYTES, NULL, NULL) >= 0);
    for (int64_t done = 0; sound && done < count;) {
        hsize_t start[MAX_RANK], extent[MAX_RANK];
        int64_t items = leading_box(column, first + done, count - done, start, extent);
        hid_t memory = column->rank ? H5Screate_simple(column->rank, extent, NULL) : H5Screate(H5S_SCALAR);
        char *at = (char *)data + (size_t)done * type_size(type);
        sound = memory >= 0 &&
                (!column->rank || H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, extent, NULL) >= 0);
        sound = sound && (write ? H5Dwrite(dataset, item, memory, space, transfer, at)
                                : H5Dread(dataset, item, memory, space, transfer, at)) >= 0;
        sound &= h5_close(memory);
        done += items;
    }
    sound &= !converts || h5_close(transfer);
    sound &= h5_close(space);
    return h5_close(item) && sound;
}
