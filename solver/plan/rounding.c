#include "solver/plan/rounding.h"

enum { LIBRARY = 4 }; /* roundoffs in a power, a logarithm or an exponential */

static double size_of(Interval range) { return fmax(fabs(range.low), fabs(range.high)); }
static double times(double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }

/* A function with a pole at 0 has no bound on its slope. So an operand's absolute error counts as a share of its
 * largest value, which is the right order wherever the choice is not near that pole. */
static double share_of(Rounding rounding, Interval range) {
    return rounding.relative + (rounding.absolute > 0 ? rounding.absolute / size_of(range) : 0);
}

/* Terms cancel only where their signs differ, and by no more than the smaller. */
static Rounding sum(const Interval range[3], const Rounding operand[3], bool subtracts) {
    double rises = subtracts ? -range[1].low : range[1].high, falls = subtracts ? range[1].high : -range[1].low;
    double overlap = fmax(fmax(fmin(range[0].high, falls), fmin(-range[0].low, rises)), 0);
    double cancelled = times(operand[0].relative + operand[1].relative, overlap);
    return (Rounding){operand[0].absolute + operand[1].absolute + cancelled,
                      fmax(operand[0].relative, operand[1].relative) + 1};
}

Rounding rounding_apply(Op op, const Interval range[3], const Rounding operand[3]) {
    Rounding a = operand[0], b = operand[1], c = operand[2];
    double least_divisor = fmax(fmax(range[1].low, -range[1].high), 0);
    switch (op) {
    case OP_ADD:
    case OP_SUB: return sum(range, operand, op == OP_SUB);
    case OP_MUL:
        return (Rounding){times(a.absolute, size_of(range[1])) + times(b.absolute, size_of(range[0])),
                          a.relative + b.relative + 1};
    case OP_DIV: return (Rounding){times(a.absolute, 1 / least_divisor), a.relative + share_of(b, range[1]) + 1};
    case OP_SQRT: return (Rounding){0, share_of(a, range[0]) + 1};
    case OP_POW: return (Rounding){0, times(share_of(a, range[0]), size_of(range[1])) + LIBRARY};
    case OP_CRRA: {
        double exponent = fmax(fabs(1 - range[1].low), fabs(1 - range[1].high));
        bool logarithm = range[1].low < 1 + 1e-9 && range[1].high > 1 - 1e-9;
        return (Rounding){logarithm ? share_of(a, range[0]) : 0, times(share_of(a, range[0]), exponent) + LIBRARY};
    }
    case OP_LOG: return (Rounding){share_of(a, range[0]), LIBRARY};
    case OP_EXP: return (Rounding){0, a.absolute + a.relative + LIBRARY};
    case OP_MIN:
    case OP_MAX: return (Rounding){fmax(a.absolute, b.absolute), fmax(a.relative, b.relative)};
    case OP_IF: return (Rounding){fmax(b.absolute, c.absolute), fmax(b.relative, c.relative)};
    case OP_NEG:
    case OP_ABS: return a;
    default: return (Rounding){0, 0};
    }
}
