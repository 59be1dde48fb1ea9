/* The operators that a back end runs, and everything that they read and write.
 *
 * The iterate is W = discount * E[V], and V itself is never stored: V(z, x) = reward(z, x) + W(z, next(z, x)).
 * One step of W -> discount * P max(reward + W) is monotone and shifts constants by the discount, as the Bellman
 * operator is and does, so the same bounds hold; and a policy sweep is one pass over memory, not two. */
#ifndef BELLMAN_JOB_H
#define BELLMAN_JOB_H

#include "solver/kernel/variables.h"

/* A job runs the operators whose bits it sets, in this order. */
enum {
    DO_SHIFT = 1 << 0,   /* w += shift; with DO_FORGET, w = shift */
    DO_FORGET = 1 << 1,  /* next = UNSEARCHED */
    DO_REFINE = 1 << 2,  /* spare and the policy, from w and the policy on the coarser grid; all made finite */
    DO_DOOM = 1 << 3,    /* spare = -inf wherever a DOOMED state may follow */
    DO_SWEEP = 1 << 4,   /* w = discount * P V, an even number of times, until it moves by less than `goal` */
    DO_SEARCH = 1 << 5,  /* a better policy for w, with its reward */
    DO_MEASURE = 1 << 6, /* spare = discount * P V, and the tally of spare - w */
    DO_VALUE = 1 << 7,   /* spare = V, and the sums named below */
    DO_PUSH = 1 << 8,    /* vector `from` moves on `pushes` periods, by turns into vectors `to` and `to` + 1 */
    DO_COMBINE = 1 << 9, /* vector `to` = the sum of the first `terms` vectors times `weight` */
    DO_DOTS = 1 << 10,   /* the products of vector `to` with each vector up to itself, then its L1 norm */
    ON_MASSES = DO_PUSH | DO_COMBINE | DO_DOTS,
};

typedef enum {
    SEARCH_CLIMB,  /* uphill from the present policy: a guess */
    SEARCH_ALL,    /* every action */
    SEARCH_LOST,   /* every action, where a climb found nothing feasible */
    SEARCH_DIVIDE, /* divide and conquer along the monotone axis, for each value of the other actions */
    SEARCH_VERIFY, /* between the neighbours' choices; under monotonicity a policy that stays put is the best of all */
} Search;

enum { DOOMED = -1, UNSEARCHED = -2 }; /* in `next` */
enum { SWEEPS_A_CHECK = 4, MOST_VECTORS = 28, SUM_CHUNK = 1024, CROWD = 256 };

/* The grids in use: every stride-th point of each state's own, and always the last. */
typedef struct {
    int32_t shocks, states, choices;
    int32_t nz, nx, nh;
    int32_t size[VARIABLES];
    int32_t full[MAX_AXES], stride[MAX_AXES];
} Level;

/* Arrays of a state each hold z * nx + x. Those typed void are float if `single`, and double otherwise. */
typedef struct {
    void *w, *spare, *reward;
    int32_t *next, *choice; /* flat indices; choice is NULL if nh is 1 */
    void *scratch;          /* an int32_t a state; a number a state with `blas` */
    double discount, goal, shift;
    double noise;         /* the share of |w| that is rounding */
    double huge;          /* an objective this large rounds away differences that matter to other states */
    double floor;         /* what refining puts for -inf */
    int64_t first, last;  /* the states of SEARCH_ALL and SEARCH_LOST; the other actions of SEARCH_DIVIDE */
    const int32_t *order; /* see Proof */
    int32_t sweeps, search;
    int32_t axis, flipped, nested;
    int32_t refined_axis, coarse_size, coarse_stride;
    int32_t doomed; /* w holds -inf, which stays */
} Values;

/* Mass flows to state (z, x') from source[start[i]..start[i + 1]) of row z, where i = z * (nx + 1) + x'. */
typedef struct {
    double *vectors;
    double *partial; /* MOST_VECTORS + 1 sums for each SUM_CHUNK states, and at least a double a state with `blas` */
    const int32_t *start, *source, *next;
    int32_t pushes, from, to, terms;
    int32_t crowded; /* some state has several times CROWD sources */
    double weight[MOST_VECTORS];
} Masses;

typedef struct {
    int32_t operators;
    int32_t single, blas;
    Level level;
    /* For each shock, entry [k * padded(n) + i] weighs input node k in output node i. */
    const void *matrix[MAX_AXES];
    const double *transition[MAX_AXES]; /* as the model gives it, for DO_DOOM */
    union {
        Values values;
        Masses masses;
    };
} Job;

/* Threads combine these by taking the greater, hence the negations. LOST is a count. */
enum {
    TALLY_HIGH, /* of spare - w */
    TALLY_MINUS_LOW,
    TALLY_QUIET_HIGH, /* the same, with each state's own rounding noise taken off */
    TALLY_MINUS_QUIET_LOW,
    TALLY_MAGNITUDE,   /* the greatest finite |V| or |w| */
    TALLY_DIED,        /* positive if a state was newly found DOOMED */
    TALLY_CHANGED,     /* positive if SEARCH_VERIFY moved a choice */
    TALLY_FLAT,        /* positive if a climb ended level, to within rounding, with both its neighbours */
    TALLY_MINUS_FAULT, /* the first state with a reward of NaN or +inf */
    TALLY_LOST,
    TALLIES
};

/* Of DO_VALUE: the finite values, their number, and for each state how many choose its lowest and highest point. */
enum { SUM_VALUES, SUM_FINITE, SUM_AT_ENDS };

typedef union {
    double of[TALLIES];
    double sum[MOST_VECTORS + 1];
} Tally;

SHARED int32_t padded(int32_t n) { return (n + 3) & ~3; }
SHARED int64_t level_count(const Level *level) { return (int64_t)level->nz * level->nx; }
SHARED double larger(double a, double b) { return a > b ? a : b; }
SHARED double tally_start(int entry) { return entry == TALLY_LOST ? 0 : -INFINITY; }
SHARED double tally_join(int entry, double a, double b) { return entry == TALLY_LOST ? a + b : larger(a, b); }

/* Rewards are stored no larger than this, so that sums of them stay finite. A solution that reaches it is refused. */
SHARED double reward_limit(bool single) { return single ? 1e30 : 1e290; }

SHARED double load_real(const void *array, int64_t i, bool single) {
    return single ? ((const float *)array)[i] : ((const double *)array)[i];
}

SHARED void store_real(void *array, int64_t i, double x, bool single) {
    if (single)
        ((float *)array)[i] = (float)x;
    else
        ((double *)array)[i] = x;
}

SHARED double *push_target(const Job *job, int push) {
    return job->masses.vectors + (job->masses.to + push % 2) * level_count(&job->level);
}

SHARED double *push_source(const Job *job, int push) {
    return push ? push_target(job, push - 1) : job->masses.vectors + job->masses.from * level_count(&job->level);
}

/* The index, on a state's own grid, of point i of `size` taken at `stride`. */
SHARED int32_t full_index(int32_t i, int32_t size, int32_t stride, int32_t full) {
    return i == size - 1 ? full - 1 : i * stride;
}

/* Rounded, so that the last interval is between a half and one and a half strides. */
SHARED int32_t strided_size(int32_t full, int32_t stride) { return (int32_t)((full - 1LL + stride / 2) / stride) + 1; }

/* How far apart neighbours along a state's axis lie within a row. */
SHARED int32_t axis_step(const Level *level, int axis) {
    int32_t step = 1;
    for (int x = level->states - 1; x > axis; x--)
        step *= level->size[STATE + x];
    return step;
}

/* One state's share in the first five tallies. */
typedef struct {
    double high, minus_low, quiet_high, minus_quiet_low, magnitude;
} Change;

SHARED Change change_of(double fresh, double w, double noise) {
    bool finite = w > -INFINITY;
    double step = fresh - w, size = finite ? fabs(w) : 0, up = finite ? step : -INFINITY,
           down = finite ? -step : -INFINITY;
    Change change = {up, down, up - noise * size, down - noise * size, size};
    return change;
}

SHARED void tally_change(double *tally, Change change) {
    tally[TALLY_HIGH] = larger(tally[TALLY_HIGH], change.high);
    tally[TALLY_MINUS_LOW] = larger(tally[TALLY_MINUS_LOW], change.minus_low);
    tally[TALLY_QUIET_HIGH] = larger(tally[TALLY_QUIET_HIGH], change.quiet_high);
    tally[TALLY_MINUS_QUIET_LOW] = larger(tally[TALLY_MINUS_QUIET_LOW], change.minus_quiet_low);
    tally[TALLY_MAGNITUDE] = larger(tally[TALLY_MAGNITUDE], change.magnitude);
}

SHARED double quiet_span(const double *tally) { return tally[TALLY_QUIET_HIGH] + tally[TALLY_MINUS_QUIET_LOW]; }

#endif
