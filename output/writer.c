#include "output/writer.h"

#include "output/h5.h"
#include "solver/base/draft.h"

#include <errno.h>
#include <hdf5_hl.h>
#include <stdlib.h>
#include <string.h>

struct Writer {
    Draft draft;
    Log *log;
    const Column *columns;
    int count;
    bool starved; /* an allocation has failed inside HDF5 */
    hid_t file, dataset[];
};

/* HDF5 may get past a failed allocation and founder on it in a later call, so errno keeps naming that cause. */
static H5Visit enter(const Writer *writer) {
    H5Visit visit = h5_enter();
    errno = writer->starved ? ENOMEM : 0;
    return visit;
}

static Status report(Writer *writer, bool sound) {
    writer->starved |= errno == ENOMEM;
    if (sound)
        return OK;
    bool known = errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == ENOMEM || errno == EIO;
    return FAIL(writer->log, MACHINE_FAULT, "%s: cannot write: %s", writer->draft.path,
                known ? strerror(errno) : "HDF5 reported a failure");
}

static bool set_attribute(hid_t object, const char *name, Type type, const void *value) {
    hid_t item = h5_type(type), space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(object, name, item, space, H5P_DEFAULT, H5P_DEFAULT);
    bool sound = attribute >= 0 && H5Awrite(attribute, item, value) >= 0;
    sound &= h5_close(attribute);
    sound &= h5_close(space);
    return h5_close(item) && sound;
}

static bool set_text(hid_t object, const char *name, const char *text) {
    return !text || set_attribute(object, name, TYPE_TEXT, &text);
}

static bool create_file(Writer *writer, const Heading *heading) {
    const unsigned ordered = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
    const int32_t format = FORMAT_VERSION;
    hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = h5_file_access();
    if (access >= 0 && H5Pset_link_creation_order(creation, ordered) >= 0 &&
        H5Pset_attr_creation_order(creation, ordered) >= 0 && H5Pset_obj_track_times(creation, false) >= 0)
        writer->file = H5Fcreate(writer->draft.temporary, H5F_ACC_TRUNC, creation, access);
    bool sound = h5_close(creation);
    sound &= h5_close(access);
    hid_t file = writer->file;
    return sound && file >= 0 && set_attribute(file, "format_version", TYPE_I32, &format) &&
           set_text(file, "bellman_version", heading->version) && set_text(file, "kind", heading->kind) &&
           set_text(file, "backend", heading->backend) && set_text(file, "device", heading->device) &&
           set_text(file, "name", heading->name) && set_text(file, "description", heading->description);
}

static bool describe(hid_t dataset, const Column *column) {
    Text axes = {0};
    for (int d = 0; d < column->rank; d++)
        text_printf(&axes, d ? " %s" : "%s", column->axis[d]);
    bool sound = !axes.failed && set_text(dataset, "role", role_name(column->role)) &&
                 set_text(dataset, "axis_names", axes.data) && set_text(dataset, "long_name", column->description);
    text_free(&axes);
    return sound && (!column_is_scale(column) || H5DSset_scale(dataset, column->name) >= 0);
}

static bool create_dataset(Writer *writer, int c) {
    const Column *column = &writer->columns[c];
    hsize_t shape[MAX_RANK];
    for (int d = 0; d < column->rank; d++)
        shape[d] = (hsize_t)column->shape[d];
    hid_t space = column->rank ? H5Screate_simple(column->rank, shape, NULL) : H5Screate(H5S_SCALAR);
    hid_t item = h5_type(column->type), link = H5Pcreate(H5P_LINK_CREATE), creation = H5Pcreate(H5P_DATASET_CREATE);
    if (H5Pset_char_encoding(link, H5T_CSET_UTF8) >= 0 && H5Pset_obj_track_times(creation, false) >= 0 &&
        H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED) >= 0)
        writer->dataset[c] = H5Dcreate2(writer->file, column->name, item, space, link, creation, H5P_DEFAULT);
    bool sound = h5_close(creation);
    sound &= h5_close(link);
    sound &= h5_close(item);
    sound &= h5_close(space);
    return sound && writer->dataset[c] >= 0 && describe(writer->dataset[c], column);
}

static bool attach_scales(const Writer *writer, int c) {
    const Column *column = &writer->columns[c];
    for (int d = 0; d < column->rank && !column_is_scale(column); d++) {
        int scale = 0;
        while (scale < writer->count && strcmp(writer->columns[scale].name, column->axis[d]) != 0)
            scale++;
        if (scale == writer->count || H5DSattach_scale(writer->dataset[c], writer->dataset[scale], (unsigned)d) < 0)
            return false;
    }
    return true;
}

Status writer_open(Writer **out, const char *path, const Heading *heading, const Column *columns, int count, Log *log) {
    Writer *writer = h5_has_room() ? malloc(sizeof *writer + (size_t)count * sizeof(hid_t)) : NULL;
    *out = NULL;
    if (!writer)
        return OUT_OF_MEMORY(log);
    *writer = (Writer){.log = log, .columns = columns, .count = count, .file = H5I_INVALID_HID};
    for (int c = 0; c < count; c++)
        writer->dataset[c] = H5I_INVALID_HID;
    Status status = draft_begin(&writer->draft, path, log);
    if (status != OK) {
        free(writer);
        return status;
    }
    *out = writer;
    H5Visit visit = enter(writer);
    bool sound = create_file(writer, heading);
    for (int c = 0; c < count && sound; c++)
        sound = create_dataset(writer, c);
    for (int c = 0; c < count && sound; c++)
        sound = attach_scales(writer, c);
    status = report(writer, sound);
    h5_leave(visit);
    return status;
}

Status writer_put(Writer *writer, int column, int64_t first, int64_t count, Type type, const void *data) {
    H5Visit visit = enter(writer);
    bool sound = h5_transfer(writer->dataset[column], &writer->columns[column], first, count, type, (void *)data, true);
    Status status = report(writer, sound);
    h5_leave(visit);
    return status;
}

Status writer_close(Writer *writer, Status status) {
    if (!writer)
        return status;
    H5Visit visit = enter(writer);
    bool sound = true;
    for (int c = 0; c < writer->count; c++)
        sound &= h5_close(writer->dataset[c]);
    sound &= writer->file >= 0 && H5Fclose(writer->file) >= 0; /* a full disk may show only here */
    if (status == OK)
        status = report(writer, sound);
    h5_leave(visit);
    status = draft_end(&writer->draft, status, writer->log);
    free(writer);
    return status;
}
