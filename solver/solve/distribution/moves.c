#include "solver/solve/distribution/moves.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_HUBS = 64 };

static int32_t cells_along(const CellLayout *layout, const Instance *instance, int axis) {
    return ((instance->size[STATE + axis] - 1) >> layout->halvings[axis]) + 1;
}

bool layout_coarsen(CellLayout *layout, const Instance *instance) {
    int longest = 0;
    for (int x = 1; x < instance->model->states; x++)
        longest = cells_along(layout, instance, x) > cells_along(layout, instance, longest) ? x : longest;
    bool possible = cells_along(layout, instance, longest) > 1;
    layout->halvings[longest] += possible;
    return possible;
}

/* A key orders the cells, used or not. */
typedef struct {
    int axes;
    int32_t size[MAX_AXES], step[MAX_AXES], range;
    const CellLayout *layout;
} Keys;

static Keys keys_of(const CellLayout *layout, const Instance *instance) {
    Keys keys = {.axes = instance->model->states, .range = 1, .layout = layout};
    for (int i = keys.axes - 1; i >= 0; i--) {
        int x = !i ? layout->outer : i <= layout->outer ? i - 1 : i;
        keys.size[x] = instance->size[STATE + x];
        keys.step[x] = keys.range;
        keys.range *= cells_along(layout, instance, x);
    }
    return keys;
}

static int32_t key_of(const Keys *keys, int32_t point) {
    int32_t key = 0;
    for (int x = keys->axes - 1; x > 0; point /= keys->size[x--])
        key += (point % keys->size[x] >> keys->layout->halvings[x]) * keys->step[x];
    key += (point >> keys->layout->halvings[0]) * keys->step[0];
    return keys->layout->reversed ? keys->range - 1 - key : key;
}

static int rising(const void *left, const void *right) { return *(const int32_t *)left - *(const int32_t *)right; }

/* Numbers the cells that hold a state or are chosen by one, in policy->cell_of, and lists their keys. The work is in
 * proportion to the set, of which there may be millions. */
static void number_cells(Lumping *lumping, const Keys *keys, int32_t *used) {
    Policy *policy = lumping->policy;
    int32_t cells = 0;
    for (int64_t i = 0, nx = policy->instance->nx, row = 0; i < lumping->states; i++) {
        int64_t state = lumping->state[i];
        row = state - row < nx ? row : state - state % nx;
        const int32_t key[2] = {key_of(keys, (int32_t)(state - row)), key_of(keys, policy->next[state])};
        for (int side = 0; side < 2; side++)
            if (policy->cell_of[key[side]] < 0)
                policy->cell_of[used[cells++] = key[side]] = 0;
    }
    if (cells < keys->range / 16)
        qsort(used, (size_t)cells, sizeof *used, rising);
    else
        for (int32_t key = 0, c = 0; key < keys->range; key++)
            if (!policy->cell_of[key])
                used[c++] = key;
    for (int32_t c = 0; c < cells; c++)
        policy->cell_of[used[c]] = c;
    lumping->cells = cells;
}

/* `last` holds one more than each cell's latest move, and `earlier` the move of its group before each. */
static void list_moves(Lumping *lumping, const Keys *keys, int32_t *last, int32_t *earlier) {
    const Policy *policy = lumping->policy;
    Move *move = lumping->move;
    for (int64_t i = 0, nx = policy->instance->nx, z = 0; i < lumping->states; i++) {
        int64_t state = lumping->state[i];
        z = state - z * nx < nx ? z : state / nx;
        int32_t cell = policy->cell_of[key_of(keys, (int32_t)(state - z * nx))];
        int32_t target = policy->cell_of[key_of(keys, policy->next[state])];
        int32_t latest = last[cell] && move[last[cell] - 1].z == z ? last[cell] - 1 : -1, m = latest;
        while (m >= 0 && move[m].target != target)
            m = earlier[m];
        if (m < 0) {
            m = lumping->moves++;
            move[m] = (Move){(int32_t)z, cell, target, latest < 0 ? lumping->groups++ : move[latest].group, 0};
            earlier[m] = latest;
            last[cell] = m + 1;
        }
        lumping->move_of[i] = m;
    }
}

static void renumber(Lumping *lumping, const int32_t *number) {
    for (Move *move = lumping->move; move < lumping->move + lumping->moves; move++)
        move->cell = number[move->cell], move->target = number[move->target];
}

/* A cell that is chosen from afar, as where the newborn start, would widen the band to its own reach. As a hub it
 * widens it by one. `reach` is overwritten with each cell's new number. */
static void put_hubs_last(Lumping *lumping, int32_t *reach) {
    int32_t longest[MOST_HUBS + 2] = {0};
    for (const Move *move = lumping->move; move < lumping->move + lumping->moves; move++)
        if (abs(move->target - move->cell) > reach[move->target])
            reach[move->target] = abs(move->target - move->cell);
    for (int32_t c = 0; c < lumping->cells; c++) {
        int place = MOST_HUBS + 1;
        for (; place > 0 && longest[place - 1] < reach[c]; place--)
            longest[place] = longest[place - 1];
        longest[place] = reach[c];
    }
    int hubs = 0;
    for (int h = 1; h <= MOST_HUBS; h++)
        hubs = longest[h] + 2 * h < longest[hubs] + 2 * hubs && 2 * longest[h] < longest[0] ? h : hubs;
    if (!hubs)
        return;
    lumping->hubs = hubs;
    for (int32_t c = 0, body = 0, hub = lumping->cells - hubs; c < lumping->cells; c++)
        reach[c] = reach[c] > longest[hubs] ? hub++ : body++;
    renumber(lumping, reach);
}

/* Breadth first, along moves either way (Cuthill and McKee 1969). It makes a band of long moves that are all alike, as
 * on a ring. The second search starts where the first ended, which is far from the middle. */
static Status number_by_distance(Lumping *lumping, int32_t *number, Arena *scratch) {
    int32_t *latest, *earlier, *queue, cells = lumping->cells; /* each cell's list of the ends of moves */
    NEW(scratch, latest, cells, lumping->policy->instance->log);
    NEW(scratch, queue, cells, lumping->policy->instance->log);
    NEW(scratch, earlier, 2 * (int64_t)lumping->moves + 1, lumping->policy->instance->log);
    for (int32_t end = 0; end < 2 * lumping->moves; end++) {
        int32_t cell = end % 2 ? lumping->move[end / 2].target : lumping->move[end / 2].cell;
        earlier[end + 1] = latest[cell];
        latest[cell] = end + 1;
    }
    for (int search = 0; search < 2; search++) {
        memset(number, -1, (size_t)cells * sizeof *number);
        for (int32_t done = 0, queued = 0, unseen = queue[cells - 1]; done < cells; done++) {
            for (; done == queued; unseen = (unseen + 1) % cells)
                if (number[unseen] < 0)
                    queue[number[unseen] = queued++] = unseen;
            for (int32_t end = latest[queue[done]] - 1; end >= 0; end = earlier[end + 1] - 1) {
                int32_t cell = end % 2 ? lumping->move[end / 2].cell : lumping->move[end / 2].target;
                if (number[cell] < 0)
                    queue[number[cell] = queued++] = cell;
            }
        }
    }
    renumber(lumping, number);
    return OK;
}

Status find_moves(Lumping *lumping, const CellLayout *layout, Arena *scratch) {
    const Instance *instance = lumping->policy->instance;
    Keys keys = keys_of(layout, instance);
    int64_t most_cells = least(2 * lumping->states, keys.range);
    int64_t most_moves = (int64_t)fmin((double)lumping->states, (double)instance->nz * keys.range * keys.range);
    int32_t *used, *last, *earlier, *reach;
    NEW(scratch, used, most_cells, instance->log);
    NEW(scratch, last, most_cells, instance->log);
    NEW(scratch, reach, most_cells, instance->log);
    NEW(scratch, earlier, most_moves, instance->log);
    NEW(&lumping->arena, lumping->move, most_moves, instance->log);
    NEW(&lumping->arena, lumping->move_of, lumping->states, instance->log);
    number_cells(lumping, &keys, used);
    list_moves(lumping, &keys, last, earlier);
    for (int32_t c = 0; c < lumping->cells; c++)
        lumping->policy->cell_of[used[c]] = -1;
    if (layout->by_distance && lumping->moves < INT32_MAX / 2)
        return number_by_distance(lumping, reach, scratch);
    put_hubs_last(lumping, reach);
    return OK;
}

double usual_move(const Lumping *lumping, const CellLayout *layout) {
    enum { SAMPLE = 127 };
    const Policy *policy = lumping->policy;
    Keys keys = keys_of(layout, policy->instance);
    int32_t length[SAMPLE];
    for (int i = 0; i < SAMPLE; i++) {
        int64_t state = lumping->state[i * lumping->states / SAMPLE];
        length[i] = abs(key_of(&keys, policy->next[state]) - key_of(&keys, (int32_t)(state % policy->instance->nx)));
    }
    qsort(length, SAMPLE, sizeof *length, rising);
    return length[SAMPLE / 2];
}
