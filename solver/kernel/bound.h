/* The error bound. With d = TW - W, the solution lies within W + [min d, max d] / (1 - discount) (MacQueen 1966,
 * Porteus 1971), and V is as close to its solution as W is to its own. That holds since a step of W, like the Bellman
 * operator, is monotone and passes a constant on times the discount. */
#ifndef BELLMAN_BOUND_H
#define BELLMAN_BOUND_H

#include "solver/kernel/reductions.h"
#include "solver/kernel/workspace.h"

typedef struct {
    double discount, tol;
    double rounding;  /* of one step */
    double noise;     /* as in Workspace */
    double row_error; /* how far a row of the joint transition may be from summing to 1 */
} Problem;

typedef struct {
    double shift, bound; /* V + shift is within `bound` of the solution, if the search was exact */
    double remaining;    /* what is left to gain: the bound without rounding */
    double floor;        /* the bound that rounding alone would leave */
    double span_goal;    /* the span above rounding at which the next step would end it */
    double recentre;     /* to add to W before going on; usually 0 */
    bool at_floor;       /* rounding alone exceeds tol */
    bool in_noise;       /* what is left could all be rounding */
    bool done;
} Verdict;

SHARED double unit_roundoff(bool single) { return single ? 0x1p-24 : 0x1p-53; }

/* The size of the differences that decide a policy, among values from `bottom` to `top`: their spread or, if that is
 * less, the size of the end nearer 0. Under CRRA utility, the values of the rich are tiny beside those of the poor. */
SHARED double value_scale(double bottom, double top) {
    double near = bottom > 0 ? bottom : top < 0 ? -top : INFINITY;
    return fmax(fmin(top - bottom, near), 1e-15 * fmax(fabs(bottom), fabs(top)));
}

/* For Search. One end of the values may be a penalty, so it goes by the other. */
SHARED double huge_objective(double bottom, double top, double tol) {
    double usual = fmin(fabs(bottom), fabs(top));
    return fmin(10 * fmax(tol, 1e-8 * fmax(usual, 1.0)) / unit_roundoff(false), usual > 0 ? 1e15 * usual : INFINITY);
}

/* The levels of divide and conquer on n points: their ends, and those between. */
SHARED int halvings(int32_t n) {
    int levels = 1;
    ROLLED
    for (n -= 2; n > 0; n /= 2)
        levels++;
    return levels;
}

/* The most by which rounding moves one step, when values are no larger than `magnitude`. It counts a sum of n terms and
 * its matrix for each shock; storing the reward (which may be twice the magnitude), comparing stored rewards, adding
 * and discounting; and the comparisons that a search relies on, of which divide and conquer chains one a level. */
SHARED double step_rounding(const Workspace *work, int method, double magnitude) {
    double stored = work->single ? 9 : 2, compared = method == SEARCH_ALL ? 2 : 8;
    ROLLED
    for (int s = 0; s < work->shape.shocks; s++)
        stored += work->shape.size[SHOCK + s] + work->single;
    if (looks_ahead(work)) { /* a sum over the outcomes, each a product of chances; searches compare it as stored */
        int32_t sum = work->future.outcomes * (1 + work->future.uncertain_reward);
        stored += sum + 4 * (work->shape.shocks + work->shape.states) + 4;
    }
    if (method == SEARCH_DIVIDE)
        compared = 2 * halvings(work->shape.size[STATE + work->search.axis]) + 2;
    double underflow = magnitude > 0 || work->single ? stored * (work->single ? 0x1p-126 : 0x1p-1022) : 0;
    double cancelled =
        compared * unit_roundoff(false) * (work->search.reward_error + 2 * work->search.reward_share * magnitude);
    return underflow + cancelled + magnitude * (stored * unit_roundoff(work->single) + compared * unit_roundoff(false));
}

/* The error if every d is taken to be `centre`. The factor is at least 2 so that the bound covers the policy too. */
SHARED double bound_about(const Problem *problem, double low, double high, double centre, double magnitude) {
    double gain = 1 / (1 - problem->discount), shift = fabs(centre) * gain;
    double bound = fmax(high - centre, centre - low) * fmax(gain, 2.0) + problem->rounding * gain;
    double leak = problem->row_error * gain; /* rows that do not quite sum to 1 do not quite pass a constant on */
    bound += (shift + bound) * (leak < 0.5 ? 2 * leak : INFINITY);
    return bound + problem->noise * (magnitude + 2 * shift);
}

/* Where the discount is uneven, a change that all states share tells nothing of where they are heading. Taking the
 * changes to reach as far down as up leaves the bound of a plain contraction. */
SHARED void centre_on_zero(double *reduced) {
    reduced[REDUCED_HIGH] = reduced[REDUCED_MINUS_LOW] = larger(reduced[REDUCED_HIGH], reduced[REDUCED_MINUS_LOW]);
    reduced[REDUCED_CLEAR_HIGH] = reduced[REDUCED_MINUS_CLEAR_LOW] =
        larger(reduced[REDUCED_CLEAR_HIGH], reduced[REDUCED_MINUS_CLEAR_LOW]);
}

SHARED Verdict verdict_of(double bound, bool done) {
    Verdict verdict = {0, bound, bound, 0, 0, 0, false, false, done};
    return verdict;
}

SHARED Verdict judge_step(const Problem *problem, const double *reduced) {
    double high = reduced[REDUCED_HIGH], low = -reduced[REDUCED_MINUS_LOW], magnitude = reduced[REDUCED_MAGNITUDE];
    double gap = 1 - problem->discount, centre = (low + high) / 2;
    if (high == -INFINITY) /* every state is doomed */
        return verdict_of(0, true);
    double bound = bound_about(problem, low, high, centre, magnitude), span = fmax(span_above_rounding(reduced), 0.0);
    Verdict verdict = verdict_of(bound, bound <= problem->tol);
    verdict.shift = centre / gap;
    verdict.remaining = span / (2 * gap);
    verdict.floor = bound_about(problem, centre, centre, centre, magnitude) + problem->noise * magnitude / gap;
    verdict.span_goal = 2 * fmin(gap, 0.5) * (problem->tol - verdict.floor);
    /* A swing that shrinks by less than rounding in a step stays as it is. */
    double noise = problem->rounding + problem->noise * magnitude;
    double lasting = noise * (problem->noise < 1e-10 ? fmax(30.0, fmin(0.1 / gap, 1e5)) : 30);
    verdict.in_noise = span <= lasting;
    if (verdict.done || verdict.floor < 0.9 * problem->tol)
        return verdict;
    /* The midpoint of noise in huge values would ruin the small ones. So W itself must arrive, each state to its own
     * rounding, and it is moved only by a shift on which all states agree. */
    double clear_high = reduced[REDUCED_CLEAR_HIGH], clear_low = -reduced[REDUCED_MINUS_CLEAR_LOW];
    double offset = (clear_high + clear_low) / 2, slack = gap * problem->tol / 20;
    double unsettled = fmax(clear_high, -clear_low);
    verdict.at_floor = true;
    verdict.in_noise = unsettled <= lasting;
    verdict.done = unsettled <= slack;
    verdict.span_goal = slack;
    verdict.remaining = fmax(unsettled, 0.0) / gap;
    bool agreed = !verdict.done && fabs(offset) > 4 * span;
    verdict.recentre = verdict.shift = agreed ? offset / gap : 0;
    verdict.bound = bound_about(problem, low, high, agreed ? offset : 0, magnitude);
    return verdict;
}

#endif
