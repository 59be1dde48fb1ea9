/* The search for an estimate, as rounds of points that may be solved in any order: Sobol's points over the whole box,
 * least squares from the best few, smaller and smaller clouds of points if the misses are ragged, and then differences
 * and slices around the best of all. */
#ifndef BELLMAN_ROUNDS_H
#define BELLMAN_ROUNDS_H

#include "solver/solve/estimate/local.h"

enum { MOST_DRAWS = 1 << 20, MOST_STARTS = 64, MOST_RETRIES = 3, SLICE_POINTS = 7 };

typedef enum { ROUND_NONE, ROUND_GLOBAL, ROUND_LOCAL, ROUND_NEAR, ROUND_AROUND, ROUND_OVER } RoundKind;

/* Set the members up to `guess`, and leave the rest zero. It must then stay where it is. */
typedef struct {
    Tried tried;
    int64_t draws;
    int starts;
    uint64_t seed;
    bool ragged;
    double guess[MOST_ESTIMATED]; /* the first place */
    RoundKind kind;               /* of the last round */
    int locals, retries, clouds;
    int64_t leader; /* the best point before the present clouds */
    Local local[MOST_STARTS + MOST_RETRIES];
    Calls around;
    Arena arena;
    /* Once it is over, unless no point could be solved. */
    int64_t best, rival; /* the latter: the best end of a search that lies far from it, or -1 */
    bool tired;
    double *slope;                               /* [parameter][target] */
    int64_t slice[MOST_ESTIMATED][SLICE_POINTS]; /* evenly along each parameter, with the rest as at `around` */
} Rounds;

/* Once every point so far is noted: asks for the next round's, or is over. */
Status rounds_next(Rounds *rounds, Log *log);
bool rounds_is_better(const Rounds *rounds, int64_t a, int64_t b); /* by more than rounding */
void rounds_free(Rounds *rounds);

#endif
