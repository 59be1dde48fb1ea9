/* What a back end can be asked to do. Compiled as C and as CUDA. */
#ifndef BELLMAN_OPERATION_H
#define BELLMAN_OPERATION_H

#include "solver/base/portable.h"

/* Arrays of a number for each state (z, x), by name. W = discount * E[V] is the iterate of a stationary problem, and
 * V is stored only when W is not being iterated on, so V and the next W share their memory. */
enum { ARRAY_W, ARRAY_W_NEXT, ARRAY_VALUE = ARRAY_W_NEXT, ARRAY_VECTOR, MOST_VECTORS = 4 };

typedef enum {
    DO_NOTHING,
    /* Of one state at a time. */
    DO_VALUE,   /* out(z, x) = reward(z, x) + in(z, next(z, x)), or with motion what DO_RECORD says */
    DO_FOLLOW,  /* out(z, x) = in(z, next(z, x)) */
    DO_INFLOW,  /* out(z, x') = the sum of in(z, x) over those x with next(z, x) = x' */
    DO_AVERAGE, /* out(s) = the sum of weight * in(target) over the outcomes of s in the workspace's lottery */
    DO_GATHER,  /* the same, where the lottery is transposed */
    DO_ENTER,   /* out = in + shift * entrants */
    DO_CLEAR,   /* out = 0 */
    DO_SHIFT,   /* out = in + shift */
    DO_MEAN,    /* out = (in + out) / 2 */
    DO_FORGET,  /* next = UNSEARCHED */
    DO_DOOM,    /* out(z, x) = -inf if in(z', x) is for some z' that may follow; passed over unless `doomed` is set */
    /* Products with the shocks' matrix P, which take -inf for 0. */
    DO_EXPECT, /* out = discount * P in; if fed by DO_VALUE, it can be measured: it reduces out - in */
    DO_SPREAD, /* out = discount * P' in */
    /* The rest. */
    DO_MAXIMISE,  /* the policy and its reward, for W, by the workspace's search */
    DO_RECORD,    /* the policy's reward and outcomes, or its value for `in`: see Future; passed over unless stale */
    DO_REFINE,    /* W_NEXT and the policy, from W and the policy on another grid; all made finite */
    DO_SUMMARISE, /* the sums of kernel/summary.h, of V */
    DO_COMBINE,   /* out = a weighted sum of vectors; if measured, its products with those up to itself, and L1 norm */
    DO_MIX,       /* V = a weighted mean of the last images: see Smooth */
    DO_COMPARE,   /* the products of the last images' residuals */
    DO_HARVEST,   /* the Cohort's policy, from the search's; and the sums of kernel/harvest.h */
    DO_WEIGH,     /* each of the Cohort's means, under the mass `in` */
    DO_SCATTER,  /* out(target) = the sum of weight * in(s) over the recorded outcomes. `in` sums to no more than 2, and
                    the vector after `out` is overwritten */
    DO_OPERAND,  /* out = the x of forecast number `in`, under the policy: see Prices */
    DO_FORECAST, /* the table of forecast number `out`, from in = discount * P x; it is measured */
    DO_SOLO,     /* all of a Solo. Only a back end that has `room` takes it */
    /* The script does these itself. */
    DO_SWAP, /* exchanges W and W_NEXT */
    DO_AGE,  /* goes on to the Cohort's next age */
} Opcode;

/* Policy evaluation needs only the span of a step above rounding, which costs much less than all its reductions. */
typedef enum { UNMEASURED, MEASURED, SPANNED } Measurement;
enum { STEPS_A_CHECK = 4 };

/* A product, or DO_DOOM, may read the result of its `feed` on `in`, which is then never stored: see can_feed. */
typedef struct __attribute__((aligned(8))) {
    uint8_t code, feed, in, out, measured;
    uint8_t runs_on; /* in a script: the next is sure to follow, so that a back end need not advance in between */
} Operation;

typedef enum {
    SEARCH_CLIMB,  /* uphill from the present policy: a guess */
    SEARCH_ALL,    /* every action */
    SEARCH_LOST,   /* every action, where a climb found nothing feasible */
    SEARCH_DIVIDE, /* divide and conquer along the monotone axis, for each value of the other actions */
    SEARCH_VERIFY, /* after a climb, between the neighbours' choices: under monotonicity, what stays put is best */
    SEARCH_NEAR,   /* of controls: the peak that is uphill from the present policy */
    SEARCH_GLOBAL, /* of controls: the best of all peaks */
} SearchMethod;

/* Of a bound on a reward: more than the rounding of any one step, and of the sums that bound it, as a share of their
 * size. */
#define AFFINE_ROUNDING 2e-14

/* What a program gives for a draw. Each law then has two: the point below, and the share of the way to the next. */
enum { OUTPUT_CHANCE, OUTPUT_DISCOUNT, OUTPUT_LAWS };

SHARED bool is_product(int code) { return code == DO_EXPECT || code == DO_SPREAD; }
SHARED bool runs_model(int code) { return code == DO_MAXIMISE || code == DO_RECORD; }
SHARED bool can_feed(int feed, int code) { return is_product(code) && (feed == DO_VALUE || feed == DO_INFLOW); }

#endif
