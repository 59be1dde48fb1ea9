/* Elimination a panel at a time. Include this with NUMBER for a type and VECTOR for some of them side by side; their
 * FROM_DOUBLE, TO_WIDE, FROM_WIDE, PLUS, TIMES and INVERSE; IS_POSITIVE; IS_SKIPPED, of a factor that is not
 * worth multiplying by; and, for numbers whose products might leave
 * the type's range, IS_TINY, IS_HUGE and drop_tiny. */
#include "solver/solve/monitor.h"

#include <string.h>

enum { PARTS = TILE * sizeof(NUMBER) / sizeof(VECTOR) };
/* Rows are kept in blocks that are small enough to come from the heap, and not from pages that must first be cleared.
 */
enum { ROWS_A_BLOCK = 4096 };
static const double WORK_A_POLL = 4e7;

typedef union {
    NUMBER at[TILE];
    VECTOR part[PARTS];
} Row;

typedef struct {
    Row row[TILE];
} FlowTile;

/* What is kept of a panel that has gone. */
typedef struct {
    FlowTile visits; /* that each of its nodes leads to, before the chain goes on to one that is left */
    Row *flow;       /* into it, from each of those */
    int32_t *source, sources;
} PivotPanel;

/* A node's row in the front: its chance of each column. */
typedef struct {
    int32_t node;
    Row *chance;
} HeldRow;

/* Set the first two members, and leave the rest zero. */
typedef struct {
    const FrontalChain *chain;
    Arena *arena;
    int32_t *row_of, *column_of; /* by node; the latter is -1 until it has one */
    HeldRow *held;               /* those after the first `rows` are spare, and zero */
    char *used;                  /* by column */
    int32_t rows, width, vacant; /* all columns from `width` on are unused, and none before `vacant` */
    FlowTile *onward;            /* where the present panel's nodes go, by column */
    int32_t *edge_column;        /* of the present step */
    PivotPanel *panel, room;     /* the latter: for its `sources` more */
    bool dropped;
} Factors;

static inline void add_row(Row *restrict sum, NUMBER factor, const Row *restrict row) {
    for (int p = 0; p < PARTS && !IS_SKIPPED(factor); p++)
        sum->part[p] = PLUS(sum->part[p], TIMES(factor, row->part[p]));
}

static inline NUMBER sum_of(const Row *row) {
    const NUMBER *x = row->at;
    return PLUS(PLUS(PLUS(x[0], x[4]), PLUS(x[2], x[6])), PLUS(PLUS(x[1], x[5]), PLUS(x[3], x[7])));
}

/* sum += factors x tile */
static inline void add_rows(Row *restrict sum, const Row *restrict factors, const FlowTile *restrict tile) {
    Row own = *sum;
    for (int k = 0; k < TILE; k++)
        add_row(&own, factors->at[k], &tile->row[k]);
    *sum = own;
}

/* sum += left x right, for TILE rows of `left` */
static inline void multiply(FlowTile *restrict sum, const Row *restrict left, const FlowTile *restrict right) {
    for (int p = 0; p < PARTS; p++)
        for (int k = 0; k < TILE; k++)
            for (int r = 0; r < TILE; r++)
                if (!IS_SKIPPED(left[r].at[k]))
                    sum->row[r].part[p] = PLUS(sum->row[r].part[p], TIMES(left[r].at[k], right->row[k].part[p]));
}

/* Gives whether anything is left. */
static inline bool take_rows(Factors *factors, Row *row, int rows) {
    return drop_tiny(row->part, rows * PARTS, &factors->dropped);
}

static inline NUMBER *entry_at(Row *row, uint32_t column) { return (NUMBER *)row + column; }

/* A new column is the first that is unused, which keeps the front narrow. */
static inline int32_t find_column(Factors *factors, int32_t node) {
    if (factors->column_of[node] < 0) {
        while (factors->used[factors->vacant])
            factors->vacant++;
        factors->used[factors->column_of[node] = factors->vacant++] = true;
        factors->width = (int32_t)greatest(factors->width, factors->vacant);
    }
    return factors->column_of[node];
}

static void free_columns(Factors *factors, const int32_t *column, int count) {
    for (int k = 0; k < count; k++)
        factors->used[column[k]] = false, factors->vacant = (int32_t)least(factors->vacant, column[k]);
    while (factors->width && !factors->used[factors->width - 1])
        factors->width--;
}

static inline Row *add_node(Factors *factors, int32_t node) {
    HeldRow *held = &factors->held[factors->row_of[node] = factors->rows++];
    held->node = node;
    return held->chance;
}

static inline void add_chance(Row *row, uint32_t column, double chance) {
    *entry_at(row, column) = PLUS(*entry_at(row, column), FROM_DOUBLE(chance));
}

static void take_in(Factors *factors, int32_t step) {
    const FrontalChain *chain = factors->chain;
    const Front *front = chain->front;
    const int32_t first = front->first_edge[step], edges = front->first_edge[step + 1] - first;
    const int32_t *restrict shock = chain->shock + first;
    const double *restrict share = chain->share + first;
    int32_t *restrict column = factors->edge_column;
    for (int32_t edge = 0; edge < edges && front->first_node[step] < front->first_node[step + 1]; edge++)
        column[edge] = find_column(factors, front->target[first + edge]);
    for (int32_t node = front->first_node[step]; node < front->first_node[step + 1]; node++) {
        Row *row = add_node(factors, node);
        const double *restrict chance = chain->chance[node];
        for (int32_t edge = 0; edge < edges; edge++) {
            const double own = chance[shock[edge]];
            add_chance(row, column[edge], larger(own * share[edge], own < LEAST_CHANCE ? own : LEAST_CHANCE));
        }
        if (front->open)
            add_chance(row, find_column(factors, front->nodes - 1), chain->exit[node]);
    }
}

/* Moves the nodes' columns out of the front. A short panel is filled up from a column that is never used. */
static void take_columns(Factors *factors, const int32_t *node, int count, Row *restrict flow) {
    const FrontalChain *chain = factors->chain;
    int32_t column[TILE];
    for (int k = 0; k < TILE; k++)
        column[k] = k < count ? find_column(factors, node[k]) : chain->front->columns;
    for (int32_t i = 0, rows = factors->rows; i < rows; i++) {
        Row *restrict row = factors->held[i].chance;
        for (int k = 0; k < TILE; k++)
            flow[i].at[k] = *entry_at(row, column[k]), *entry_at(row, column[k]) = FROM_DOUBLE(0);
    }
    for (int k = 0; k < count && chain->front->open; k++)
        flow[0].at[k] = PLUS(flow[0].at[k], FROM_DOUBLE(chain->entry[node[k]]));
    free_columns(factors, column, count);
}

/* Moves their rows out too: into the panel's `visits`, and `onward`. */
static void take_own_rows(Factors *factors, const int32_t *node, int count, PivotPanel *panel) {
    const int64_t tiles = tasks_for(factors->width, TILE);
    for (int k = count; k < TILE; k++) {
        panel->visits.row[k] = (Row){0};
        for (int64_t t = 0; t < tiles; t++)
            factors->onward[t].row[k] = (Row){0};
    }
    for (int k = 0; k < count; k++) {
        const int32_t i = factors->row_of[node[k]], last = --factors->rows;
        const HeldRow own = factors->held[i];
        for (int64_t t = 0; t < tiles; t++)
            factors->onward[t].row[k] = own.chance[t], own.chance[t] = (Row){0};
        panel->visits.row[k] = panel->flow[i], panel->flow[i] = panel->flow[last];
        factors->held[i] = factors->held[last], factors->held[last] = own;
        factors->row_of[factors->held[i].node] = i;
    }
}

/* Replaces the chances P within a panel by (I - P)^-1, by Gauss and Jordan. Each pivot is a sum of the ways out. */
static bool count_visits(Factors *factors, FlowTile *within, NUMBER *out) {
    FlowTile visits = {0};
#pragma GCC unroll 8
    for (int p = 0; p < TILE; p++) {
        Row onward = {0}, own = {0};
        take_rows(factors, within->row, TILE);
        NUMBER leave = out[p];
        for (int j = p + 1; j < TILE; j++)
            leave = PLUS(leave, within->row[p].at[j]);
        if (!IS_POSITIVE(leave) || IS_TINY(leave))
            return false;
        const NUMBER stay = INVERSE(leave), gone = TIMES(stay, out[p]);
        visits.row[p].at[p] = FROM_DOUBLE(1);
        add_row(&onward, stay, &within->row[p]);
        add_row(&own, stay, &visits.row[p]);
        take_rows(factors, &own, 1);
        for (int r = 0; r < TILE; r++) {
            const NUMBER flow = within->row[r].at[p];
            add_row(&within->row[r], flow, &onward);
            add_row(&visits.row[r], flow, &own);
            out[r] = PLUS(out[r], TIMES(flow, gone));
        }
        within->row[p] = onward, visits.row[p] = own, out[p] = gone;
        factors->dropped |= IS_POSITIVE(gone) && IS_TINY(gone);
    }
    *within = visits;
    take_rows(factors, within->row, TILE);
    Row most = {0};
    for (int r = 0; r < TILE; r++)
        add_row(&most, FROM_DOUBLE(1), &visits.row[r]);
    bool sound = true;
    for (int j = 0; j < TILE; j++)
        sound &= !IS_HUGE(most.at[j]);
    return sound;
}

/* Makes `onward` where the chain goes once it has left the panel. */
static bool find_exits(Factors *factors, int count, PivotPanel *panel) {
    const FlowTile *end = factors->onward + tasks_for(factors->width, TILE);
    NUMBER out[TILE];
    FlowTile all = {0};
    for (FlowTile *tile = factors->onward; tile < end; tile++) {
        take_rows(factors, tile->row, TILE);
        for (int r = 0; r < TILE; r++)
            add_row(&all.row[r], FROM_DOUBLE(1), &tile->row[r]);
    }
    for (int r = 0; r < TILE; r++)
        out[r] = PLUS(FROM_DOUBLE(r >= count), sum_of(&all.row[r]));
    if (!count_visits(factors, &panel->visits, out))
        return false;
    for (FlowTile *tile = factors->onward; tile < end; tile++) {
        FlowTile exits = {0};
        multiply(&exits, panel->visits.row, tile);
        take_rows(factors, exits.row, TILE);
        *tile = exits;
    }
    return true;
}

/* Leaves out the flows that are zero. */
static void list_sources(Factors *factors, PivotPanel *panel) {
    int32_t kept = 0;
    for (int32_t i = 0, rows = factors->rows; i < rows; i++) {
        Row flow = panel->flow[i];
        const bool counts = take_rows(factors, &flow, 1);
        panel->flow[kept] = flow, panel->source[kept] = factors->held[i].node;
        kept += counts;
    }
    panel->sources = kept;
}

/* Sends on whatever went to the panel, as the panel would. */
static void bypass(const Factors *factors, const PivotPanel *panel) {
    const int64_t tiles = tasks_for(factors->width, TILE);
    const FlowTile *onward = factors->onward;
    const Row *flow = panel->flow;
    int32_t i = 0;
    for (Row *row[TILE]; i + TILE <= panel->sources; i += TILE) {
        for (int r = 0; r < TILE; r++)
            row[r] = factors->held[factors->row_of[panel->source[i + r]]].chance;
        for (int64_t t = 0; t < tiles; t++) {
            FlowTile sum;
            for (int r = 0; r < TILE; r++)
                sum.row[r] = row[r][t];
            multiply(&sum, flow + i, onward + t);
            for (int r = 0; r < TILE; r++)
                row[r][t] = sum.row[r];
        }
    }
    for (; i < panel->sources; i++) {
        Row *row = factors->held[factors->row_of[panel->source[i]]].chance;
        for (int64_t t = 0; t < tiles; t++)
            add_rows(row + t, flow + i, onward + t);
    }
}

static Status eliminate_panel(Factors *factors, int32_t first, bool *sound) {
    const Front *front = factors->chain->front;
    const int count = (int)least(TILE, front->nodes - 1 - first);
    PivotPanel *panel = &factors->panel[first / TILE], *room = &factors->room;
    if (room->sources < factors->rows) {
        room->sources = (int32_t)greatest(least(ROWS_A_BLOCK, (int64_t)front->entries / TILE), 4L * factors->rows);
        NEW_ROOM(factors->arena, room->flow, room->sources, factors->chain->log);
        NEW_ROOM(factors->arena, room->source, room->sources, factors->chain->log);
    }
    panel->flow = room->flow, panel->source = room->source;
    take_columns(factors, front->order + first, count, panel->flow);
    take_own_rows(factors, front->order + first, count, panel);
    if (!(*sound = find_exits(factors, count, panel)))
        return OK;
    list_sources(factors, panel);
    bypass(factors, panel);
    room->flow += panel->sources, room->source += panel->sources, room->sources -= panel->sources;
    return OK;
}

static Status open_factors(Factors *factors) {
    const Front *front = factors->chain->front;
    const int64_t tiles = front->columns / TILE + 1;
    Log *log = factors->chain->log;
    Row *rows;
    NEW(factors->arena, rows, front->rows * tiles, log);
    NEW(factors->arena, factors->used, front->columns + 1, log);
    NEW_ROOM(factors->arena, factors->held, front->rows, log);
    NEW_ROOM(factors->arena, factors->onward, tiles, log);
    NEW_ROOM(factors->arena, factors->row_of, front->nodes, log);
    NEW_ROOM(factors->arena, factors->column_of, front->nodes, log);
    NEW_ROOM(factors->arena, factors->edge_column, front->edges, log);
    NEW_ROOM(factors->arena, factors->panel, tasks_for(front->nodes - 1, TILE), log);
    memset(factors->column_of, -1, (size_t)front->nodes * sizeof *factors->column_of);
    for (int32_t i = 0; i < front->rows; i++)
        factors->held[i].chance = rows + i * tiles;
    if (front->open)
        add_node(factors, front->nodes - 1);
    return OK;
}

static Status factorise(Factors *factors, bool *sound) {
    const Front *front = factors->chain->front;
    double work = 0;
    for (int32_t step = 0, gone = 0; step < front->steps && *sound; step++) {
        take_in(factors, step);
        for (; gone < front->gone[step] && *sound; gone += TILE) {
            TRY(eliminate_panel(factors, gone, sound));
            if ((work += panel_cost(factors->rows, factors->width)) < WORK_A_POLL)
                continue;
            TRY(monitor_poll(factors->chain->monitor));
            work = 0;
        }
    }
    return OK;
}

/* What flows into a panel from the nodes that it left gives its own weights. */
static bool weigh_panel(Factors *factors, int32_t first, Wide *weight) {
    const Front *front = factors->chain->front;
    const PivotPanel *panel = &factors->panel[first / TILE];
    Row inflow = {0}, own = {0};
    int64_t scale = INT64_MIN;
    for (int32_t i = 0; i < panel->sources; i++)
        scale = greatest(scale, weight[panel->source[i]].scale);
    for (int32_t i = 0; i < panel->sources; i++) {
        const Wide source = weight[panel->source[i]];
        const NUMBER factor = FROM_WIDE(((Wide){source.digits, source.scale - scale}));
        factors->dropped |= !IS_POSITIVE(factor);
        add_row(&inflow, factor, &panel->flow[i]);
    }
    take_rows(factors, &inflow, 1);
    add_rows(&own, &inflow, &panel->visits);
    for (int r = 0; r < TILE && first + r < front->nodes - 1; r++) {
        if (!IS_POSITIVE(own.at[r]))
            return false;
        Wide *found = &weight[front->order[first + r]];
        *found = TO_WIDE(own.at[r]), found->scale += scale;
    }
    return true;
}

/* A dropped number is a flow below 1e-110 of the largest mass, so it is harmless if every node's own flow is far above
 * that. */
static bool drops_are_harmless(const Factors *factors, const Wide *weight) {
    enum { MOST_BITS = 256 };
    const Front *front = factors->chain->front;
    int64_t least_flow = 0, most_mass = 0;
    for (int32_t i = 0; i < front->nodes - 1; i++) {
        const int64_t bits = wide_bits(weight[front->order[i]]);
        const NUMBER visits = factors->panel[i / TILE].visits.row[i % TILE].at[i % TILE];
        least_flow = least(least_flow, bits - wide_bits(TO_WIDE(visits))), most_mass = greatest(most_mass, bits);
    }
    return most_mass - least_flow <= MOST_BITS;
}

static Status eliminate_in_type(const FrontalChain *chain, Arena *scratch, Wide *weight, bool *sound) {
    const Front *front = chain->front;
    Factors factors = {chain, .arena = scratch};
    *sound = true;
    TRY(open_factors(&factors));
    TRY(factorise(&factors, sound));
    weight[front->order[front->nodes - 1]] = wide_of(1);
    for (int32_t panel = (int32_t)tasks_for(front->nodes - 1, TILE); panel-- && *sound;)
        *sound = weigh_panel(&factors, panel * TILE, weight);
    *sound = *sound && (!factors.dropped || drops_are_harmless(&factors, weight));
    return OK;
}
