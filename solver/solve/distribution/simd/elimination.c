/* Elimination in doubles. */
#include "solver/solve/distribution/elimination.h"
#include "solver/base/gather.h"

#define NUMBER double
#define VECTOR Doubles
#define FROM_DOUBLE(x) ((double)(x))
#define TO_WIDE wide_of
#define FROM_WIDE(x) ((x).scale == 0 ? (x).digits : (x).scale == -1 ? (x).digits * 0x1p-256 : 0)
#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))
#define INVERSE(x) (1 / (x))
#define IS_POSITIVE(x) ((x) > 0)
#define IS_SKIPPED(x) false
#define IS_TINY(x) ((x) < 1e-150)
#define IS_HUGE(x) (!((x) < 1e150))

static inline bool drop_tiny(Doubles *x, int count, bool *dropped) {
    Masks kept = {0}, lost = {0};
    for (int i = 0; i < count; i++) {
        Masks keeps = ~IS_TINY(x[i]) & (Masks)x[i];
        kept |= keeps, lost |= keeps ^ (Masks)x[i];
        x[i] = (Doubles)keeps;
    }
    *dropped |= any_lane(lost != 0);
    return any_lane(kept != 0);
}

#include "solver/solve/distribution/elimination.inc"

const EliminationLoops SIMD(ELIMINATION_LOOPS) = {eliminate_in_type};
