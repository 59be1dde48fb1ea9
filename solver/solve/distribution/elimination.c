#include "solver/solve/distribution/elimination.h"

#include "solver/base/host.h"
#include "solver/base/isa.h"

#define NUMBER Wide
#define FROM_DOUBLE wide_of
#define TO_WIDE(x) (x)
#define PLUS wide_plus
#define TIMES wide_times
#define OVER wide_over
#define IS_POSITIVE(x) ((x).digits > 0)
#define IS_TINY(x) false
#include "solver/solve/distribution/elimination.inc"

FOR_EACH_ISA(EliminationLoops, ELIMINATION_LOOPS);

enum { COST_OF_A_FLOW = 40, COST_OF_A_NODE = 200 }; /* the overheads, in multiplications */

/* A row takes on the reach of the earlier rows that it leads to, so ends are made never to fall. */
Status envelope_close(Envelope *envelope, Log *log) {
    Arena scratch = {0};
    double *before, hubs = envelope->nodes - envelope->body; /* the work of passing on a flow to each earlier node */
    NEW(&scratch, before, envelope->nodes + 1, log);
    envelope->entries = envelope->cost = 0;
    for (int32_t i = 0, end = 0; i < envelope->nodes; i++) {
        envelope->first[i] = (int32_t)least(envelope->first[i], least(i, envelope->body));
        envelope->end[i] = end = envelope->end[i] > end ? envelope->end[i] : end;
        double length = upper_length(envelope, i) + hubs;
        before[i + 1] = before[i] + length + COST_OF_A_FLOW;
        envelope->entries += i - envelope->first[i] + length;
        envelope->cost += before[i] - before[envelope->first[i]] + 16 * length + COST_OF_A_NODE;
    }
    arena_free(&scratch);
    return OK;
}

Status eliminate(const BandedChain *chain, Wide *weight) {
    Arena scratch = {0};
    bool doubtful = false;
    Status status = ELIMINATION_LOOPS[isa_best()]->eliminate(chain, &scratch, weight, &doubtful);
    arena_free(&scratch);
    if (status != OK || !doubtful)
        return status;
    TRY(host_require(chain->envelope->entries * sizeof(Wide), "the distribution", chain->log));
    status = eliminate_in_type(chain, &scratch, weight, &doubtful);
    arena_free(&scratch);
    return status == OK && doubtful ? FAIL(chain->log, UNCONVERGED, "a closed class of the distribution falls apart")
                                    : status;
}
