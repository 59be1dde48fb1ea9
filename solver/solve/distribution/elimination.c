#include "solver/solve/distribution/elimination.h"

#include "solver/base/host.h"
#include "solver/base/isa.h"
#include "solver/solve/distribution/halves.h"

#define NUMBER Wide
#define VECTOR Wide
#define FROM_DOUBLE wide_of
#define TO_WIDE(x) (x)
#define FROM_WIDE(x) (x)
#define PLUS wide_plus
#define TIMES wide_times
#define INVERSE(x) wide_over(wide_of(1), x)
#define IS_POSITIVE(x) ((x).digits > 0)
#define IS_SKIPPED(x) ((x).digits == 0)
#define IS_TINY(x) false
#define IS_HUGE(x) false

static bool drop_tiny(const Wide *x, int count, const bool *dropped) {
    (void)dropped;
    while (count && !IS_POSITIVE(x[count - 1]))
        count--;
    return count;
}

#include "solver/solve/distribution/elimination.inc"

FOR_EACH_ISA(EliminationLoops, ELIMINATION_LOOPS);

enum { COST_OF_A_PRODUCT = 160, COST_OF_A_TILE = 600, COST_OF_A_NUMBER = 16, COST_OF_A_PANEL = 3000 };
static const double COST_WORTH_HALVING = 8e6;

Status envelope_open(Envelope *envelope, Arena *arena, Log *log) {
    envelope->padding = (TILE - (envelope->nodes - 1) % TILE) % TILE;
    envelope->panels = (int32_t)(((int64_t)envelope->padding + envelope->nodes - 1) / TILE + 1);
    envelope->first_hub =
        envelope->body < envelope->nodes ? (envelope->padding + envelope->body) / TILE : envelope->panels;
    NEW_ROOM(arena, envelope->panel, envelope->panels, log);
    NEW_ROOM(arena, envelope->lead, envelope->nodes, log);
    for (int32_t i = 0; i < envelope->nodes; i++)
        envelope->lead[i] = (Stretch){i, i + 1};
    return OK;
}

void envelope_widen(Envelope *envelope, int32_t node, int32_t first, int32_t end) {
    Stretch *lead = &envelope->lead[node];
    *lead = (Stretch){(int32_t)least(lead->first, first), (int32_t)greatest(lead->end, end)};
}

static Stretch panel_leads(const Envelope *envelope, int32_t panel) {
    const int64_t padding = envelope->padding, start = (int64_t)panel * TILE - padding;
    int64_t first = least(panel, envelope->first_hub), end = panel + 1;
    for (int64_t node = greatest(start, 0); node < least(start + TILE, envelope->nodes); node++) {
        first = least(first, (envelope->lead[node].first + padding) / TILE);
        end = greatest(end, tasks_for(envelope->lead[node].end + padding, TILE));
    }
    return (Stretch){(int32_t)first, (int32_t)end};
}

/* A panel takes on the reach of the earlier ones that it leads to, so ends are made never to fall. */
Status envelope_close(Envelope *envelope, Log *log) {
    Arena scratch = {0};
    int64_t *before, kept = 0, widest = 0; /* the first: the onward tiles of the earlier panels */
    double products = 0;
    NEW(&scratch, before, envelope->panels + 1, log);
    for (int32_t i = 0, end = 0; i < envelope->panels; i++) {
        Stretch *panel = &envelope->panel[i];
        *panel = panel_leads(envelope, i);
        panel->end = end = (int32_t)greatest(panel->end, end);
        before[i + 1] = before[i] + onward_tiles(envelope, i), widest = greatest(widest, before[i + 1] - before[i]);
        kept += i + 1 - panel->first, products += (double)(before[i + 1] - before[panel->first]);
    }
    for (int32_t i = envelope->panels - 1, oldest = i; i >= 0; i--) {
        oldest = (int32_t)least(oldest, envelope->panel[i].first);
        envelope->ring = greatest(envelope->ring, before[i + 1] - before[oldest] + widest);
    }
    envelope->entries = TILE * TILE * (double)(kept + envelope->ring);
    envelope->cost = COST_OF_A_PRODUCT * products + COST_OF_A_TILE * (double)(kept + before[envelope->panels]) +
                     COST_OF_A_NUMBER * envelope->entries + COST_OF_A_PANEL * (double)envelope->panels;
    arena_free(&scratch);
    return OK;
}

double band_cost(double nodes, double band) {
    return nodes * band * (COST_OF_A_PRODUCT * band / (TILE * TILE * TILE) + COST_OF_A_NUMBER);
}

const EliminationLoops *elimination_loops(void) { return ELIMINATION_LOOPS[isa_best()]; }

static Status eliminate_widely(const BandedChain *chain, Arena *scratch, Wide *weight, bool *sound) {
    TRY(host_require(chain->envelope->entries * sizeof(Wide), "the distribution", chain->log));
    return eliminate_in_type(chain, scratch, weight, sound);
}

/* The number of threads has no say in the way, so the masses are the same with any. */
Status eliminate(const BandedChain *chain, Wide *weight) {
    Eliminate *const way[] = {eliminate_in_halves, elimination_loops()->eliminate, eliminate_widely};
    for (int k = chain->envelope->cost < COST_WORTH_HALVING; k < 3; k++) {
        Arena scratch = {0};
        bool sound = false;
        Status status = way[k](chain, &scratch, weight, &sound);
        arena_free(&scratch);
        if (status != OK || sound)
            return status;
    }
    return FAIL(chain->log, UNCONVERGED, "a closed class of the distribution falls apart");
}
