#include "output/view/space.h"

#include <string.h>

static int skip_role(const Space *space, int axis, Role role) {
    while (axis < space->rank && space->scale[axis]->role == role)
        axis++;
    return axis;
}

Status space_read(Reader *reader, const char *value, Space *space) {
    *space = (Space){0};
    TRY(reader_need(reader, value, &space->value));
    space->rank = space->value->rank;
    int64_t items = 1;
    for (int d = space->rank - 1; d >= 0; d--) {
        TRY(reader_need(reader, space->value->axis[d], &space->scale[d]));
        space->span[d] = space->size[d] = space->value->shape[d];
        space->held[d] = (space->size[d] - 1) / 2;
        space->stride[d] = items;
        items *= space->size[d];
    }
    space->first_shock = skip_role(space, 0, ROLE_AXIS);
    space->first_state = skip_role(space, space->first_shock, ROLE_SHOCK);
    int shocks = space->first_state - space->first_shock, states = space->rank - space->first_state;
    if (!items || space->first_shock > 1 || shocks > MAX_AXES || states < 1 || states > MAX_AXES ||
        skip_role(space, space->first_state, ROLE_STATE) < space->rank)
        return reader_damaged(reader, value);
    space->periods = space_has_horizon(space) ? space->size[0] : 1;
    space->count = items / space->periods;
    return OK;
}

Space space_whole(const Space *space) {
    Space whole = *space;
    for (int d = 0; d < space->rank; d++)
        whole.from[d] = 0, whole.span[d] = space->size[d];
    return whole;
}

Status space_check(Reader *reader, const Space *space, const Column *column) {
    int more = space->dated && column->rank && !strcmp(column->axis[0], space->dated);
    bool same = column->rank == space->rank + more && column->type != TYPE_TEXT;
    for (int d = 0; same && d < space->rank; d++)
        same = !strcmp(column->axis[d + more], space->value->axis[d]);
    return same ? OK : reader_damaged(reader, column->name);
}

Status space_companion(Reader *reader, const Space *space, int axis, const char *suffix, const Column **column) {
    const char *name = arena_printf(&reader->arena, "%s%s", space->scale[axis]->name, suffix);
    return name ? reader_need(reader, name, column) : OUT_OF_MEMORY(reader->log);
}
