/* One dataset of a result file, described without reference to HDF5. */
#ifndef BELLMAN_COLUMN_H
#define BELLMAN_COLUMN_H

#include "solver/expr/variables.h"

#include <stddef.h>

enum { FORMAT_VERSION = 1, MAX_RANK = 2 * MAX_AXES + 2 };

typedef enum { TYPE_F64, TYPE_F32, TYPE_I32, TYPE_I64, TYPE_TEXT } Type; /* a text item is a `const char *` */

/* Stored by name in each dataset's `role` attribute, so that readers need not parse the model. */
typedef enum {
    ROLE_INFO,         /* config, error_bound, iterations, converged, status, stat_value_mean and info_* */
    ROLE_AXIS,         /* t, run, z_next, stat_percent and the other scales that are not grids of the model */
    ROLE_SHOCK,        /* z; with `--keep all` it counts the nodes, and z_grid holds them */
    ROLE_STATE,        /* k, likewise */
    ROLE_GRID,         /* h_grid; with `--keep all` also k_grid and z_grid */
    ROLE_TRANSITION,   /* z_transition */
    ROLE_VALUE,        /* value */
    ROLE_NEXT,         /* k_next */
    ROLE_NEXT_INDEX,   /* k_next_index */
    ROLE_CHOICE,       /* h */
    ROLE_CHOICE_INDEX, /* h_index */
    ROLE_DEFINITION,
    ROLE_DISTRIBUTION,
    ROLE_AGGREGATE,
    ROLE_PARAMETER,
    ROLE_RESIDUAL,  /* r_residual */
    ROLE_STATISTIC, /* stat_mean_a and its kin */
    ROLE_MOMENT,
    ROLES
} Role;

typedef struct {
    const char *name, *description; /* description may be NULL */
    Role role;
    Type type;
    int rank;
    int64_t shape[MAX_RANK];
    const char *axis[MAX_RANK]; /* each axis is another column; a scale is its own only axis */
} Column;

#define SCHEDULE_PREFIX "stat_schedule_"
#define SE_PREFIX "stat_se_"
#define SLICE_PREFIX "info_slice_"
#define ALONG_PREFIX "stat_fit_along_"
#define BEFORE_PREFIX "stat_before_"
#define AFTER_PREFIX "stat_after_"

/* The root attributes. */
typedef struct {
    const char *kind; /* "solve", "sweep", "panel", "path" or "jacobian" */
    const char *backend, *device, *version;
    const char *name, *description; /* of the model; may be NULL */
} Heading;

const char *role_name(Role role);
size_t type_size(Type type);
int64_t column_items(const Column *column);
bool column_is_scale(const Column *column);
bool column_has_axis(const Column *column, const char *axis);

#endif
