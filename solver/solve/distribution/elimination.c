#include "solver/solve/distribution/elimination.h"

#include "solver/base/host.h"
#include "solver/base/isa.h"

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

Status envelope_open(Envelope *envelope, Arena *arena, Log *log) {
    envelope->padding = (TILE - (envelope->nodes - 1) % TILE) % TILE;
    envelope->panels = (int32_t)(((int64_t)envelope->padding + envelope->nodes - 1) / TILE + 1);
    envelope->first_hub =
        envelope->body < envelope->nodes ? (envelope->padding + envelope->body) / TILE : envelope->panels;
    NEW(arena, envelope->panel, envelope->panels, log);
    for (int32_t i = 0; i < envelope->panels; i++)
        envelope->panel[i] = (PanelSpan){(int32_t)least(i, envelope->first_hub), i + 1};
    return OK;
}

void envelope_widen(Envelope *envelope, int32_t node, int32_t first, int32_t end) {
    PanelSpan *panel = &envelope->panel[(node + envelope->padding) / TILE];
    panel->first = (int32_t)least(panel->first, (first + envelope->padding) / TILE);
    panel->end = (int32_t)greatest(panel->end, tasks_for(end + envelope->padding, TILE));
}

/* A panel takes on the reach of the earlier ones that it leads to, so ends are made never to fall. */
Status envelope_close(Envelope *envelope, Log *log) {
    Arena scratch = {0};
    int64_t *before, kept = 0, widest = 0; /* the first: the onward tiles of the earlier panels */
    double products = 0;
    NEW(&scratch, before, envelope->panels + 1, log);
    for (int32_t i = 0, end = 0; i < envelope->panels; i++) {
        PanelSpan *panel = &envelope->panel[i];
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

Status eliminate(const BandedChain *chain, Wide *weight) {
    Arena scratch = {0};
    bool sound = false;
    Status status = ELIMINATION_LOOPS[isa_best()]->eliminate(chain, &scratch, weight, &sound);
    arena_free(&scratch);
    if (status != OK || sound)
        return status;
    TRY(host_require(chain->envelope->entries * sizeof(Wide), "the distribution", chain->log));
    status = eliminate_in_type(chain, &scratch, weight, &sound);
    arena_free(&scratch);
    return status == OK && !sound ? FAIL(chain->log, UNCONVERGED, "a closed class of the distribution falls apart")
                                  : status;
}
