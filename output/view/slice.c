#include "output/view/slice.h"

#include "output/view/sample.h"

enum { MOST_COMBINATIONS = 6, THINNED_LINES = 5 };

/* Among the axes from `first` on, other than `skip`; -1 if there are none. */
static int largest_axis(const Space *space, int first, int skip) {
    int largest = -1;
    for (int d = first; d < space->rank; d++)
        if (d != skip && (largest < 0 || space->size[d] > space->size[largest]))
            largest = d;
    return largest;
}

int slice_main_axis(const Space *space) {
    int state = largest_axis(space, space->first_state, -1), any = largest_axis(space, space->first_shock, -1);
    if (space->size[state] > TINY_AXIS)
        return state;
    if (space->size[any] <= TINY_AXIS && space->periods > TINY_AXIS)
        return 0;
    return space->size[any] > space->size[state] ? any : state;
}

bool slice_plane(const Space *space, int *first, int *second) {
    int largest = largest_axis(space, space->first_state, -1);
    int other = largest_axis(space, space->first_state, largest);
    *first = largest < other ? largest : other;
    *second = largest < other ? other : largest;
    return other >= 0 && space->size[other] > TINY_AXIS;
}

/* Takes the first axis not in `taken`, the period last, and as many more as can show all their combinations. */
static Slice next_slice(const Space *space, int x, unsigned taken, int most_lines) {
    Slice slice = {.x = x, .lines = 1};
    for (int turn = 0; turn < space->rank; turn++) {
        int d = (turn + space->first_shock) % space->rank;
        bool crowds = slice.varied && space->size[d] * slice.lines > at_most(most_lines, MOST_COMBINATIONS);
        if (taken >> d & 1 || space->size[d] == 1 || crowds)
            continue;
        slice.varied |= 1U << d;
        if (space->size[d] > most_lines)
            return (Slice){x, slice.varied, at_most(most_lines, THINNED_LINES)};
        slice.lines *= (int)space->size[d];
    }
    return slice;
}

bool slice_choose(const Space *space, int x, int view, int most_lines, Slice *slice) {
    unsigned taken = 1U << x;
    for (int v = 0; v <= view; v++) {
        *slice = next_slice(space, x, taken, most_lines);
        taken |= slice->varied;
    }
    return !view || slice->varied;
}

/* Periods are taken from the middle of equal stretches: the last is like no other, and would flatten the rest. */
static int64_t level_index(const Space *space, int axis, int levels, int level) {
    int64_t size = space->span[axis];
    return axis < space->first_shock ? size * (2 * level + 1) / (2 * levels) : sample_index(size, levels, level);
}

int64_t slice_start(const Space *space, const Slice *slice, int line) {
    int64_t start = 0;
    for (int d = space->rank - 1; d >= 0; d--) {
        int64_t index = d == slice->x ? 0 : space->held[d] - space->from[d];
        if (slice->varied >> d & 1) {
            int levels = at_most(space->span[d], slice->lines);
            index = level_index(space, d, levels, line % levels);
            line /= levels;
        }
        start += (space->from[d] + index) * space->stride[d];
    }
    return start;
}
