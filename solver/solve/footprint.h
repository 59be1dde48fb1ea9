/* The memory and the time that a solve will take, from its sizes alone. Doubles, since the sizes may be absurd. */
#ifndef BELLMAN_FOOTPRINT_H
#define BELLMAN_FOOTPRINT_H

#include "solver/plan/method.h"

/* Of a lottery, with its transpose, its slices and what a stationary distribution makes of it. */
enum { BYTES_AN_OUTCOME = 120 };
enum { MOST_COHORT_OUTCOMES = 256 };
enum { LINK_VECTORS = 3 }; /* one to start from, and two to go between */

typedef struct {
    double reals, indices, scratch; /* one array of each kind */
    double total;
} ValueBytes;

typedef struct {
    double scratch, vectors, indices, total;
} LinkBytes;

typedef struct {
    double backend; /* on whichever back end runs */
    double host;    /* besides */
} Footprint;

int recorded_outcomes(const Instance *instance); /* the slots of Future */
ValueBytes value_bytes(const Instance *instance, bool single, bool blas);
typedef struct {
    double pitch; /* as in Smooth */
    int slots;
    double options; /* the numbers that they take, with the knots that follow them */
    double total;
} SmoothBytes;

SmoothBytes smooth_bytes(double states, Rank rank, bool ages);
/* Of a Cohort: its policies; and its means, terms and outcomes. */
double policy_bytes(const Instance *instance);
double cohort_bytes(const Instance *instance, int means);
double cut_bytes(double pitch, int cuts);
/* For each state, of a linearised step: its blocks, and all that Newton's method holds with them. */
SHARED int linearised_numbers(int axes) { return ((1 << axes) + 1) * (1 + axes) * (1 + axes); }
double linearised_bytes(int axes);
static const double MOST_LINEARISED_BYTES = 1e9;
bool may_be_solo(const Model *model);               /* as far as its structure can tell */
double solo_factor_bytes(const Instance *instance); /* 0 if a Solo is not to find its distribution */
LinkBytes link_bytes(const Instance *instance, int vectors, bool blas);
Footprint footprint(const Instance *instance, const Options *options);

/* Seconds on one CPU core, to within a small factor. `proved` says whether the monotone search will apply. */
double core_seconds(const Instance *instance, const Options *options, bool proved);

#endif
