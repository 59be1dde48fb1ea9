/* x^y in vectors, with the very bits of the C library's pow, so that a condition comes out alike wherever it is
 * computed. Each power is found to some five bits more than a double holds. Where that shows how it rounds, any pow
 * that is good to 0.51 of the last place gives the same (Ziv 1991). The other lanes, one in fifteen, ask the library.
 */
#ifndef BELLMAN_POWERS_H
#define BELLMAN_POWERS_H

#include "solver/base/gather.h"
#include "solver/expr/functions.h"
#include "solver/expr/program.h"

#include <float.h>
#include <string.h>

#ifdef FP_FAST_FMA
enum { FUSES = true };
#else
enum { FUSES = false };
#endif

enum { POWERS = 32 }; /* at a time, since in a batch each run has a cold stack of its own */

/* Each is high + low, to within `doubt` times 2^-53. */
typedef struct {
    double high[POWERS], low[POWERS], doubt[POWERS];
} WideNumbers;

/* Any exponent times the first part is exact. */
static const double LN2_HIGH = 0x1.62e42fefa3800p-1, LN2_LOW = 0x1.ef35793c76730p-45;

SHARED uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

SHARED double from_bits(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* What a + b lost in rounding to `sum`, if a is the greater. */
SHARED double sum_error(double a, double b, double sum) { return (a - sum) + b; }

/* The loops here are many and short, since the steps of a long one would wait on each other. */
SHARED void polynomials(double *restrict out, const double *restrict x, const double *coefficient, int terms, int n) {
    EACH_LANE {
        double sum = coefficient[terms - 1];
#pragma GCC unroll 16
        for (int k = terms - 2; k >= 0; k--)
            sum = fma(sum, x[i], coefficient[k]);
        out[i] = sum;
    }
}

/* y log x. With x = 2^k m and s = (m - 1) / (m + 1), log x = k log 2 + 2 (s + s^3 / 3 + ...). */
static inline void scaled_logs(WideNumbers *restrict t, const double *restrict x, const double *restrict y, int n) {
    static const double SERIES[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11, 2.0 / 13,
                                    2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23};
    double k[POWERS], s[POWERS], s_low[POWERS], square[POWERS], series[POWERS];
    EACH_LANE {
        const uint64_t biased = (bits_of(x[i]) + (bits_of(1) - bits_of(M_SQRT1_2))) >> 52;
        const double f = from_bits(bits_of(x[i]) + bits_of(1) - (biased << 52)) - 1, sum = 2 + f, inverse = 1 / sum;
        k[i] = from_bits(biased | bits_of(0x1p52)) - (0x1p52 + 1023);
        s[i] = f * inverse, square[i] = s[i] * s[i];
        s_low[i] = (fma(-s[i], sum, f) - s[i] * sum_error(2, f, sum)) * inverse;
    }
    polynomials(series, square, SERIES, sizeof SERIES / sizeof *SERIES, n);
    EACH_LANE {
        const double tail = s[i] * square[i] * series[i], high = k[i] * LN2_HIGH + 2 * s[i];
        const double rest = fma(k[i], LN2_LOW, 2 * fma(s_low[i], square[i], s_low[i]));
        const double low = tail + (sum_error(k[i] * LN2_HIGH, 2 * s[i], high) + rest);
        t->high[i] = y[i] * high;
        t->low[i] = fma(y[i], low, fma(y[i], high, -t->high[i]));
        const bool usual = (x[i] >= DBL_MIN) & (x[i] <= DBL_MAX) & (fabs(t->high[i]) < 690);
        t->doubt[i] = usual ? 10 * fabs(y[i] * tail) + 1e-3 * fabs(t->high[i]) : NAN;
    }
}

/* With t = k log 2 + r, exp t = 2^k (1 + r + r^2 / 2 + ...). */
static inline void rounded_exps(double *restrict out, int64_t *restrict unsure, const WideNumbers *restrict t, int n) {
    static const double SERIES[] = {2.0 / 6,        2.0 / 24,        2.0 / 120,        2.0 / 720,
                                    2.0 / 5040,     2.0 / 40320,     2.0 / 362880,     2.0 / 3628800,
                                    2.0 / 39916800, 2.0 / 479001600, 2.0 / 6227020800, 2.0 / 87178291200};
    double r[POWERS], r_low[POWERS], series[POWERS];
    uint64_t exponent[POWERS];
    EACH_LANE {
        const double shifted = fma(t->high[i] + t->low[i], M_LOG2E, 0x1.8p52), k = shifted - 0x1.8p52;
        const double first = fma(-k, LN2_HIGH, t->high[i]), second = fma(-k, LN2_LOW, t->low[i]);
        r[i] = first + second, r_low[i] = sum_error(first, second, r[i]), exponent[i] = bits_of(shifted) << 52;
    }
    polynomials(series, r, SERIES, sizeof SERIES / sizeof *SERIES, n);
    EACH_LANE {
        const double second = r[i] / 2 * r[i], tail = r[i] * second * series[i], linear = 1 + r[i];
        const double high = linear + second, lost = sum_error(1, r[i], linear) + sum_error(linear, second, high);
        const double low = tail + fma(r_low[i], high, lost + fma(r[i] / 2, r[i], -second));
        const double margin = 0x1p-53 * (0.03 + 7 * fabs(tail) + high * t->doubt[i]), above = high + (low + margin);
        unsure[i] = above != high + (low - margin);
        out[i] = from_bits(bits_of(above) + exponent[i]);
    }
}

static inline void real_powers(double *restrict out, const double *restrict x, const double *restrict y, int n) {
    int64_t unsure[LANES];
    int32_t lane[LANES];
    if (!FUSES || n < DOUBLES) {
        for (int i = 0; i < n; i++)
            out[i] = real_power(x[i], y[i]);
        return;
    }
    for (int first = 0; first < n; first += POWERS) {
        WideNumbers t;
        scaled_logs(&t, x + first, y + first, (int)least(n - first, POWERS));
        rounded_exps(out + first, unsure + first, &t, (int)least(n - first, POWERS));
    }
    for (int k = 0, count = list_lanes(lane, unsure, n); k < count; k++)
        out[lane[k]] = real_power(x[lane[k]], y[lane[k]]);
}

#endif
