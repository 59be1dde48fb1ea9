/* A band is eliminated from both ends at once, toward a middle so wide that no move passes over it. What the two halves
 * leave of the middle adds up to a small chain, whose masses give theirs. */
#ifndef BELLMAN_HALVES_H
#define BELLMAN_HALVES_H

#include "solver/solve/distribution/elimination.h"

/* The nodes from one end to the far side of the middle. Moves within the middle belong to the lower half. */
typedef struct {
    BandedChain chain;
    Envelope envelope;
    const BandedChain *whole;
    bool upper;
    int32_t outer; /* its nodes before the middle, which with the padding fill whole panels */
    double *row;   /* of the whole; zero between uses */
} Half;

typedef struct Halves {
    Half half[2];
    Envelope middle;
} Halves;

/* The whole's number of a half's node, and the other way round. */
SHARED int32_t mirrored(const Half *half, int32_t node) {
    return half->upper ? half->whole->envelope->nodes - 1 - node : node;
}

/* It is not `sound`, and nothing is done, if the band has no such middle or it would not pay. */
Eliminate eliminate_in_halves;

#endif
