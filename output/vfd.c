#include "output/vfd.h"

#include "output/transfer.h"
#include "solver/base/draft.h"

#include <stdlib.h>

enum { WRITEBACK_BYTES = 1 << 20 };

typedef struct {
    H5FD_t base;
    Seal *seal;
    haddr_t allocated, size;
    size_t waiting; /* bytes written since the disk was last set to work */
} SealedFile;

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t most) {
    (void)name, (void)flags, (void)most;
    Seal *const *seal = H5Pget_driver_info(access);
    SealedFile *file = seal ? malloc(sizeof *file) : NULL;
    if (file)
        *file = (SealedFile){.seal = *seal};
    return (H5FD_t *)file;
}

static herr_t close_file(H5FD_t *file) {
    free(file);
    return 0;
}

static herr_t list_features(const H5FD_t *file, unsigned long *flags) {
    (void)file;
    *flags = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_DATA_SIEVE |
             H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
}

static haddr_t get_allocated(const H5FD_t *file, H5FD_mem_t kind) {
    (void)kind;
    return ((const SealedFile *)file)->allocated;
}

static herr_t set_allocated(H5FD_t *file, H5FD_mem_t kind, haddr_t end) {
    (void)kind;
    ((SealedFile *)file)->allocated = end;
    return 0;
}

static haddr_t get_size(const H5FD_t *file, H5FD_mem_t kind) {
    (void)kind;
    return ((const SealedFile *)file)->size;
}

static herr_t read_bytes(H5FD_t *file, H5FD_mem_t kind, hid_t options, haddr_t at, size_t length, void *bytes) {
    (void)kind, (void)options;
    return transfer(((SealedFile *)file)->seal->file, bytes, length, (off_t)at, false) ? 0 : -1;
}

static herr_t write_bytes(H5FD_t *base, H5FD_mem_t kind, hid_t options, haddr_t at, size_t length, const void *bytes) {
    (void)kind, (void)options;
    SealedFile *file = (SealedFile *)base;
    file->size = at + length > file->size ? at + length : file->size;
    if (seal_write(file->seal, bytes, length, (int64_t)at) && (file->waiting += length) >= WRITEBACK_BYTES) {
        draft_start_writeback(file->seal->file);
        file->waiting = 0;
    }
    return 0;
}

/* It takes no locks, for the reason given at h5_file_access. */
static const H5FD_class_t DRIVER = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED,
#endif
    .name = "bellman",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_STRONG, /* nothing may outlive the seal */
    .fapl_size = sizeof(Seal *),
    .open = open_file,
    .close = close_file,
    .query = list_features,
    .get_eoa = get_allocated,
    .set_eoa = set_allocated,
    .get_eof = get_size,
    .read = read_bytes,
    .write = write_bytes,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

/* Registered for each file, since a host program may close HDF5 between our calls, or unload us. */
hid_t vfd_select(hid_t access, Seal *seal) {
    hid_t driver = H5FDregister(&DRIVER);
    if (driver >= 0 && H5Pset_driver(access, driver, &seal) >= 0)
        return driver;
    h5_close(driver);
    return H5I_INVALID_HID;
}
