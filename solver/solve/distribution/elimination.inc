/* Elimination a panel at a time. Include this with NUMBER for a type and VECTOR for some of them side by side; their
 * FROM_DOUBLE, TO_WIDE, FROM_WIDE, PLUS, TIMES and INVERSE; IS_POSITIVE; IS_SKIPPED, of a factor that is not
 * worth multiplying by; and, for numbers whose products might leave
 * the type's range, IS_TINY, IS_HUGE and drop_tiny. */
#include "solver/solve/monitor.h"

#include <stdalign.h>
#include <string.h>

enum { PARTS = TILE * sizeof(NUMBER) / sizeof(VECTOR), BLOCKS = 16, LEAST_BLOCK = 1024, AHEAD = 12 }; /* in tiles */

typedef union {
    NUMBER at[TILE];
    VECTOR part[PARTS];
} Row;

typedef struct {
    Row row[TILE];
} FlowTile;

/* Once a panel is eliminated its tiles hold: the flows to earlier panels; the visits that each of its nodes leads to,
 * before the chain goes on to a later one; and where it goes then. The last lie in a ring, for as long as some panel
 * that is yet to come leads to this one. */
typedef struct {
    FlowTile *visits, *onward;
} Strip;

/* A panel's masses or flows, in units of a Wide with this scale. */
typedef struct {
    Row row;
    int64_t scale;
    bool begun;
} Scaled;

/* Set the first two members, and leave the rest zero. */
typedef struct {
    alignas(64) const BandedChain *chain;
    int32_t stop;   /* the panels from this one on are not eliminated */
    Strip *strip;   /* by panel */
    Scaled *inflow; /* likewise */
    double *given;  /* a row, zero between uses */
    bool dropped;
    int64_t least_flow, most_mass; /* as scales */
} Factors;

static inline FlowTile *tile_at(const Factors *factors, int32_t panel, int32_t column) {
    const Envelope *envelope = factors->chain->envelope;
    const Stretch own = envelope->panel[panel];
    const int32_t gap = column < own.end ? 0 : first_hub(envelope, own) - own.end;
    return column <= panel ? factors->strip[panel].visits - (panel - column)
                           : factors->strip[panel].onward + (column - gap - panel - 1);
}

/* The tiles of a long band outgrow the cache, and those of one panel lie next to the next's. */
static inline void prefetch_tile(const FlowTile *near, int64_t tiles) {
    for (int r = 0; r < TILE; r++)
        __builtin_prefetch((const char *)near->row[r].at + tiles * (int64_t)sizeof *near);
}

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

/* out = left x right, added to what it held if `adds`. It may be `right` itself. */
static inline void multiply(FlowTile *out, const FlowTile *left, const FlowTile *right, bool adds) {
    for (int p = 0; p < PARTS; p++) {
        VECTOR sum[TILE];
        for (int r = 0; r < TILE; r++)
            sum[r] = adds ? out->row[r].part[p] : (VECTOR){0};
        for (int k = 0; k < TILE; k++)
            for (int r = 0; r < TILE; r++)
                if (!IS_SKIPPED(left->row[r].at[k]))
                    sum[r] = PLUS(sum[r], TIMES(left->row[r].at[k], right->row[k].part[p]));
        for (int r = 0; r < TILE; r++)
            out->row[r].part[p] = sum[r];
    }
}

/* Gives whether anything is left. */
static inline bool take_rows(Factors *factors, Row *row, int rows) {
    return drop_tiny(row->part, rows * PARTS, &factors->dropped);
}

static void load_panel(Factors *factors, int32_t panel) {
    double *given = factors->given;
    const BandedChain *chain = factors->chain;
    const Envelope *envelope = chain->envelope;
    const Stretch own = envelope->panel[panel];
    const int32_t from[] = {own.first, panel + 1, first_hub(envelope, own)};
    const int32_t end[] = {panel + 1, own.end, envelope->panels};
    FlowTile *const start[] = {tile_at(factors, panel, from[0]), factors->strip[panel].onward,
                               factors->strip[panel].onward + (end[1] - from[1])};
    for (int r = 0, node = panel * TILE - envelope->padding; r < TILE; r++, node++) {
        if (node >= 0 && node < envelope->nodes)
            chain->fill(chain->context, node, given + envelope->padding, 1);
        for (int part = 0; part < 3; part++)
            for (int64_t column = from[part]; column < end[part]; column++) {
                Row row;
                for (int j = 0; j < TILE; j++)
                    row.at[j] = FROM_DOUBLE(given[column * TILE + j]);
                start[part][column - from[part]].row[r] = row;
                memset(given + column * TILE, 0, TILE * sizeof *given);
            }
    }
}

/* Sends on whatever goes to an earlier panel, as that panel would. */
static void bypass_earlier(Factors *factors, int32_t panel) {
    const Envelope *envelope = factors->chain->envelope;
    for (int32_t k = envelope->panel[panel].first; k < least(panel, factors->stop); k++) {
        const Stretch earlier = envelope->panel[k];
        const FlowTile *onward = factors->strip[k].onward;
        FlowTile *flow = tile_at(factors, panel, k);
        prefetch_tile(flow, panel + 1 - envelope->panel[panel].first);
        if (!take_rows(factors, flow->row, TILE))
            continue;
        for (int32_t column = k + 1; column < earlier.end; column++)
            multiply(tile_at(factors, panel, column), flow, onward++, true);
        for (int32_t column = first_hub(envelope, earlier); column < envelope->panels; column++)
            multiply(tile_at(factors, panel, column), flow, onward++, true);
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

static bool eliminate_panel(Factors *factors, int32_t panel) {
    const Envelope *envelope = factors->chain->envelope;
    const Strip strip = factors->strip[panel];
    const FlowTile *end = strip.onward + onward_tiles(envelope, panel);
    NUMBER out[TILE];
    FlowTile all = {0};
    for (FlowTile *tile = strip.onward; tile < end; tile++) {
        take_rows(factors, tile->row, TILE);
        for (int r = 0; r < TILE; r++)
            add_row(&all.row[r], FROM_DOUBLE(1), &tile->row[r]);
    }
    for (int r = 0; r < TILE; r++)
        out[r] = PLUS(FROM_DOUBLE(!panel && r < envelope->padding), sum_of(&all.row[r]));
    if (!count_visits(factors, strip.visits, out))
        return false;
    for (FlowTile *tile = strip.onward; tile < end; tile++) {
        multiply(tile, strip.visits, tile, false);
        take_rows(factors, tile->row, TILE);
    }
    return true;
}

/* In several blocks: those of a small chain then come from the heap, and not from pages that must first be cleared. */
static Status allot_tiles(Factors *factors, Arena *scratch) {
    const Envelope *envelope = factors->chain->envelope;
    const double block = larger(envelope->entries / (TILE * TILE) / BLOCKS, LEAST_BLOCK);
    FlowTile *ring, *room;
    NEW_ROOM(scratch, factors->strip, envelope->panels, factors->chain->log);
    NEW_ROOM(scratch, ring, envelope->ring, factors->chain->log);
    for (int64_t panel = 0, end = 0, place = 0; panel < envelope->panels;) {
        int64_t tiles = 0;
        for (; end < envelope->panels && (double)tiles < block; end++)
            tiles += end + 1 - envelope->panel[end].first;
        NEW_ROOM(scratch, room, tiles, factors->chain->log);
        for (; panel < end; panel++) {
            const int32_t onward = onward_tiles(envelope, (int32_t)panel);
            place = place + onward > envelope->ring ? 0 : place;
            room += panel + 1 - envelope->panel[panel].first;
            factors->strip[panel] = (Strip){room - 1, ring + place};
            place += onward;
        }
    }
    return OK;
}

static Status open_factors(Factors *factors, Arena *scratch) {
    const BandedChain *chain = factors->chain;
    NEW(scratch, factors->given, (int64_t)chain->envelope->panels * TILE, chain->log);
    NEW(scratch, factors->inflow, chain->envelope->panels, chain->log);
    return allot_tiles(factors, scratch);
}

/* The work is cut into rounds, between which it can be stopped. */
static int64_t rounds_of(const Envelope *envelope) { return (int64_t)fmin(1 + envelope->cost / 4e7, envelope->panels); }

static bool factorise(Factors *factors, int64_t round, int64_t rounds) {
    const int64_t panels = factors->chain->envelope->panels;
    for (int32_t panel = (int32_t)(panels * round / rounds); panel < panels * (round + 1) / rounds; panel++) {
        load_panel(factors, panel);
        bypass_earlier(factors, panel);
        if (panel < factors->stop && !eliminate_panel(factors, panel))
            return false;
    }
    return true;
}

static Scaled scaled_from(Factors *factors, const Wide *weight) {
    Scaled own = {.scale = INT64_MIN};
    for (int r = 0; r < TILE; r++)
        own.scale = weight[r].digits > 0 ? greatest(own.scale, weight[r].scale) : own.scale;
    for (int r = 0; r < TILE; r++) {
        own.row.at[r] = FROM_WIDE(((Wide){weight[r].digits, weight[r].digits > 0 ? weight[r].scale - own.scale : 0}));
        factors->dropped |= weight[r].digits > 0 && !IS_POSITIVE(own.row.at[r]);
    }
    return own;
}

static void rescale(Factors *factors, Scaled *own, int64_t scale) {
    if (own->begun && own->scale != scale) {
        const NUMBER factor = FROM_WIDE(((Wide){1, own->scale - scale}));
        Row scaled = {0};
        take_rows(factors, &own->row, 1);
        add_row(&scaled, factor, &own->row);
        own->row = scaled, factors->dropped |= !IS_POSITIVE(factor);
    }
    own->scale = scale, own->begun = true;
}

static void add_inflow(Factors *factors, Scaled *inflow, const Scaled *mass, const FlowTile *flow) {
    Scaled part = {.scale = mass->scale, .begun = true};
    add_rows(&part.row, &mass->row, flow);
    if (!take_rows(factors, &part.row, 1))
        return;
    rescale(factors, inflow, inflow->begun ? greatest(inflow->scale, part.scale) : part.scale);
    rescale(factors, &part, inflow->scale);
    add_row(&inflow->row, FROM_DOUBLE(1), &part.row);
}

static bool weigh_panel(Factors *factors, int32_t panel, Wide *weight) {
    const int32_t padding = factors->chain->envelope->padding;
    const FlowTile *visits = factors->strip[panel].visits;
    Scaled *inflow = &factors->inflow[panel];
    Row row = {0};
    take_rows(factors, &inflow->row, 1);
    add_rows(&row, &inflow->row, visits);
    for (int r = panel ? 0 : padding; r < TILE; r++) {
        if (!IS_POSITIVE(row.at[r]))
            return false;
        Wide own = TO_WIDE(row.at[r]);
        own.scale += inflow->scale;
        weight[panel * TILE + r - padding] = own;
        factors->least_flow = least(factors->least_flow, wide_over(own, TO_WIDE(visits->row[r].at[r])).scale);
        factors->most_mass = greatest(factors->most_mass, own.scale);
    }
    return true;
}

/* From the weights of the panels that are left, backward: what flows into each from later ones gives its own. */
static bool substitute(Factors *factors, Wide *weight) {
    const Envelope *envelope = factors->chain->envelope;
    for (int32_t panel = envelope->panels - 1; panel >= 0; panel--) {
        if (panel < factors->stop && !weigh_panel(factors, panel, weight))
            return false;
        Wide own[TILE] = {0};
        for (int r = 0, node = panel * TILE - envelope->padding; r < TILE && node < envelope->nodes; r++, node++)
            if (node >= 0)
                own[r] = weight[node];
        const Scaled mass = scaled_from(factors, own);
        for (int32_t k = (int32_t)least(panel, factors->stop) - 1; k >= envelope->panel[panel].first; k--) {
            const FlowTile *flow = tile_at(factors, panel, k);
            prefetch_tile(flow, -AHEAD);
            add_inflow(factors, &factors->inflow[k], &mass, flow);
        }
    }
    return true;
}

/* A dropped number is a flow below 1e-110 of the largest mass, so it is harmless if every node's own flow is far above
 * that. The last node has a weight of 1. */
static bool drops_are_harmless(const Factors *factors) {
    return !factors->dropped || factors->least_flow == factors->most_mass;
}

/* Set only the chain of the factors. */
static Status solve_whole(Factors *factors, Arena *scratch, Wide *weight, bool *sound) {
    const Envelope *envelope = factors->chain->envelope;
    factors->stop = envelope->panels - 1;
    TRY(open_factors(factors, scratch));
    *sound = true;
    for (int64_t round = 0, rounds = rounds_of(envelope); round < rounds && *sound; round++) {
        if (round)
            TRY(monitor_poll(factors->chain->monitor));
        *sound = factorise(factors, round, rounds);
    }
    weight[envelope->nodes - 1] = wide_of(1);
    *sound = *sound && substitute(factors, weight) && drops_are_harmless(factors);
    return OK;
}

static Status eliminate_in_type(const BandedChain *chain, Arena *scratch, Wide *weight, bool *sound) {
    return solve_whole(&(Factors){.chain = chain}, scratch, weight, sound);
}
