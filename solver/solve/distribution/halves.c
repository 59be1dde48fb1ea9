#include "solver/solve/distribution/halves.h"

#include "solver/base/host.h"

/* Of the whole's cost: the most that both halves may have, and one. */
static const double BOTH_COST = 1.25, ONE_COST = 0.8;

/* In products of tiles, roughly. */
static double panel_effort(const Envelope *envelope, int32_t i) {
    return 70 + (i + 3.0 - envelope->panel[i].first) * (envelope->panel[i].end + 3.0 - i);
}

/* The first node of the middle. */
static int32_t balanced_cut(const Envelope *envelope) {
    int32_t low = 0, high = envelope->panels - 1;
    for (double excess = 0; low < high;)
        excess += excess < 0 ? panel_effort(envelope, low++) : -panel_effort(envelope, high--);
    return (int32_t)greatest((envelope->panel[low].first + low) / 2 * TILE - envelope->padding, 0);
}

/* Like a whole chain, it fills whole panels but for its last node. */
static int32_t middle_nodes(const Envelope *envelope, int32_t cut) {
    int64_t end = cut + 1;
    for (int32_t i = 0; i < envelope->nodes; i++)
        end = greatest(end, i < cut ? envelope->lead[i].end : envelope->lead[i].first < cut ? i + 1 : 0);
    return (int32_t)tasks_for(end - cut - 1, TILE) * TILE + 1;
}

/* In the whole's numbers. */
static Stretch lead_in_half(const Half *half, int32_t node) {
    Stretch lead = half->whole->envelope->lead[mirrored(half, node)];
    if (node >= half->outer && half->upper)
        lead.first = (int32_t)greatest(lead.first, mirrored(half, half->outer - 1));
    else if (node >= half->outer)
        lead.end = (int32_t)least(lead.end, half->envelope.nodes);
    return lead;
}

static void fill_half(const void *context, int32_t node, double *restrict row, int64_t step) {
    const Half *half = context;
    const BandedChain *whole = half->whole;
    row += step * mirrored(half, 0), step = half->upper ? -step : step;
    if (node < half->outer) {
        whole->fill(whole->context, mirrored(half, node), row, step);
        return;
    }
    const Stretch all = whole->envelope->lead[mirrored(half, node)], own = lead_in_half(half, node);
    double *restrict given = half->row;
    whole->fill(whole->context, mirrored(half, node), given, 1);
    for (int32_t j = own.first; j < own.end; j++)
        row[step * j] += given[j];
    for (int32_t j = all.first; j < all.end; j++)
        given[j] = 0;
}

static Status open_half(Half *half, int32_t middle, Arena *arena) {
    const BandedChain *whole = half->whole;
    const int32_t nodes = half->outer + middle, all = whole->envelope->nodes;
    half->envelope = (Envelope){nodes, .body = nodes};
    half->chain = (BandedChain){&half->envelope, fill_half, half, .log = whole->log};
    NEW(arena, half->row, all, whole->log);
    TRY(envelope_open(&half->envelope, arena, whole->log));
    for (int32_t node = 0; node < nodes; node++) {
        const Stretch lead = lead_in_half(half, node);
        if (lead.first < lead.end)
            envelope_widen(&half->envelope, node, half->upper ? all - lead.end : lead.first,
                           half->upper ? all - lead.first : lead.end);
        if (node >= half->outer)
            envelope_widen(&half->envelope, node, half->outer, nodes);
    }
    return envelope_close(&half->envelope, whole->log);
}

static Status open_dense(Envelope *envelope, int32_t nodes, Arena *arena, Log *log) {
    *envelope = (Envelope){nodes, .body = nodes};
    TRY(envelope_open(envelope, arena, log));
    for (int32_t node = 0; node < nodes; node++)
        envelope_widen(envelope, node, 0, nodes);
    return envelope_close(envelope, log);
}

Status eliminate_in_halves(const BandedChain *chain, Arena *scratch, Wide *weight, bool *sound) {
    const Envelope *whole = chain->envelope;
    *sound = false;
    if (whole->body < whole->nodes)
        return OK;
    const int32_t cut = balanced_cut(whole), middle = middle_nodes(whole, cut), above = whole->nodes - cut - middle;
    if (!cut || above <= 0)
        return OK;
    Halves halves = {.half = {{.whole = chain, .outer = cut}, {.whole = chain, .upper = true, .outer = above}}};
    TRY(open_half(&halves.half[0], middle, scratch));
    TRY(open_half(&halves.half[1], middle, scratch));
    TRY(open_dense(&halves.middle, middle, scratch, chain->log));
    const Envelope *lower = &halves.half[0].envelope, *upper = &halves.half[1].envelope;
    if (lower->cost + upper->cost > BOTH_COST * whole->cost ||
        fmax(lower->cost, upper->cost) > ONE_COST * whole->cost ||
        !host_can_spare((lower->entries + upper->entries + halves.middle.entries) * sizeof(double)))
        return OK;
    return elimination_loops()->meet(&halves, scratch, weight, sound);
}
