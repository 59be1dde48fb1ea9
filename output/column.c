#include "output/column.h"

#include <string.h>

const char *role_name(Role role) {
    static const char *const names[ROLES] = {"info",         "axis",       "shock",        "state",      "grid",
                                             "transition",   "value",      "next",         "next_index", "choice",
                                             "choice_index", "definition", "distribution", "aggregate",  "parameter",
                                             "residual",     "statistic",  "moment"};
    return names[role];
}

size_t type_size(Type type) {
    return type == TYPE_TEXT ? sizeof(char *) : type == TYPE_F32 || type == TYPE_I32 ? 4 : 8;
}

int64_t column_items(const Column *column) {
    int64_t items = 1;
    for (int d = 0; d < column->rank; d++)
        items *= column->shape[d];
    return items;
}

bool column_is_scale(const Column *column) { return column->rank == 1 && !strcmp(column->axis[0], column->name); }

bool column_has_axis(const Column *column, const char *axis) {
    for (int d = 0; d < column->rank; d++)
        if (!strcmp(column->axis[d], axis))
            return true;
    return false;
}
