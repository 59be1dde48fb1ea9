#include "solver/plan/interval.h"

#include "solver/expr/functions.h"

static const Interval ANYTHING = {-INFINITY, INFINITY, true};

static bool holds_zero(Interval a) { return a.low <= 0 && a.high >= 0; }
static bool is_point(Interval a) { return a.low == a.high && a.low != 0; } /* a zero may have either sign */
static bool holds_infinity(Interval a) { return isinf(a.low) || isinf(a.high); }

/* For a function that is monotone in each operand while the other is held. */
static Interval from_corners(Op op, Interval a, Interval b) {
    Interval hull = {INFINITY, -INFINITY, a.nan || b.nan};
    const int alike = is_point(a) | is_point(b) << 1;
    for (int corner = 0; corner < 4; corner++) {
        if (corner & alike)
            continue;
        double value = op_apply(op, corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low, 0);
        if (isnan(value))
            return ANYTHING;
        hull.low = lesser(hull.low, value);
        hull.high = greater(hull.high, value);
    }
    return hull;
}

static Interval absolute(Interval a) {
    return (Interval){holds_zero(a) ? 0 : fmin(fabs(a.low), fabs(a.high)), fmax(fabs(a.low), fabs(a.high)), a.nan};
}

static Interval power(Interval base, Interval exponent) {
    if (interval_is_even(exponent) || base.low >= 0)
        return from_corners(OP_POW, absolute(base), exponent);
    bool odd = exponent.low == exponent.high && fabs(fmod(exponent.low, 2)) == 1;
    return odd && (exponent.low > 0 || base.high < 0) ? from_corners(OP_POW, base, exponent) : ANYTHING;
}

/* Utility jumps as gamma passes 1, so for a range of gamma this bounds only its size. */
static Interval utility(Interval c, Interval gamma) {
    if (gamma.low == gamma.high)
        return from_corners(OP_CRRA, c, gamma);
    double top = fmax(1, c.high);
    return gamma.low < 0 ? ANYTHING : (Interval){-INFINITY, 2e9 * top, c.nan || gamma.nan || isinf(gamma.high)};
}

static Interval choose(Interval test, Interval a, Interval b) {
    bool always = !holds_zero(test), never = test.low == 0 && test.high == 0;
    a = never ? b : a, b = always ? a : b;
    return (Interval){fmin(a.low, b.low), fmax(a.high, b.high), a.nan || b.nan || test.nan};
}

Interval interval_apply(Op op, Interval a, Interval b, Interval c) {
    switch (op) {
    case OP_NEG:
    case OP_EXP:
    case OP_LOG:
    case OP_SQRT:
    case OP_ROUND:
    case OP_NORMCDF:
    case OP_FLOOR: return from_corners(op, a, a);
    case OP_ADD:
    case OP_SUB:
    case OP_MIN:
    case OP_MAX: return from_corners(op, a, b);
    case OP_ABS: return absolute(a);
    case OP_MUL:
        return (holds_zero(a) && holds_infinity(b)) || (holds_zero(b) && holds_infinity(a)) ? ANYTHING
                                                                                            : from_corners(op, a, b);
    case OP_DIV: return holds_zero(b) ? ANYTHING : from_corners(op, a, b);
    case OP_POW: return power(a, b);
    case OP_CRRA: return utility(a, b);
    case OP_IF: return choose(a, b, c);
    case OP_MOD:
        return holds_zero(b) || holds_infinity(a) ? ANYTHING
                                                  : (Interval){fmin(b.low, 0), fmax(b.high, 0), a.nan || b.nan};
    case OP_NOT: return (Interval){0, 1, a.nan};
    case OP_AND:
    case OP_OR: return (Interval){0, 1, a.nan || b.nan};
    default: return (Interval){0, 1, false};
    }
}
