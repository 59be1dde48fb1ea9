#include "output/view/slice.h"

#include "output/view/sample.h"

/* Among the axes from `first` on that are not in `skip`; -1 if there are none. */
static int largest_axis(const Space *space, int first, unsigned skip) {
    int largest = -1;
    for (int d = first; d < space->rank; d++)
        if (!(skip >> d & 1) && (largest < 0 || space->size[d] > space->size[largest]))
            largest = d;
    return largest;
}

int slice_main_axis(const Space *space) {
    int state = largest_axis(space, space->first_state, 0), any = largest_axis(space, space->first_shock, 0);
    if (space->size[state] > TINY_AXIS)
        return state;
    if (space->size[any] <= TINY_AXIS && space->periods > TINY_AXIS)
        return 0;
    return space->size[any] > space->size[state] ? any : state;
}

bool slice_plane(const Space *space, int *first, int *second) {
    int largest = largest_axis(space, space->first_state, 0);
    int other = largest_axis(space, space->first_state, 1U << largest);
    *first = largest < other ? largest : other;
    *second = largest < other ? other : largest;
    return other >= 0 && space->size[other] > TINY_AXIS;
}

/* Takes the first axis not in `taken`, the period last, and as many more as can show all their combinations. */
static Slice next_slice(const Space *space, int x, unsigned taken, int most_lines) {
    Slice slice = {.x = x, .lines = 1};
    for (int turn = 0; turn < space->rank; turn++) {
        int d = (turn + space->first_shock) % space->rank;
        if (taken >> d & 1 || space->size[d] == 1 || (slice.varied && space->size[d] * slice.lines > most_lines))
            continue;
        slice.varied |= 1U << d;
        if (space->size[d] > most_lines)
            return (Slice){x, slice.varied, at_most(most_lines, 5)};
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

int64_t slice_start(const Space *space, const Slice *slice, int line) {
    int64_t start = 0;
    for (int d = space->rank - 1; d >= 0; d--) {
        int64_t index = d == slice->x ? 0 : (space->size[d] - 1) / 2;
        if (slice->varied >> d & 1) {
            int levels = at_most(space->size[d], slice->lines);
            index = sample_index(space->size[d], levels, line % levels);
            line /= levels;
        }
        start += index * space->stride[d];
    }
    return start;
}
