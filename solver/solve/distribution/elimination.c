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

Status eliminate(const FrontalChain *chain, Wide *weight) {
    Arena scratch = {0};
    bool sound = false;
    Status status = ELIMINATION_LOOPS[isa_best()]->eliminate(chain, &scratch, weight, &sound);
    arena_free(&scratch);
    if (status != OK || sound)
        return status;
    TRY(host_require(chain->front->entries * sizeof(Wide), "the distribution", chain->log));
    status = eliminate_in_type(chain, &scratch, weight, &sound);
    arena_free(&scratch);
    return status != OK || sound ? status
                                 : FAIL(chain->log, UNCONVERGED, "a closed class of the distribution falls apart");
}
