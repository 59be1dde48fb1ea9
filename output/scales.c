/* H5DSattach_scale rewrites a scale's whole list of users to add one, so its time grows as their square. These are the
 * same attributes, each written once. */
#include "output/scales.h"

#include "config/names.h"
#include "solver/base/arena.h"

#include <hdf5_hl.h>
#include <string.h>

typedef struct {
    hobj_ref_t dataset;
    int dimension;
} User;

typedef struct {
    const Column *columns;
    const hid_t *datasets;
    int count;
    Names index;
    hobj_ref_t *reference;
    Text *users; /* by scale: a growing array of User */
    hid_t user_type, axis_type;
} Scales;

static bool set_list(hid_t dataset, const char *name, hid_t item, hsize_t length, const void *items) {
    hid_t space = H5Screate_simple(1, &length, NULL);
    bool sound = h5_set_attribute(dataset, name, item, space, items);
    return h5_close(space) && sound;
}

static bool mark_scale(Scales *scales, int c) {
    names_put(&scales->index, scales->columns[c].name, c);
    return !scales->index.failed && H5DSset_scale(scales->datasets[c], scales->columns[c].name) >= 0;
}

static bool list_axes(Scales *scales, int c) {
    const Column *column = &scales->columns[c];
    hvl_t axes[MAX_RANK];
    User user;
    memset(&user, 0, sizeof user); /* the padding too goes into the file */
    user.dataset = scales->reference[c];
    for (int d = 0; d < column->rank; d++) {
        int scale = names_find(&scales->index, column->axis[d], strlen(column->axis[d]));
        if (scale == NO_NAME)
            return false;
        axes[d] = (hvl_t){1, &scales->reference[scale]};
        user.dimension = d;
        text_append(&scales->users[scale], (const char *)&user, sizeof user);
    }
    return set_list(scales->datasets[c], DIMENSION_LIST, scales->axis_type, (hsize_t)column->rank, axes);
}

static bool list_users(const Scales *scales, int c) {
    const Text *users = &scales->users[c];
    return !users->failed && (!users->length || set_list(scales->datasets[c], REFERENCE_LIST, scales->user_type,
                                                         users->length / sizeof(User), users->data));
}

static bool attach(Scales *scales) {
    bool sound = H5Tinsert(scales->user_type, "dataset", offsetof(User, dataset), H5T_STD_REF_OBJ) >= 0 &&
                 H5Tinsert(scales->user_type, "dimension", offsetof(User, dimension), H5T_NATIVE_INT) >= 0;
    for (int c = 0; c < scales->count && sound; c++)
        if (scales->columns[c].rank)
            sound = H5Rcreate(&scales->reference[c], scales->datasets[c], ".", H5R_OBJECT, -1) >= 0 &&
                    (!column_is_scale(&scales->columns[c]) || mark_scale(scales, c));
    for (int c = 0; c < scales->count && sound; c++)
        if (scales->columns[c].rank && !column_is_scale(&scales->columns[c]))
            sound = list_axes(scales, c);
    for (int c = 0; c < scales->count && sound; c++)
        sound = list_users(scales, c);
    return sound;
}

bool scales_attach(const Column *columns, const hid_t *datasets, int count) {
    Arena arena = {0};
    Scales scales = {.columns = columns,
                     .datasets = datasets,
                     .count = count,
                     .reference = arena_alloc(&arena, count, sizeof(hobj_ref_t)),
                     .users = arena_alloc(&arena, count, sizeof(Text)),
                     .user_type = H5Tcreate(H5T_COMPOUND, sizeof(User)),
                     .axis_type = H5Tvlen_create(H5T_STD_REF_OBJ)};
    bool sound = scales.reference && scales.users && attach(&scales);
    sound &= h5_close(scales.axis_type);
    sound &= h5_close(scales.user_type);
    for (int c = 0; scales.users && c < count; c++)
        text_free(&scales.users[c]);
    names_free(&scales.index);
    arena_free(&arena);
    return sound;
}
