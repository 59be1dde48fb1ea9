#include "output/writer.h"

#include "output/scales.h"
#include "output/vfd.h"
#include "solver/base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

struct Writer {
    Draft draft;
    Seal seal;
    Log *log;
    const Column *columns;
    int count;
    bool starved;                                /* an allocation has failed inside HDF5 */
    hid_t driver, file, text, scalar, dataset[]; /* `text` and `scalar`: the type and the space of most attributes */
};

/* HDF5 may get past a failed allocation and founder on it in a later call, so errno keeps naming that cause. */
static H5Visit enter(Writer *writer) {
    H5Visit visit = h5_enter();
    writer->starved |= visit.starved;
    errno = writer->starved ? ENOMEM : 0;
    return visit;
}

static Status report(Writer *writer, bool sound) {
    writer->starved |= errno == ENOMEM;
    if (sound && !writer->seal.error)
        return OK;
    int cause = writer->seal.error ? writer->seal.error : writer->starved ? ENOMEM : 0;
    return FAIL(writer->log, MACHINE_FAULT, "%s: cannot write: %s", writer->draft.path,
                cause ? strerror(cause) : "HDF5 reported a failure");
}

static bool set_text(const Writer *writer, hid_t object, const char *name, const char *text) {
    return !text || h5_set_attribute(object, name, writer->text, writer->scalar, &text);
}

static bool create_file(Writer *writer, const Heading *heading) {
    const unsigned ordered = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
    const int32_t format = FORMAT_VERSION;
    hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
    writer->driver = vfd_select(access, &writer->seal);
    /* The earliest format, which is not every HDF5's default, has the superblock that the seal needs. */
    if (writer->driver >= 0 && H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST) >= 0 &&
        H5Pset_link_creation_order(creation, ordered) >= 0 && H5Pset_attr_creation_order(creation, ordered) >= 0 &&
        H5Pset_obj_track_times(creation, false) >= 0)
        writer->file = H5Fcreate(writer->draft.temporary, H5F_ACC_TRUNC, creation, access);
    bool sound = h5_close(creation);
    sound &= h5_close(access);
    hid_t file = writer->file;
    if (!sound || file < 0)
        return false;
    writer->text = h5_type(TYPE_TEXT), writer->scalar = H5Screate(H5S_SCALAR);
    return h5_set_attribute(file, "format_version", H5T_NATIVE_INT32, writer->scalar, &format) &&
           set_text(writer, file, "bellman_version", heading->version) &&
           set_text(writer, file, "kind", heading->kind) && set_text(writer, file, "backend", heading->backend) &&
           set_text(writer, file, "device", heading->device) && set_text(writer, file, "name", heading->name) &&
           set_text(writer, file, "description", heading->description);
}

static bool describe(const Writer *writer, hid_t dataset, const Column *column) {
    Text axes = {0};
    for (int d = 0; d < column->rank; d++)
        text_printf(&axes, d ? " %s" : "%s", column->axis[d]);
    bool sound = !axes.failed && set_text(writer, dataset, "role", role_name(column->role)) &&
                 set_text(writer, dataset, "axis_names", axes.data) &&
                 set_text(writer, dataset, "long_name", column->description);
    text_free(&axes);
    return sound;
}

static bool create_dataset(Writer *writer, int c, hid_t link, hid_t creation) {
    const Column *column = &writer->columns[c];
    hsize_t shape[MAX_RANK];
    for (int d = 0; d < column->rank; d++)
        shape[d] = (hsize_t)column->shape[d];
    hid_t space = column->rank ? H5Screate_simple(column->rank, shape, NULL) : H5Screate(H5S_SCALAR);
    hid_t item = h5_type(column->type);
    writer->dataset[c] = H5Dcreate2(writer->file, column->name, item, space, link, creation, H5P_DEFAULT);
    bool sound = h5_close(item);
    sound &= h5_close(space);
    return sound && writer->dataset[c] >= 0 && describe(writer, writer->dataset[c], column);
}

static bool create_datasets(Writer *writer) {
    hid_t link = H5Pcreate(H5P_LINK_CREATE), creation = H5Pcreate(H5P_DATASET_CREATE);
    bool sound = H5Pset_char_encoding(link, H5T_CSET_UTF8) >= 0 && H5Pset_obj_track_times(creation, false) >= 0 &&
                 H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED) >= 0;
    for (int c = 0; c < writer->count && sound; c++)
        sound = create_dataset(writer, c, link, creation) && !writer->seal.error;
    sound &= h5_close(creation);
    return h5_close(link) && sound;
}

Status writer_open(Writer **out, const char *path, const Heading *heading, const Column *columns, int count, Log *log) {
    Writer *writer = h5_has_room() ? malloc(sizeof *writer + (size_t)count * sizeof(hid_t)) : NULL;
    *out = NULL;
    if (!writer)
        return OUT_OF_MEMORY(log);
    *writer = (Writer){.log = log, .columns = columns, .count = count};
    writer->driver = writer->file = writer->text = writer->scalar = H5I_INVALID_HID;
    for (int c = 0; c < count; c++)
        writer->dataset[c] = H5I_INVALID_HID;
    Status status = draft_begin(&writer->draft, path, log);
    if (status != OK) {
        free(writer);
        return status;
    }
    *out = writer;
    writer->seal.file = open(writer->draft.temporary, O_RDWR | O_CLOEXEC);
    if (writer->seal.file < 0)
        return FAIL(log, MACHINE_FAULT, "%s: cannot write: %s", writer->draft.path, strerror(errno));
    H5Visit visit = enter(writer);
    bool sound = !visit.starved && create_file(writer, heading) && create_datasets(writer);
    status = report(writer, sound && scales_attach(writer->columns, writer->dataset, count));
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
    writer->starved |= status == MACHINE_FAULT && !writer->seal.error; /* it may have been a reader that ran short */
    H5Visit visit = enter(writer);
    bool sound = true;
    for (int c = 0; c < writer->count; c++)
        sound &= h5_close(writer->dataset[c]);
    sound &= writer->file >= 0 && H5Fclose(writer->file) >= 0;
    h5_close(writer->driver), h5_close(writer->text), h5_close(writer->scalar);
    if (status == OK)
        status = report(writer, sound);
    h5_leave(visit);
    sound = status == OK && seal_finish(&writer->seal);
    sound &= seal_close(&writer->seal);
    if (status == OK)
        status = report(writer, sound);
    status = draft_end(&writer->draft, status, writer->log);
    free(writer);
    return status;
}
