#include "output/reader.h"

#include "config/normal.h"
#include "output/h5.h"
#include "output/seal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PICK_BYTES = 4096 }; /* how much HDF5 reads around each scattered item */

Status reader_damaged(const Reader *reader, const char *name) {
    if (errno == ENOMEM)
        return OUT_OF_MEMORY(reader->log);
    return FAIL(reader->log, BAD_INPUT, "%s: the file is damaged: cannot read %s", reader->path, name);
}

static int open_ordinary(const char *path) {
    struct stat kind;
    bool ordinary = !stat(path, &kind) && S_ISREG(kind.st_mode); /* a pipe reads only once */
    return ordinary ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static bool starts_like_hdf5(int file) {
    char start[8];
    return pread(file, start, sizeof start, 0) == sizeof start && !memcmp(start, HDF5_SIGNATURE, sizeof start);
}

/* With its first sector zeroed, a result is known only by its name. */
static bool was_zeroed(int file, const char *path) {
    char first;
    const char *extension = strrchr(path, '.');
    return extension && !strcmp(extension, ".h5") && pread(file, &first, 1, 0) == 1 && !first;
}

bool reader_recognises(const char *path) {
    int file = open_ordinary(path);
    if (file < 0)
        return false;
    bool known = starts_like_hdf5(file) || seal_is_present(file) || was_zeroed(file, path);
    close(file);
    return known;
}

static bool read_attribute(hid_t object, const char *name, Type type, void *value) {
    if (H5Aexists(object, name) <= 0)
        return false;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), space = H5Aget_space(attribute), item = h5_type(type);
    bool sound = H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, item, value) >= 0;
    sound &= h5_close(item);
    sound &= h5_close(space);
    return h5_close(attribute) && sound;
}

static char *text_attribute(Reader *reader, hid_t object, const char *name) {
    char *text = NULL;
    char *copy =
        read_attribute(object, name, TYPE_TEXT, &text) && text ? arena_printf(&reader->arena, "%s", text) : NULL;
    H5free_memory(text);
    return copy;
}

static Status read_heading(Reader *reader) {
    int32_t format = 0;
    Heading *heading = &reader->heading;
    bool versioned = read_attribute(reader->file, "format_version", TYPE_I32, &format);
    heading->version = text_attribute(reader, reader->file, "bellman_version");
    if (versioned && format > FORMAT_VERSION)
        return FAIL(reader->log, BAD_INPUT,
                    "%s: the file has format %d, newer than the %d that this bellman reads; upgrade bellman",
                    reader->path, format, FORMAT_VERSION);
    heading->kind = text_attribute(reader, reader->file, "kind");
    heading->backend = text_attribute(reader, reader->file, "backend");
    heading->device = text_attribute(reader, reader->file, "device");
    heading->name = text_attribute(reader, reader->file, "name");
    heading->description = text_attribute(reader, reader->file, "description");
    if (format < 1 || !heading->version || !heading->kind || !heading->backend || !heading->device)
        return FAIL(reader->log, BAD_INPUT, "%s: an HDF5 file, but not a result of bellman", reader->path);
    return OK;
}

static bool read_layout(hid_t dataset, Column *column) {
    hid_t item = H5Dget_type(dataset), space = H5Dget_space(dataset);
    H5T_class_t family = H5Tget_class(item);
    bool wide = H5Tget_size(item) > 4, text = family == H5T_STRING && H5Tis_variable_str(item) > 0;
    column->type = text ? TYPE_TEXT : family == H5T_FLOAT ? (wide ? TYPE_F64 : TYPE_F32) : wide ? TYPE_I64 : TYPE_I32;
    column->rank = H5Sget_simple_extent_ndims(space);
    hsize_t shape[MAX_RANK];
    bool sound = (text || family == H5T_FLOAT || family == H5T_INTEGER) && column->rank >= 0 &&
                 column->rank <= MAX_RANK && H5Sget_simple_extent_dims(space, shape, NULL) >= 0;
    double items = 1;
    for (int d = 0; sound && d < column->rank; d++) {
        column->shape[d] = (int64_t)shape[d];
        items *= fmax((double)shape[d], 1);
    }
    sound &= h5_close(space);
    return h5_close(item) && sound && items < 1e17;
}

static bool name_axes(Column *column, char *names) {
    char *rest = NULL;
    for (int d = 0; d < column->rank; d++)
        if (!names || !(column->axis[d] = strtok_r(d ? NULL : names, " ", &rest)))
            return false;
    return true;
}

/* Objects without a role were added by someone else, and are passed over. */
static herr_t list_column(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    Reader *reader = context;
    if (link->type != H5L_TYPE_HARD)
        return 0;
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    const char *role = H5Iget_type(object) == H5I_DATASET ? text_attribute(reader, object, "role") : NULL;
    bool sound = true;
    if (role) {
        Column *column = &reader->columns[reader->count++];
        column->name = arena_printf(&reader->arena, "%s", name);
        column->description = text_attribute(reader, object, "long_name");
        for (Role r = 0; r < ROLES; r++)
            column->role = strcmp(role, role_name(r)) ? column->role : r;
        sound = column->name && read_layout(object, column) &&
                name_axes(column, text_attribute(reader, object, "axis_names"));
    }
    return h5_close(object) && sound ? 0 : -1;
}

/* Release 0.1 stored names as they were typed. One stays so if its normal form is another's name. */
static Status index_columns(Reader *reader) {
    NEW(&reader->arena, reader->stored, reader->count, reader->log);
    for (int c = 0; c < reader->count; c++)
        names_put(&reader->index, reader->stored[c] = reader->columns[c].name, c);
    for (int c = 0; c < reader->count; c++) {
        NormalBuffer buffer;
        size_t length = strlen(reader->stored[c]);
        const char *normal = normal_name(reader->stored[c], &length, &buffer);
        if (names_find(&reader->index, normal, length) != NO_NAME)
            continue;
        if (!(reader->columns[c].name = arena_copy(&reader->arena, normal, length)))
            return OUT_OF_MEMORY(reader->log);
        names_put(&reader->index, reader->columns[c].name, c);
    }
    return reader->index.failed ? OUT_OF_MEMORY(reader->log) : OK;
}

static Status link_axes(Reader *reader) {
    for (Column *column = reader->columns; column < reader->columns + reader->count; column++)
        for (int d = 0; d < column->rank; d++) {
            const Column *scale = reader_find(reader, column->axis[d]);
            if (!scale || scale->rank != 1 || reader_find(reader, scale->axis[0]) != scale ||
                scale->shape[0] != column->shape[d])
                return reader_damaged(reader, column->name);
            column->axis[d] = scale->name;
        }
    return OK;
}

static Status list_columns(Reader *reader) {
    H5G_info_t root;
    if (H5Gget_info(reader->file, &root) < 0 || root.nlinks > 1 << 24)
        return reader_damaged(reader, "its list of datasets");
    NEW(&reader->arena, reader->columns, root.nlinks, reader->log);
    if (H5Literate(reader->file, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, list_column, reader) < 0) {
        reader->count = 0; /* a copy made by h5repack or the like may have lost the order */
        if (H5Literate(reader->file, H5_INDEX_NAME, H5_ITER_INC, NULL, list_column, reader) < 0)
            return reader_damaged(reader, "its list of datasets");
    }
    TRY(index_columns(reader));
    return link_axes(reader);
}

static Status open_file(Reader *reader) {
    hid_t access = h5_file_access();
    if (access >= 0 && H5Pset_sieve_buf_size(access, PICK_BYTES) >= 0)
        reader->file = H5Fopen(reader->path, H5F_ACC_RDONLY, access);
    if (!h5_close(access) || reader->file < 0)
        return FAIL(reader->log, BAD_INPUT, "%s: the file is truncated or damaged", reader->path);
    TRY(read_heading(reader));
    return list_columns(reader);
}

/* HDF5 may crash or spin on a damaged file, and so must never see one. */
static Status check_bytes(int file, const char *path, Log *log) {
    if (!seal_is_present(file))
        return starts_like_hdf5(file)
                   ? OK
                   : FAIL(log, BAD_INPUT, "%s: not an HDF5 file, so either damaged or not a result of bellman", path);
    if (seal_is_intact(file))
        return OK;
    if (errno)
        return FAIL(log, BAD_INPUT, "%s: cannot read: %s", path, strerror(errno));
    return FAIL(log, BAD_INPUT,
                "%s: the file is truncated or damaged: it does not match its checksum; restore it from a copy, or "
                "make it again",
                path);
}

Status reader_open(Reader *reader, const char *path, Log *log) {
    *reader = (Reader){.path = path, .log = log, .file = H5I_INVALID_HID};
    if (access(path, R_OK))
        return FAIL(log, BAD_INPUT, "%s: cannot read: %s", path, strerror(errno));
    int file = open_ordinary(path);
    Status status = check_bytes(file, path, log);
    if (file >= 0)
        close(file);
    TRY(status);
    if (!h5_has_room())
        return OUT_OF_MEMORY(log);
    H5Visit visit = h5_enter();
    if (!visit.starved)
        status = open_file(reader);
    if (errno == ENOMEM) /* which otherwise passes for damage, or for a dataset that is not there */
        status = OUT_OF_MEMORY(log);
    h5_leave(visit);
    return status;
}

void reader_close(Reader *reader) {
    if (reader->file > 0) {
        H5Visit visit = h5_enter();
        h5_close(reader->file);
        h5_leave(visit);
    }
    names_free(&reader->index);
    arena_free(&reader->arena);
    *reader = (Reader){0};
}

const Column *reader_find(const Reader *reader, const char *name) {
    NormalBuffer buffer;
    size_t length = strlen(name);
    int c = names_find(&reader->index, name, length);
    if (c == NO_NAME) {
        const char *normal = normal_name(name, &length, &buffer);
        c = names_find(&reader->index, normal, length);
    }
    return c == NO_NAME ? NULL : &reader->columns[c];
}

Status reader_need(Reader *reader, const char *name, const Column **column) {
    *column = reader_find(reader, name);
    return *column ? OK : FAIL(reader->log, BAD_INPUT, "%s: the file has no dataset %s", reader->path, name);
}

Status reader_need_kind(Reader *reader, const char *kind) {
    if (!strcmp(reader->heading.kind, kind))
        return OK;
    return FAIL(reader->log, BAD_INPUT, "%s: holds the result of a %s, where that of a %s is needed", reader->path,
                reader->heading.kind, kind);
}

static hid_t open_dataset(const Reader *reader, const Column *column) {
    return H5Dopen2(reader->file, reader->stored[column - reader->columns], H5P_DEFAULT);
}

Status reader_get(Reader *reader, const Column *column, int64_t first, int64_t count, Type type, void *data) {
    H5Visit visit = h5_enter();
    hid_t dataset = open_dataset(reader, column);
    bool sound = dataset >= 0 && (type == TYPE_TEXT) == (column->type == TYPE_TEXT) &&
                 h5_transfer(dataset, column, first, count, type, data, false);
    sound &= h5_close(dataset);
    h5_leave(visit);
    return sound ? OK : reader_damaged(reader, column->name);
}

Status reader_get_texts(Reader *reader, const Column *column, int64_t first, int64_t count, Arena *arena,
                        const char **texts) {
    memset(texts, 0, (size_t)count * sizeof *texts);
    TRY(reader_get(reader, column, first, count, TYPE_TEXT, texts));
    bool copied = true;
    H5Visit visit = h5_enter();
    for (int64_t i = 0; i < count; i++) {
        char *text = (char *)texts[i];
        texts[i] = text && *text ? arena_copy(arena, text, strlen(text)) : "";
        copied &= texts[i] != NULL;
        H5free_memory(text);
    }
    h5_leave(visit);
    return copied ? OK : OUT_OF_MEMORY(reader->log);
}

static bool read_points(hid_t dataset, const hsize_t *coordinates, hsize_t count, double *numbers) {
    hid_t space = H5Dget_space(dataset), memory = H5Screate_simple(1, &count, NULL);
    bool sound = H5Sselect_elements(space, H5S_SELECT_SET, count, coordinates) >= 0 &&
                 H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, numbers) >= 0;
    sound &= h5_close(memory);
    return h5_close(space) && sound;
}

Status reader_pick(Reader *reader, const Column *column, const int64_t *positions, int count, double *numbers) {
    if (count < 1)
        return OK;
    for (int i = 0; i < count; i++)
        if (!column->rank || positions[i] < 0 || positions[i] >= column_items(column))
            return reader_damaged(reader, column->name);
    hsize_t *coordinates = calloc((size_t)count, (size_t)column->rank * sizeof *coordinates);
    if (!coordinates)
        return OUT_OF_MEMORY(reader->log);
    for (int64_t i = 0; i < count; i++)
        for (int64_t d = column->rank - 1, rest = positions[i]; d >= 0; rest /= column->shape[d--])
            coordinates[i * column->rank + d] = (hsize_t)(rest % column->shape[d]);
    H5Visit visit = h5_enter();
    hid_t dataset = open_dataset(reader, column);
    bool sound = dataset >= 0 && read_points(dataset, coordinates, (hsize_t)count, numbers);
    sound &= h5_close(dataset);
    h5_leave(visit);
    free(coordinates);
    return sound ? OK : reader_damaged(reader, column->name);
}

Status reader_number(Reader *reader, const char *name, double *number) {
    const Column *column;
    TRY(reader_need(reader, name, &column));
    return reader_get(reader, column, 0, 1, TYPE_F64, number);
}

Status reader_text(Reader *reader, const char *name, const char **text) {
    const Column *column;
    TRY(reader_need(reader, name, &column));
    return reader_get_texts(reader, column, 0, 1, &reader->arena, text);
}

int residual_stem(const Column *column) {
    int length = (int)strlen(column->name) - (int)strlen("_residual");
    return column->role == ROLE_RESIDUAL && length > 0 ? length : 0;
}
