#include "solver/plan/affine.h"

#include "solver/expr/functions.h"

static const Interval ANYTHING = {-INFINITY, INFINITY, true};

static bool is_point(Interval a) { return a.low == a.high && !a.nan; }
static bool is_form(const Affine *a) { return a->error < INFINITY; }

static double radius_of(const Affine *a) {
    double radius = a->error;
    for (int k = 0; k < SIDES; k++)
        radius += fabs(a->slope[k]);
    return radius;
}

Affine affine_of_range(Interval range) {
    if (!interval_is_finite(range))
        return (Affine){range, .error = INFINITY};
    if (is_point(range))
        return (Affine){range, .centre = range.low};
    double size = fmax(-range.low, range.high);
    return (Affine){range, range.low / 2 + range.high / 2,
                    .error = range.high / 2 - range.low / 2 + AFFINE_ROUNDING * size};
}

/* Allows for rounding. Then each of the form and the range narrows the other. */
static Affine settle(Affine form, Interval range) {
    form.error += AFFINE_ROUNDING * (fabs(form.centre) + radius_of(&form)) + 1e-300;
    double radius = radius_of(&form);
    if (!interval_is_finite(range) || !(fabs(form.centre) + radius < INFINITY))
        return affine_of_range(range);
    form.range = (Interval){larger(range.low, form.centre - radius), lesser(range.high, form.centre + radius), false};
    return 2 * form.error < form.range.high - form.range.low ? form : affine_of_range(form.range);
}

Affine affine_of_fit(Interval range, const double slope[SIDES], Interval gaps) {
    Affine form = affine_of_range(gaps);
    for (int k = 0; k < SIDES; k++)
        form.slope[k] = slope[k];
    return settle(form, range);
}

/* p a + q b */
static Affine combination(double p, const Affine *a, double q, const Affine *b) {
    Affine sum = {.centre = p * a->centre + q * b->centre, .error = fabs(p) * a->error + fabs(q) * b->error};
    for (int k = 0; k < SIDES; k++)
        sum.slope[k] = p * a->slope[k] + q * b->slope[k];
    return sum;
}

static Affine product(const Affine *a, const Affine *b) {
    Affine form = combination(b->centre, a, a->centre, b);
    form.centre = a->centre * b->centre;
    form.error += radius_of(a) * radius_of(b);
    return form;
}

/* A function that goes from `first` to `last` over a's range, and strays from that chord by what `strays` holds. */
static Affine along_chord(const Affine *a, double first, double last, Interval strays) {
    double rise = (last - first) / (a->range.high - a->range.low);
    Affine form = combination(rise, a, 0, a);
    form.centre += first - rise * a->range.low + (strays.low + strays.high) / 2;
    form.error += (strays.high - strays.low) / 2 +
                  AFFINE_ROUNDING * (fabs(first) + fabs(last) + fabs(rise) * fmax(-a->range.low, a->range.high));
    return form;
}

/* One that is convex or concave strays to one side, by at most twice as much as in the middle. */
static Affine bent(Op op, const Affine *a, double b) {
    double first = op_apply(op, a->range.low, b, 0), last = op_apply(op, a->range.high, b, 0);
    double most = 2 * op_apply(op, a->range.low / 2 + a->range.high / 2, b, 0) - first - last;
    return along_chord(a, first, last, (Interval){lesser(most, 0), greater(most, 0), false});
}

static bool bends_one_way(Op op, Interval a, Interval b) {
    return op == OP_EXP || op == OP_ABS || (op == OP_POW && interval_is_even(b) && b.low > 0) ||
           (a.low > 0 && (op == OP_LOG || op == OP_SQRT || ((op == OP_POW || op == OP_CRRA) && is_point(b))));
}

static Affine interpolated(const double *list, const Affine *a) {
    const int32_t n = (int32_t)list[LIST_COLUMNS];
    const double *x = list + LIST_ENTRIES, *y = x + n, low = a->range.low, high = a->range.high;
    if (!is_form(a))
        return affine_of_range(ANYTHING);
    double first = list_interp(list, low), last = list_interp(list, high), size = 0;
    Interval range = {lesser(first, last), greater(first, last), false}, strays = {0, 0, false};
    for (int32_t i = list_below(list, low); i < n && (i < 2 || x[i - 1] <= high); i++) {
        size = greater(size, fabs(y[i]));
        if (x[i] <= low || x[i] >= high)
            continue;
        double gap = y[i] - first - (last - first) * ((x[i] - low) / (high - low));
        range.low = lesser(range.low, y[i]), range.high = greater(range.high, y[i]);
        strays.low = lesser(strays.low, gap), strays.high = greater(strays.high, gap);
    }
    double rounding = AFFINE_ROUNDING * size;
    range.low -= rounding, range.high += rounding, strays.low -= rounding, strays.high += rounding;
    return rounding < INFINITY ? settle(along_chord(a, first, last, strays), range) : affine_of_range(ANYTHING);
}

static Interval truth(bool always, bool never) { return (Interval){always, !never, false}; }
static bool is_true(Interval a) { return !a.nan && (a.low > 0 || a.high < 0); }
static bool is_false(Interval a) { return is_point(a) && a.low == 0; }

/* As interval_apply, but it decides what conditions it can. */
static Interval range_of(Op op, Interval a, Interval b, Interval c) {
    bool sure = !a.nan && !b.nan, apart = a.high < b.low || a.low > b.high;
    switch (op) {
    case OP_LT: return truth(sure && a.high < b.low, a.low >= b.high && sure);
    case OP_LE: return truth(sure && a.high <= b.low, a.low > b.high && sure);
    case OP_GT: return range_of(OP_LT, b, a, c);
    case OP_GE: return range_of(OP_LE, b, a, c);
    case OP_EQ: return truth(false, sure && apart);
    case OP_NE: return truth(sure && apart, false);
    case OP_NOT: return a.nan ? ANYTHING : truth(is_false(a), is_true(a));
    case OP_AND:
        return is_false(a) || is_false(b) ? truth(false, true)
               : sure                     ? truth(is_true(a) && is_true(b), false)
                                          : ANYTHING;
    case OP_OR:
        return is_true(a) || is_true(b) ? truth(true, false)
               : sure                   ? truth(false, is_false(a) && is_false(b))
                                        : ANYTHING;
    case OP_POW: return a.low <= 0 && b.low < 0 ? ANYTHING : interval_apply(op, a, b, c);
    case OP_CRRA: return is_point(b) ? interval_apply(op, a, b, c) : ANYTHING;
    case OP_SNAP: return ANYTHING;
    default: return interval_apply(op, a, b, c);
    }
}

/* These are computed to a few units in the last place, and may overflow a little early. */
static Interval loosened(Interval a) {
    for (int k = 0; k < 2; k++) {
        double *end = k ? &a.high : &a.low, size = fabs(*end);
        a.nan |= size > 0 && size < INFINITY && (size < 1e-290 || size > 1e290);
        *end += size < INFINITY ? (k ? size : -size) * AFFINE_ROUNDING : 0;
    }
    return a;
}

static Affine apply(Op op, const Affine *a, const Affine *b, const Affine *c) {
    bool pole = op == OP_DIV ? b->range.low == 0 : op == OP_POW && a->range.low == 0; /* which -0 may turn over */
    bool points = is_point(a->range) && is_point(b->range) && is_point(c->range) && !pole;
    Interval range = points ? interval_point(op_apply(op, a->range.low, b->range.low, c->range.low))
                            : range_of(op, a->range, b->range, c->range);
    if (op_is_transcendental(op))
        range = loosened(range);
    if (op == OP_IF && (is_true(a->range) || is_false(a->range)))
        return is_true(a->range) ? *b : *c;
    if (points || !is_form(a) || !is_form(b))
        return affine_of_range(range);
    switch (op) {
    case OP_NEG: return settle(combination(-1, a, 0, a), range);
    case OP_ADD:
    case OP_SUB: return settle(combination(1, a, op == OP_ADD ? 1 : -1, b), range);
    case OP_MUL: return settle(product(a, b), range);
    case OP_DIV: {
        Interval inverse = interval_apply(OP_DIV, interval_point(1), b->range, b->range);
        Affine factor =
            is_point(inverse) || inverse.nan ? affine_of_range(inverse) : settle(bent(OP_POW, b, -1), inverse);
        return settle(product(a, &factor), range);
    }
    case OP_MIN:
    case OP_MAX:
        return a->range.high <= b->range.low   ? *(op == OP_MIN ? a : b)
               : b->range.high <= a->range.low ? *(op == OP_MIN ? b : a)
                                               : affine_of_range(range);
    default:
        return bends_one_way(op, a->range, b->range) ? settle(bent(op, a, b->range.low), range)
                                                     : affine_of_range(range);
    }
}

Affine affine_step(const Step *step, const double *list, const Affine *a, const Affine *b, const Affine *c) {
    Affine power =
        affine_of_range(interval_point(step->op == STEP_UTILITY ? 1 - step->index / 2.0 : step->index / 2.0));
    switch (step->op) {
    case STEP_HALF_POWER:
    case STEP_LOOSE_POWER: return apply(OP_POW, a, &power, a);
    case STEP_UTILITY: return apply(OP_CRRA, a, &power, a);
    case STEP_VECTOR_LOG: return apply(OP_LOG, a, a, a);
    case STEP_VECTOR_EXP: return apply(OP_EXP, a, a, a);
    case OP_INTERP: return interpolated(list, a);
    case OP_ITEM:
        return affine_of_range(is_point(a->range) && is_point(b->range)
                                   ? interval_point(list_item(list, a->range.low, b->range.low))
                                   : ANYTHING);
    default:
        return step->op < STEP_CONSTANT && op_is_pure((Op)step->op) && !op_reads_list((Op)step->op)
                   ? apply((Op)step->op, a, b, c)
                   : affine_of_range(ANYTHING);
    }
}
