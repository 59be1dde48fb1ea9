/* Elimination in doubles. */
#include "solver/solve/distribution/elimination.h"
#include "solver/base/simd.h"

#define NUMBER double
#define FROM_DOUBLE(x) (x)
#define TO_WIDE wide_of
#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))
#define OVER(a, b) ((a) / (b))
#define IS_POSITIVE(x) ((x) > 0)
#define IS_TINY(x) ((x) < 1e-150)
#include "solver/solve/distribution/elimination.inc"

const EliminationLoops SIMD(ELIMINATION_LOOPS) = {eliminate_in_type};
