/* The few numbers that operations report, from which every decision is made. */
#ifndef BELLMAN_REDUCTIONS_H
#define BELLMAN_REDUCTIONS_H

#include "solver/base/portable.h"

/* Threads combine these by taking the greater, hence the negations. LOST is a count. */
enum {
    /* Of a measured product. */
    REDUCED_HIGH, /* of out - in */
    REDUCED_MINUS_LOW,
    REDUCED_CLEAR_HIGH, /* the same, with each state's own rounding taken off */
    REDUCED_MINUS_CLEAR_LOW,
    REDUCED_TOP, /* of out, leaving aside 0 and -inf */
    REDUCED_MINUS_BOTTOM,
    REDUCED_MAGNITUDE, /* the greatest finite |V| or |W| */
    /* Of a search. */
    REDUCED_DIED,        /* positive if a state was newly found DOOMED */
    REDUCED_CHANGED,     /* positive if SEARCH_VERIFY moved a choice, or DO_FORECAST a price */
    REDUCED_FLAT,        /* positive if a climb ended level with both its neighbours, or a choice is huge */
    REDUCED_MINUS_FAULT, /* the first state with a reward of NaN or +inf */
    REDUCED_LOST,        /* how many climbs found nothing feasible, or margins are not clear */
    REDUCTIONS,
    /* Of a search for controls, in place of two that it has no use for. */
    REDUCED_RESIDUAL = REDUCED_CHANGED, /* the greatest change in V */
    REDUCED_DISCOUNT = REDUCED_FLAT,    /* the greatest expected discount under the policy */
};

SHARED double reduction_start(int entry) { return entry == REDUCED_LOST ? 0 : -INFINITY; }
SHARED double reduction_join(int entry, double a, double b) { return entry == REDUCED_LOST ? a + b : larger(a, b); }

SHARED void reductions_clear(double *reduced) {
    for (int entry = 0; entry < REDUCTIONS; entry++)
        reduced[entry] = reduction_start(entry);
}

/* One state's share in the reductions of a product. */
typedef struct {
    double high, minus_low, clear_high, minus_clear_low, top, minus_bottom, magnitude;
} Change;

SHARED Change change_if(bool finite, double fresh, double w, double noise) {
    double step = fresh - w, size = finite ? fabs(w) : 0, up = finite ? step : -INFINITY,
           down = finite ? -step : -INFINITY;
    bool counts = finite & (fresh != 0);
    Change change = {
        up,  down, up - noise * size, down - noise * size, counts ? fresh : -INFINITY, counts ? -fresh : -INFINITY,
        size};
    return change;
}

SHARED Change change_of(double fresh, double w, double noise) { return change_if(w > -INFINITY, fresh, w, noise); }

SHARED void reduce_span(double *reduced, Change change) {
    reduced[REDUCED_CLEAR_HIGH] = larger(reduced[REDUCED_CLEAR_HIGH], change.clear_high);
    reduced[REDUCED_MINUS_CLEAR_LOW] = larger(reduced[REDUCED_MINUS_CLEAR_LOW], change.minus_clear_low);
}

SHARED void reduce_rest(double *reduced, Change change) {
    reduced[REDUCED_HIGH] = larger(reduced[REDUCED_HIGH], change.high);
    reduced[REDUCED_MINUS_LOW] = larger(reduced[REDUCED_MINUS_LOW], change.minus_low);
    reduced[REDUCED_TOP] = larger(reduced[REDUCED_TOP], change.top);
    reduced[REDUCED_MINUS_BOTTOM] = larger(reduced[REDUCED_MINUS_BOTTOM], change.minus_bottom);
    reduced[REDUCED_MAGNITUDE] = larger(reduced[REDUCED_MAGNITUDE], change.magnitude);
}

SHARED void reduce_change(double *reduced, Change change) {
    reduce_span(reduced, change);
    reduce_rest(reduced, change);
}

SHARED double span_above_rounding(const double *reduced) {
    return reduced[REDUCED_CLEAR_HIGH] + reduced[REDUCED_MINUS_CLEAR_LOW];
}

#endif
