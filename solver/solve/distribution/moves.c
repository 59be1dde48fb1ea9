#include "solver/solve/distribution/moves.h"

#include <stdlib.h>
#include <string.h>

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

static int64_t count_edges(const Lumping *lumping) {
    const Flows *flows = &lumping->policy->flows;
    int64_t edges = flows->lottery ? 0 : lumping->states;
    for (int64_t i = 0; i < lumping->states && flows->lottery; i++)
        edges += first_edge(flows, lumping->state[i] + 1) - first_edge(flows, lumping->state[i]);
    return edges;
}

static inline void use_cell(int32_t *restrict cell_of, int32_t key, int32_t *restrict used, int32_t *cells) {
    if (cell_of[key] < 0)
        cell_of[used[(*cells)++] = key] = 0;
}

static int rising(const void *left, const void *right) { return *(const int32_t *)left - *(const int32_t *)right; }

/* Numbers the cells that hold a state or are chosen by one, in policy->cell_of, and lists their keys. The work is in
 * proportion to the set, of which there may be millions. */
static void number_cells(Lumping *lumping, const Keys *keys, int32_t *used) {
    LumpedPolicy *policy = lumping->policy;
    const Flows *flows = &policy->flows;
    int32_t cells = 0;
    for (int64_t i = 0, nx = policy->instance->nx, z = 0; i < lumping->states && cells < keys->range; i++) {
        int64_t state = lumping->state[i];
        z = state - z * nx < nx ? z : state / nx;
        use_cell(policy->cell_of, key_of(keys, (int32_t)(state - z * nx)), used, &cells);
        for (int64_t edge = first_edge(flows, state); edge < first_edge(flows, state + 1); edge++) {
            int32_t x = edge_target(flows, (int32_t)nx, (int32_t)z, edge).x;
            if (x != LEAVES)
                use_cell(policy->cell_of, key_of(keys, x), used, &cells);
        }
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

/* Gives the move's number, and adds it if it is new. `last` holds one more than each cell's latest move, and `earlier`
 * the move of its group before each. */
static inline int32_t find_move(Lumping *lumping, Move wanted, int32_t *last, int32_t *earlier) {
    Move *move = lumping->move;
    int32_t latest = last[wanted.cell] && move[last[wanted.cell] - 1].z == wanted.z ? last[wanted.cell] - 1 : -1;
    for (int32_t m = latest; m >= 0; m = earlier[m])
        if (move[m].target == wanted.target && move[m].kind == wanted.kind)
            return m;
    wanted.group = latest < 0 ? lumping->groups++ : move[latest].group;
    move[lumping->moves] = wanted;
    earlier[lumping->moves] = latest;
    return (last[wanted.cell] = ++lumping->moves) - 1;
}

static void list_moves(Lumping *lumping, const Keys *keys, int32_t *last, int32_t *earlier) {
    const LumpedPolicy *policy = lumping->policy;
    const Flows *flows = &policy->flows;
    for (int64_t i = 0, nx = policy->instance->nx, z = 0, at = 0; i < lumping->states; i++) {
        int64_t state = lumping->state[i], first = at;
        z = state - z * nx < nx ? z : state / nx;
        Move move = {(int32_t)z, .cell = policy->cell_of[key_of(keys, (int32_t)(state - z * nx))]};
        for (int64_t edge = first_edge(flows, state); edge < first_edge(flows, state + 1); edge++) {
            Target target = edge_target(flows, (int32_t)nx, (int32_t)z, edge);
            move.target = target.x == LEAVES ? LEAVES : policy->cell_of[key_of(keys, target.x)];
            move.kind = policy->kind[target.z];
            lumping->edge_move[at++] = find_move(lumping, move, last, earlier);
        }
        lumping->move_of[i] = lumping->edge_move[first];
    }
}

/* For the order of the cells, leaving is staying. */
static int32_t end_of(const Move *move) { return move->target == LEAVES ? move->cell : move->target; }

static void renumber(Lumping *lumping, const int32_t *number) {
    for (Move *move = lumping->move; move < lumping->move + lumping->moves; move++)
        move->cell = number[move->cell], move->target = move->target == LEAVES ? LEAVES : number[move->target];
}

/* Breadth first, along moves either way (Cuthill and McKee 1969). It makes a band of long moves that are all alike, as
 * on a ring. The second search starts where the first ended, which is far from the middle. */
static Status number_by_distance(Lumping *lumping, Arena *scratch) {
    int32_t *number, *latest, *earlier, *queue, cells = lumping->cells; /* each cell's list of the ends of moves */
    NEW(scratch, number, cells, lumping->policy->instance->log);
    NEW(scratch, latest, cells, lumping->policy->instance->log);
    NEW(scratch, queue, cells, lumping->policy->instance->log);
    NEW(scratch, earlier, 2 * (int64_t)lumping->moves + 1, lumping->policy->instance->log);
    for (int32_t end = 0; end < 2 * lumping->moves; end++) {
        int32_t cell = end % 2 ? end_of(&lumping->move[end / 2]) : lumping->move[end / 2].cell;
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
                int32_t cell = end % 2 ? lumping->move[end / 2].cell : end_of(&lumping->move[end / 2]);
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
    bool lottery = lumping->policy->flows.lottery;
    int64_t edges = count_edges(lumping), most_cells = least(lumping->states + edges, keys.range);
    double targets = lottery ? (double)keys.range * lumping->policy->kinds + 1 : keys.range;
    int64_t most_moves = (int64_t)fmin((double)edges, (double)instance->nz * keys.range * targets);
    int32_t *used, *last, *earlier;
    NEW(scratch, used, most_cells, instance->log);
    NEW(scratch, last, most_cells, instance->log);
    NEW_ROOM(scratch, earlier, most_moves, instance->log);
    NEW_ROOM(&lumping->arena, lumping->move, most_moves, instance->log);
    NEW_ROOM(&lumping->arena, lumping->edge_move, edges, instance->log);
    lumping->move_of = lumping->edge_move;
    if (lottery)
        NEW_ROOM(&lumping->arena, lumping->move_of, lumping->states, instance->log);
    number_cells(lumping, &keys, used);
    list_moves(lumping, &keys, last, earlier);
    for (int32_t c = 0; c < lumping->cells; c++)
        lumping->policy->cell_of[used[c]] = -1;
    return layout->by_distance && lumping->moves < INT32_MAX / 2 ? number_by_distance(lumping, scratch) : OK;
}

double usual_move(const Lumping *lumping, const CellLayout *layout) {
    enum { SAMPLE = 127 };
    const LumpedPolicy *policy = lumping->policy;
    Keys keys = keys_of(layout, policy->instance);
    int32_t length[SAMPLE];
    for (int i = 0; i < SAMPLE; i++) {
        int64_t state = lumping->state[i * lumping->states / SAMPLE];
        int32_t nx = (int32_t)policy->instance->nx, from = key_of(&keys, (int32_t)(state % nx));
        length[i] = 0;
        for (int64_t edge = first_edge(&policy->flows, state); edge < first_edge(&policy->flows, state + 1); edge++) {
            int32_t x = edge_target(&policy->flows, nx, 0, edge).x,
                    own = x == LEAVES ? 0 : abs(key_of(&keys, x) - from);
            length[i] = own > length[i] ? own : length[i];
        }
    }
    qsort(length, SAMPLE, sizeof *length, rising);
    int32_t median = length[SAMPLE / 2];
    return median;
}
